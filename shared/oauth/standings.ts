import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import { groupByTurn } from '../group-by-turn.js';
import { log } from '../log.js';
import type { Holder, Verdict } from './holder.js';

/** Answers with one verdict for each holder, in order. */
export type ResolveCallers = (holders: Holder[]) => Promise<readonly Verdict[]>;

/** What the core last said of a holder. */
export interface Standing {
  readonly holder: Holder;
  verdict?: Verdict;
  /** When the question behind the verdict was sent. */
  askedAt: number;
  usedAt: number;
}

export const MAX_HOLDERS_PER_LOOKUP = 1000;
const MAX_STANDINGS = 20_000;
/** No call is judged by an older verdict, which keeps a ban's delay under five seconds. */
const MAX_AGE_MS = 4000;
const REFRESH_EVERY_MS = 2000;
const IDLE_AFTER_MS = 30_000;

/** Keeps the verdicts of all recent callers fresh together, so that a call seldom waits and never asks alone. */
export class Standings {
  readonly #resolve: ResolveCallers;
  readonly #known = new LRUCache<string, Standing>({ max: MAX_STANDINGS });
  readonly #active = new Set<Standing>();
  #refreshedAt = -Infinity;

  readonly #ask = groupByTurn<Standing, Verdict>((standings) => this.#lookUp(standings), {
    maxSize: MAX_HOLDERS_PER_LOOKUP,
  });

  constructor(resolve: ResolveCallers) {
    this.#resolve = resolve;
  }

  of(holder: Holder): Standing {
    const key = JSON.stringify(holder);
    let standing = this.#known.get(key);
    if (!standing) this.#known.set(key, (standing = { holder, askedAt: -Infinity, usedAt: -Infinity }));
    return standing;
  }

  verdictOn(standing: Standing): Verdict | Promise<Verdict> {
    const now = performance.now();
    if (now - standing.usedAt > IDLE_AFTER_MS && this.#active.size < MAX_STANDINGS) this.#active.add(standing);
    standing.usedAt = now;
    if (now - this.#refreshedAt > REFRESH_EVERY_MS) this.#refreshActive(now);
    return now - standing.askedAt < MAX_AGE_MS ? standing.verdict! : this.#ask(standing);
  }

  #refreshActive(now: number): void {
    this.#refreshedAt = now;
    for (const standing of this.#active) if (now - standing.usedAt > IDLE_AFTER_MS) this.#active.delete(standing);
    Promise.all([...this.#active].map(this.#ask)).catch((error: unknown) =>
      log.warn({ err: error }, 'Could not refresh the rights of signed-in callers'),
    );
  }

  async #lookUp(standings: Standing[]): Promise<Verdict[]> {
    const askedAt = performance.now();
    const distinct = [...new Set(standings)];
    const verdicts = await this.#resolve(distinct.map(({ holder }) => holder));
    distinct.forEach((standing, index) => {
      if (askedAt < standing.askedAt) return;
      standing.askedAt = askedAt;
      // An unchanged caller stays the same object, which caches may be keyed by.
      if (!isDeepStrictEqual(standing.verdict, verdicts[index])) standing.verdict = verdicts[index];
    });
    return standings.map(({ verdict }) => verdict!);
  }
}
