import { PosternError } from '../../../../shared/errors.js';
import { PLAN_EACH_TIME } from '../../database/statement-names.js';
import type { Node } from '../../model/tree/nodes.js';
import { printSingle } from '../../sql/statement.js';
import type { TransactionContext } from '../context.js';
import { idOf, type Key } from '../records/record-id.js';
import { lockRecords } from './locks.js';
import type { BulkRequest } from './request.js';
import { SqlFailure } from './sql-failure.js';
import type { Matched } from './statements.js';

export interface Match {
  readonly key: Key;
  /** For each entry of `set`, the JSON text of its value. */
  readonly values: readonly (string | null)[];
}

/** The statement that finds the records, and the one that also computes their values. */
export type Trees = Readonly<Record<'keys' | 'values', Node>>;

/** Runs the caller's SQL read-only and in the app's zone. The rollback gives the writes their own settings back. */
async function find(context: TransactionContext, { access }: BulkRequest, tree: Node): Promise<Match[]> {
  const { transaction, core, app } = context;
  const { single, valuesFor } = printSingle(tree, core.database);
  await transaction.query('savepoint matching; set local transaction_read_only = on');
  await transaction.query(`select set_config('timezone', $1, true)`, [app.timeZone]);
  const [matched] = await transaction
    .query<Matched>(PLAN_EACH_TIME + single, valuesFor(context))
    .catch((error: unknown) => {
      throw new SqlFailure(error);
    });
  await transaction.query('rollback to matching; release matching');
  const { length } = access.table.key;
  const [keys, values] = [matched!.columns.slice(0, length), matched!.columns.slice(length)];
  return keys[0]!.map((_, index) => ({
    key: keys.map((column) => column[index]!),
    values: values.map((column) => column[index] ?? null),
  }));
}

function checkCount({ access, maxRows, expectRows }: BulkRequest, { length }: readonly Match[]): void {
  const table = access.table.name;
  if (length > maxRows) {
    const message = `"where" matches more than ${maxRows} ${table} records, the most for one call. Nothing was written. Narrow it.`;
    throw new PosternError('invalid_input', message, 'where');
  }
  if (expectRows !== undefined && length !== expectRows) {
    const message = `"where" matches ${length} ${table} record${length === 1 ? '' : 's'}, and "expectRows" is ${expectRows}. Nothing was written. Check the condition with "dryRun".`;
    throw new PosternError('precondition_failed', message, 'expectRows');
  }
}

/**
 * Finds the records, locks them, and then asks `where` again and computes `set`, since a record may have changed before
 * its lock. As in SQL, one that has only come to match meanwhile is left alone.
 */
export async function lockMatches(context: TransactionContext, request: BulkRequest, trees: Trees): Promise<Match[]> {
  const candidates = await find(context, request, trees.keys);
  checkCount(request, candidates);
  const keys = candidates.map(({ key }) => key);
  if (keys.length > 0) await lockRecords(context, request, keys);
  const locked = new Set(keys.map(idOf));
  const found = await find(context, request, trees.values);
  const matches = found.length > request.maxRows ? found : found.filter(({ key }) => locked.has(idOf(key)));
  checkCount(request, matches);
  return matches;
}
