export const ERROR_CODES = [
  'invalid_input',
  'not_found',
  'forbidden',
  'conflict',
  'precondition_failed',
  'approval_pending',
  'limit_reached',
  'failed',
  'unavailable',
] as const;
export type ErrorCode = (typeof ERROR_CODES)[number];

/** A failure as callers see it. The message says what to do next and holds no SQL, stack or hidden value. */
export interface ErrorBody {
  readonly code: ErrorCode;
  readonly message: string;
  readonly field?: string;
  /** With `approval_pending`: the request that was made. */
  readonly approval?: { readonly id: string; readonly url: string; readonly expiresAt: string };
}

/** What admins read in the audit trail of why a call failed. It may name what the caller cannot see. */
export interface Explanation {
  readonly reason?: string;
  /** A rule refused the call, although its code may not say so. */
  readonly denied?: boolean;
  /** Which write of a batch was at fault. */
  readonly failedCall?: number;
  /** Those of a query that failed once it had been compiled. */
  readonly tables?: readonly string[];
}

/** Only `error` may reach the caller. */
export interface Failure extends Explanation {
  readonly error: ErrorBody;
}

/** A failure that is safe to show to the caller. Any other error is logged and replaced. */
export class PosternError extends Error {
  override readonly name = 'PosternError';
  readonly code: ErrorCode;
  readonly field: string | undefined;
  // Private, so that a logged or copied error does not carry it.
  #explanation: Explanation = {};

  constructor(code: ErrorCode, message: string, field?: string) {
    super(message);
    this.code = code;
    this.field = field;
  }

  get body(): ErrorBody {
    const { code, message, field } = this;
    return field === undefined ? { code, message } : { code, message, field };
  }

  get explanation(): Explanation {
    return this.#explanation;
  }

  get failure(): Failure {
    return { error: this.body, ...this.#explanation };
  }

  explained(explanation: Explanation): this {
    this.#explanation = { ...this.#explanation, ...explanation };
    return this;
  }

  /** Adds a reason that only admins get. */
  because(reason: string): this {
    return this.explained({ reason });
  }

  /** Names, for admins only, the rule that refused the call. */
  deniedBy(rule: string): this {
    return this.explained({ reason: rule, denied: true });
  }
}

/** A limit is reached: HTTP 429. */
export class LimitError extends PosternError {
  readonly retryAfterSeconds: number;

  constructor(message: string, retryAfterMs: number) {
    const seconds = Math.max(1, Math.ceil(retryAfterMs / 1000));
    super('unavailable', `${message} Try again in ${seconds} s.`);
    this.retryAfterSeconds = seconds;
  }
}

/** A mistake in the operator's setup. The command prints the message alone, without a stack, and exits. */
export class SetupError extends Error {
  override readonly name = 'SetupError';
}

export function invalidInput(message: string, field?: string): PosternError {
  return new PosternError('invalid_input', message, field);
}
