import { PosternError } from '../../../shared/errors.js';

/** One of the agent's limits is reached: HTTP 429. */
export class LimitError extends PosternError {
  readonly retryAfterSeconds: number;

  constructor(message: string, retryAfterMs: number) {
    const seconds = Math.max(1, Math.ceil(retryAfterMs / 1000));
    super('unavailable', `${message} Try again in ${seconds} s.`);
    this.retryAfterSeconds = seconds;
  }
}

/** The model provider failed: HTTP 502. */
export class ProviderError extends PosternError {
  constructor(message: string) {
    super('failed', message);
  }
}

/** The operator has chosen no provider or no model: HTTP 503. */
export class NoModelError extends PosternError {
  constructor(message: string) {
    super('unavailable', message);
  }
}
