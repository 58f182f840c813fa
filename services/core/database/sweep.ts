import type { Queryable } from './database.js';

const ROWS_AT_ONCE = 5000;

/** Deletes a batch of the rows that meet the condition, in which they are `stale`. Says whether more may be left. */
export async function sweep(
  transaction: Queryable,
  table: string,
  condition: string,
  atOnce: number = ROWS_AT_ONCE,
): Promise<boolean> {
  const deleted = await transaction.query(`
    delete from ${table} where ctid = any(array(
      select ctid from ${table} stale where ${condition} limit ${atOnce} for update skip locked
    )) returning 1`);
  return deleted.length === atOnce;
}

/** A condition for `sweep`. It counts in hours, since a day across a change of the clocks is not 24 of them. */
export function olderThanDays(days: number): string {
  return `created_at < now() - interval '${24 * days} hours'`;
}
