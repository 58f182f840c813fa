import { EventEmitter, on } from 'node:events';
import { TRPCClientError, type TRPCLink } from '@trpc/client';
import { observable } from '@trpc/server/observable';
import { errors, type Dispatcher } from 'undici';
import { FRAME_END, FRAMES } from '../../../shared/internal-api.js';
import type { InternalRouter } from '../../core/internal/router.js';
import { lineSplitter } from '../line-splitter.js';

/** How far a failed request is known to have got, which decides whether it may be sent again. */
export class CoreFailure extends Error {
  override readonly name = 'CoreFailure';
  /** `unstarted`: no work began. `broken`: it may have. `silent`: it may have, and the wait was long. */
  readonly stage: 'unstarted' | 'broken' | 'silent';
  readonly status: number | undefined;

  constructor(message: string, stage: CoreFailure['stage'], status?: number) {
    super(message);
    this.stage = stage;
    this.status = status;
  }

  /** The failure behind whatever the typed client threw. */
  static from(error: unknown): CoreFailure {
    const cause = error instanceof TRPCClientError ? error.cause : error;
    return cause instanceof CoreFailure ? cause : new CoreFailure(String(cause), 'broken');
  }
}

/** A core that is starting says `unavailable`. A proxy's own 503 proves nothing about what its upstream did. */
function refusal(status: number, text: string): CoreFailure {
  const unstarted = status === 401 || status === 413 || (status === 503 && text.includes('"code":"unavailable"'));
  return new CoreFailure(`HTTP ${status}: ${text.slice(0, 200)}`, unstarted ? 'unstarted' : 'broken', status);
}

async function* firstOfEach(events: AsyncIterable<unknown[]>): AsyncGenerator<unknown> {
  for await (const [value] of events) yield value;
}

interface Receiver {
  resolve(data: unknown): void;
  reject(failure: CoreFailure): void;
}

class Exchange implements Dispatcher.DispatchHandler {
  readonly #receiver: Receiver;
  readonly #chunks: Buffer[] = [];
  #sent = false;
  #status = 0;
  #frames: EventEmitter | undefined;
  #take = (chunk: Buffer): void => void this.#chunks.push(chunk);

  constructor(receiver: Receiver) {
    this.#receiver = receiver;
  }

  /** undici calls this once it has a connection, just before the first byte goes out. */
  onRequestStart(): void {
    this.#sent = true;
  }

  onResponseStart(_controller: unknown, status: number, headers: Record<string, unknown>): void {
    this.#status = status;
    if (status !== 200 || headers['content-type'] !== FRAMES) return;
    const frames = (this.#frames = new EventEmitter());
    this.#take = lineSplitter((frame) => frames.emit('frame', frame!.toString()), { ending: FRAME_END });
    this.#receiver.resolve(firstOfEach(on(frames, 'frame', { close: ['end'] })));
  }

  onResponseData(_controller: unknown, chunk: Buffer): void {
    this.#take(chunk);
  }

  onResponseEnd(): void {
    if (this.#frames) return void this.#frames.emit('end');
    const text = Buffer.concat(this.#chunks).toString();
    if (this.#status !== 200 || !text.startsWith('{"result":')) this.#receiver.reject(refusal(this.#status, text));
    else this.#receiver.resolve((JSON.parse(text) as { result: { data: unknown } }).result.data);
  }

  onResponseError(_controller: unknown, error: Error): void {
    const silent = error instanceof errors.HeadersTimeoutError || error instanceof errors.BodyTimeoutError;
    const failure = new CoreFailure(error.message, silent ? 'silent' : this.#sent ? 'broken' : 'unstarted');
    if (!this.#frames) this.#receiver.reject(failure);
    else if (this.#frames.listenerCount('error') > 0) this.#frames.emit('error', failure);
  }
}

export interface LinkOptions {
  readonly pool: Dispatcher;
  readonly basePath: string;
  headers(): Record<string, string>;
}

/** A tRPC link on undici's lowest interface. A call's `context.silenceMs` is the longest that it waits for a byte. */
export function poolLink({ pool, basePath, headers }: LinkOptions): TRPCLink<InternalRouter> {
  return () =>
    ({ op }) =>
      observable((observer) => {
        const silenceMs = op.context.silenceMs as number | undefined;
        pool.dispatch(
          {
            method: 'POST',
            path: `${basePath}/${op.path}`,
            headers: headers(),
            body: JSON.stringify(op.input ?? null),
            headersTimeout: silenceMs,
            bodyTimeout: silenceMs,
          },
          new Exchange({
            resolve(data) {
              observer.next({ result: { data } });
              observer.complete();
            },
            reject: (failure) => observer.error(TRPCClientError.from(failure)),
          }),
        );
      });
}
