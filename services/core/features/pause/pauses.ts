import memoize from 'memoize';
import { Gauge } from 'prom-client';
import { PosternError } from '../../../../shared/errors.js';
import type { CallContext } from '../../data/context.js';
import { toPosternError } from '../../data/records/database-errors.js';
import type { Database, Queryable } from '../../database/database.js';
import type { Closable } from '../feature.js';
import { EVERYONE, readPauses } from './store.js';

const POLL_MS = 1000;
/** An older reading lets no write pass, so a pause holds within 2 seconds even on a core whose polls are held up. */
const TRUSTED_MS = 1750;
/** A slower read may be on a connection that has gone silent, which must not hold up every write. */
const JOIN_MS = 500;

const inForce = new Gauge({
  name: 'postern_ai_pauses',
  help: 'Pauses of AI writes that are in force',
  labelNames: ['scope'],
});

export class PausedError extends PosternError {
  constructor() {
    super(
      'unavailable',
      'An admin has paused AI writes, so this was not done. Reading still works. Tell the user, and do not try again until writes are resumed.',
    );
  }
}

/** One core's copy of who is paused. */
class Pauses {
  readonly #database: Database;
  #known = { askedAt: -Infinity, callers: new Set<string>() };
  #underWay: { askedAt: number; callers: Promise<ReadonlySet<string>> } | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Within a transaction it reads there, since the pool may have no second connection. */
  current(transaction: Queryable | undefined): ReadonlySet<string> | Promise<ReadonlySet<string>> {
    if (performance.now() - this.#known.askedAt < TRUSTED_MS) return this.#known.callers;
    return transaction ? this.read(transaction) : this.poll(JOIN_MS);
  }

  /** Joins the read that is under way, unless that began more than `patienceMs` ago. */
  poll(patienceMs: number = Infinity): Promise<ReadonlySet<string>> {
    const askedAt = performance.now();
    if (this.#underWay && askedAt - this.#underWay.askedAt < patienceMs) return this.#underWay.callers;
    const callers = this.read().finally(() => {
      if (this.#underWay?.callers === callers) this.#underWay = undefined;
    });
    this.#underWay = { askedAt, callers };
    return callers;
  }

  async read(on?: Queryable): Promise<ReadonlySet<string>> {
    const askedAt = performance.now();
    const callers = new Set((await readPauses(this.#database, on)).map(({ callerId }) => callerId));
    if (askedAt > this.#known.askedAt) {
      this.#known = { askedAt, callers };
      const ofEveryone = Number(callers.has(EVERYONE));
      inForce.set({ scope: 'everyone' }, ofEveryone);
      inForce.set({ scope: 'caller' }, callers.size - ofEveryone);
    }
    return this.#known.callers;
  }
}

export const pausesOf = memoize((database: Database) => new Pauses(database), { cache: new WeakMap() });

/** Keeps the copy fresh, so that calls need no query. */
export function watchPauses(database: Database): Closable {
  // A failure shows in the probes, and in the next write, which then reads for itself.
  const poll = (): void =>
    void pausesOf(database)
      .poll()
      .catch(() => undefined);
  const timer = setInterval(poll, POLL_MS).unref();
  poll();
  return { close: async () => clearInterval(timer) };
}

/** Call it before anything that an AI causes and that may change something. */
export async function refuseIfPaused({ core, caller, callId, transaction }: CallContext): Promise<void> {
  let paused = pausesOf(core.database).current(transaction);
  if (paused instanceof Promise) {
    paused = await paused.catch((error: unknown) => {
      throw toPosternError(error, callId);
    });
  }
  if (paused.has(EVERYONE)) throw new PausedError().deniedBy('AI writes are paused for everyone.');
  if (paused.has(caller.id)) throw new PausedError().deniedBy('AI writes are paused for this caller.');
}
