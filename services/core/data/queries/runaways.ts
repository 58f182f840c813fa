import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { PosternError } from '../../../../shared/errors.js';
import { OutOfTimeError } from '../../database/connection.js';
import { SESSION_TAG } from '../../database/read-only-query.js';
import type { CallContext } from '../context.js';

// PostgreSQL cannot stop in the middle of some functions, such as `translate` on long texts. The core gives up on the
// connection, which frees the caller's share of the pool, so one caller could start such statements without end.

const IS_RUNNING = `select from pg_stat_activity where datname = current_database() and ${SESSION_TAG} = $1`;

/** The tags of callers whose last statement was overdue. */
const overdue = new LRUCache<string, true>({ max: 10_000 });

/** Runs a caller's statement, unless an overdue one of theirs is still running. `send` tags its session. */
export async function unlessRunaway<Result>(
  { core, caller }: CallContext,
  send: (tag: string) => Promise<Result>,
): Promise<Result> {
  const tag = hash('sha256', caller.id).slice(0, 12);
  if (overdue.has(tag) && (await core.database.query(IS_RUNNING, [tag])).length > 0) {
    const message = 'The database is still working on an earlier query of yours that ran out of time. Try again later.';
    throw new PosternError('unavailable', message);
  }
  overdue.delete(tag);
  try {
    return await send(tag);
  } catch (error) {
    if (error instanceof OutOfTimeError) overdue.set(tag, true);
    throw error;
  }
}
