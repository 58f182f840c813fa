import { PosternError } from '../../../shared/errors.js';

/** `quick` is for lookups by key and Postern's own bookkeeping. A `scan` may run long; a `write` may wait on a lock. */
export type Lane = 'quick' | 'scan' | 'write';

export interface Claim {
  readonly lane: Lane;
  /** Whose work it is, so that one caller cannot fill a lane. */
  readonly owner?: string;
  /** Called when the wait for a connection is over. */
  readonly onStart?: () => void;
}

interface Waiter {
  readonly claim: Claim;
  readonly admit: () => void;
}

export const POOL_WAIT_MS = 2000;
const MAX_WAITERS = 2000;

function busy(): PosternError {
  return new PosternError('unavailable', 'The database is busy and nothing was done. Try again in a few seconds.');
}

/** Shares the pool so that no lane and no caller can take every connection. */
export class Admission {
  readonly #size: number;
  readonly #inLane: Record<Lane, number> = { quick: 0, scan: 0, write: 0 };
  readonly #byOwner = new Map<string, number>();
  readonly #waiters = new Set<Waiter>();

  constructor(poolSize: number) {
    this.#size = poolSize;
  }

  get waiting(): number {
    return this.#waiters.size;
  }

  get inUse(): number {
    return this.#inLane.quick + this.#inLane.scan + this.#inLane.write;
  }

  /** Takes a place, at once when there is one. Each `enter` needs a `leave`. */
  enter(claim: Claim): Promise<void> | undefined {
    if (this.#fits(claim)) return void this.#count(claim, 1);
    if (this.#waiters.size >= MAX_WAITERS) return Promise.reject(busy());
    return new Promise((resolve, reject) => {
      const deadline = setTimeout(() => {
        this.#waiters.delete(waiter);
        reject(busy());
      }, POOL_WAIT_MS);
      const waiter: Waiter = {
        claim,
        admit: () => {
          clearTimeout(deadline);
          resolve();
        },
      };
      this.#waiters.add(waiter);
    });
  }

  leave(claim: Claim): void {
    this.#count(claim, -1);
    for (const waiter of this.#waiters) {
      if (!this.#fits(waiter.claim)) continue;
      this.#waiters.delete(waiter);
      this.#count(waiter.claim, 1);
      waiter.admit();
      return;
    }
  }

  #share(fraction: number): number {
    return Math.max(1, Math.floor(this.#size * fraction));
  }

  #fits({ lane, owner }: Claim): boolean {
    if (this.inUse >= this.#size) return false;
    if (lane === 'quick') return true;
    return (
      this.#inLane.scan + this.#inLane.write < this.#share(0.9) &&
      this.#inLane[lane] < this.#share(0.7) &&
      (owner === undefined || (this.#byOwner.get(lane + owner) ?? 0) < this.#share(0.4))
    );
  }

  #count({ lane, owner }: Claim, change: 1 | -1): void {
    this.#inLane[lane] += change;
    if (owner === undefined) return;
    const held = (this.#byOwner.get(lane + owner) ?? 0) + change;
    if (held === 0) this.#byOwner.delete(lane + owner);
    else this.#byOwner.set(lane + owner, held);
  }
}
