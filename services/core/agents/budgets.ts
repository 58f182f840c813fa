import { RateLimiterPostgres, RateLimiterRedis, type RateLimiterAbstract } from 'rate-limiter-flexible';
import type { RedisClient } from '../../../shared/redis.js';
import type { Database } from '../database/database.js';
import { LimitError } from './errors.js';
import type { Agent } from './model.js';

const MINUTE_SECONDS = 60;
const DAY_SECONDS = 86_400;

/** Only counts. Limits are compared at each use, since they differ by agent and change on a reload. */
function counter(
  database: Database,
  redis: RedisClient | undefined,
  keyPrefix: string,
  duration: number,
): RateLimiterAbstract {
  const options = { keyPrefix, duration, points: Number.MAX_SAFE_INTEGER };
  const query = async ({ text, values }: { text: string; values: unknown[] }): Promise<object> => {
    const rows = await database.query(text, values, { lane: 'write' });
    return { rows, rowCount: rows.length };
  };
  const inPostgres = new RateLimiterPostgres({
    ...options,
    storeClient: { query },
    storeType: 'pool',
    schemaName: database.schemaNames.system,
    tableName: 'agent_usage',
    tableCreated: true,
    clearExpiredByTimeout: false,
  });
  return redis ? new RateLimiterRedis({ ...options, storeClient: redis, insuranceLimiter: inPostgres }) : inPostgres;
}

/** Each agent's actions and tokens, counted across replicas: in Redis, or in PostgreSQL while there is none. */
export class Budgets {
  readonly #actions: RateLimiterAbstract;
  readonly #tokens: RateLimiterAbstract;

  constructor(appName: string, database: Database, redis: RedisClient | undefined) {
    this.#actions = counter(database, redis, `postern:${appName}:agent-actions`, MINUTE_SECONDS);
    this.#tokens = counter(database, redis, `postern:${appName}:agent-tokens`, DAY_SECONDS);
  }

  /** Throws a `LimitError` when the minute's actions are used up. */
  async chargeAction({ name, limits: { maxActionsPerMinute } }: Agent): Promise<void> {
    const { consumedPoints, msBeforeNext } = await this.#actions.penalty(name, 1);
    if (consumedPoints <= maxActionsPerMinute) return;
    throw new LimitError(`The agent has used its ${maxActionsPerMinute} actions for this minute.`, msBeforeNext);
  }

  /** The refusal to give once the day's tokens are used up. */
  async checkTokens({ name, limits: { maxTokensPerDay } }: Agent): Promise<LimitError | undefined> {
    const used = await this.#tokens.get(name);
    if (!used || used.consumedPoints < maxTokensPerDay) return undefined;
    return new LimitError(`The agent has used its ${maxTokensPerDay} tokens for the day.`, used.msBeforeNext);
  }

  async chargeTokens({ name }: Agent, tokens: number): Promise<void> {
    await this.#tokens.penalty(name, tokens);
  }
}
