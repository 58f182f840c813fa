import { LRUCache } from 'lru-cache';
import { Counter } from 'prom-client';
import { RateLimiterMemory, RateLimiterRedis, type RateLimiterAbstract, RateLimiterRes } from 'rate-limiter-flexible';
import { groupByTurn } from '../../../shared/group-by-turn.js';
import { COUNTER_PREFIX, countersOf, type LimitWindow, type WindowLimits } from '../../../shared/limit-keys.js';
import { sendTogether, type RedisClient } from '../../../shared/redis.js';
import type { AppWatcher } from '../core-client/app-watcher.js';
import { fallback } from '../fallback.js';

const MAX_GROUP = 64;
/** A refund that arrived after its window had ended would be credited to the next one. */
const REFUND_MARGIN_MS = 1000;
const SECONDS = { minute: 60, day: 86_400 } as const;

export interface Charge {
  readonly key: string;
  /** Those of the caller's role as it is now. The counts outlast a change of role. */
  readonly limits: WindowLimits;
  /** Admitted whole or not at all. A cost of 0 only reads the counts. */
  readonly cost: number;
}

interface QueuedCharge extends Charge {
  /** As it was on arrival. By the time that its group is sent, an earlier group's reply may have reset the margin. */
  readonly isFar: boolean;
}

/** The state of the window that refused a request, or else of the one with less left. */
export interface QuotaStatus {
  readonly admitted: boolean;
  readonly window: LimitWindow;
  readonly limit: number;
  readonly remaining: number;
  readonly resetSeconds: number;
  /** True for one refused request in each window, across all replicas. */
  isFirstThrottled: boolean;
}

export interface Quota {
  charge(charge: Charge): Promise<QuotaStatus>;
  /** Whether the caller was far from its limits a moment ago. It promises nothing. */
  isFarFromLimit(key: string): boolean;
}

/** A window's count after a group was added to it. */
interface Count {
  readonly counter: RateLimiterAbstract;
  readonly result: RateLimiterRes;
}

const throttled = new Counter({
  name: 'postern_throttled_requests_total',
  help: 'Requests refused by a rate limit',
  labelNames: ['window'],
});

const sum = (costs: readonly number[]): number => costs.reduce((total, cost) => total + cost, 0);

export function createQuota(app: AppWatcher, redis: RedisClient | undefined): Quota {
  // The limiters only count (`penalty` never refuses). Each key has its own duration, and `judge` holds the limits.
  const counting = { keyPrefix: COUNTER_PREFIX, points: 1, duration: 1 };
  const local = new RateLimiterMemory(counting);
  const shared = redis && new RateLimiterRedis({ ...counting, storeClient: redis, rejectIfRedisNotReady: true });
  const inProcess = fallback('limits', 'Rate limits are counted in this process alone');
  /**
   * How much a caller can still spend before it has used half of a window, as last seen here. While some is left, the
   * minute and the day are charged together and reads start early. Each charge lowers it without waiting for Redis,
   * so a burst that is going to be refused gets neither.
   */
  const margins = new LRUCache<string, { left: number }>({ max: 10_000, ttl: SECONDS.minute * 1000 });
  const isFarFromLimit = (key: string): boolean => (margins.get(key)?.left ?? -1) >= 0;

  async function add(key: string, points: number, seconds: number, first: RateLimiterAbstract): Promise<Count> {
    try {
      if (redis) sendTogether(redis);
      const result = await first.penalty(key, points, { customDuration: seconds });
      if (first === shared) inProcess.end();
      return { counter: first, result };
    } catch (error) {
      inProcess.use(error);
      return { counter: local, result: await local.penalty(key, points, { customDuration: seconds }) };
    }
  }

  /** Admits, in order, each cost that still fits. */
  function judge(window: LimitWindow, limit: number, costs: readonly number[], { result }: Count): QuotaStatus[] {
    const resetSeconds = Math.max(1, Math.ceil(result.msBeforeNext / 1000));
    let remaining = Math.max(0, limit - (result.consumedPoints - sum(costs)));
    return costs.map((cost) => {
      const admitted = cost <= remaining;
      if (admitted) remaining -= cost;
      return { admitted, window, limit, remaining, resetSeconds, isFirstThrottled: false };
    });
  }

  async function takeBack(key: string, points: number, { counter, result }: Count): Promise<Count> {
    if (points > 0 && result.msBeforeNext >= REFUND_MARGIN_MS) await counter.reward(key, points).catch(inProcess.use);
    return { counter, result: new RateLimiterRes(0, result.msBeforeNext, result.consumedPoints - points) };
  }

  /** A refused single request is not refunded: it was over the limit, so it took nothing that could be used. */
  async function refund(key: string, costs: readonly number[], statuses: QuotaStatus[], count: Count): Promise<void> {
    await takeBack(key, sum(costs.filter((cost, index) => cost > 1 && !statuses[index]!.admitted)), count);
  }

  async function markFirstThrottled(key: string, refused: QuotaStatus[], counter: RateLimiterAbstract): Promise<void> {
    for (const { window } of refused) throttled.inc({ window });
    const first = refused[0]!;
    const { result } = await add(`${key}:refused:${first.window}`, 1, first.resetSeconds, counter);
    first.isFirstThrottled = result.isFirstInDuration;
  }

  async function chargeGroup(charges: QueuedCharge[]): Promise<QuotaStatus[]> {
    const { key: caller, limits } = charges[0]!;
    const key = countersOf(app.summary.name, caller);
    const costs = charges.map(({ cost }) => cost);
    const total = sum(costs);
    const addToDay = (points: number, counter: RateLimiterAbstract): Promise<Count> =>
      add(`${key}:day`, points, SECONDS.day, counter);
    const addedToMinute = add(`${key}:minute`, total, SECONDS.minute, shared ?? local);
    const addedToDay = charges.every(({ isFar }) => isFar) ? addToDay(total, shared ?? local) : undefined;
    const minute = await addedToMinute;
    const byMinute = judge('minute', limits.minute, costs, minute);
    // The day is charged only for what the minute admitted, or refused calls would spend it.
    const dayCosts = costs.map((cost, index) => (byMinute[index]!.admitted ? cost : 0));
    const dayTotal = sum(dayCosts);
    let day = await (addedToDay ?? addToDay(dayTotal, minute.counter));
    if (addedToDay && dayTotal < total) day = await takeBack(`${key}:day`, total - dayTotal, day);
    margins.set(caller, {
      left: Math.min(limits.minute / 2 - minute.result.consumedPoints, limits.day / 2 - day.result.consumedPoints),
    });
    const statuses = judge('day', limits.day, dayCosts, day).map((ofDay, index) => {
      const ofMinute = byMinute[index]!;
      if (!ofMinute.admitted) return costs[index]! > ofDay.remaining ? { ...ofDay, admitted: false } : ofMinute;
      return !ofDay.admitted || ofDay.remaining < ofMinute.remaining ? ofDay : ofMinute;
    });
    const refused = statuses.filter(({ admitted }) => !admitted);
    if (refused.length > 0) {
      await Promise.all([
        refund(`${key}:minute`, costs, statuses, minute),
        refund(`${key}:day`, dayCosts, statuses, day),
        markFirstThrottled(key, refused, day.counter),
      ]);
    }
    return statuses;
  }

  const chargeGrouped = groupByTurn(chargeGroup, { maxSize: MAX_GROUP, keyOf: ({ key }) => key });

  return {
    isFarFromLimit,
    charge(charge) {
      const margin = margins.get(charge.key);
      if (margin) margin.left -= charge.cost;
      return chargeGrouped({
        key: charge.key,
        limits: charge.limits,
        cost: charge.cost,
        isFar: isFarFromLimit(charge.key),
      });
    },
  };
}
