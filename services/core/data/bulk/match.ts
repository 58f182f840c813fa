import { PosternError } from '../../../../shared/errors.js';
import { LIMITS } from '../../../../shared/limits.js';
import { OutOfTimeError } from '../../database/connection.js';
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

export interface Search {
  /** The statement that finds the records, and the one that also computes their values. */
  readonly keys: Node;
  readonly values: Node;
  /** From `unlessRunaway`. */
  readonly tag: string;
}

/** The values travel as JSON within JSON, which can double them, and the keys come on top. */
const MAX_REPLY_BYTES = 4 * LIMITS.bulkValueBytes;

/** Runs the caller's SQL as a query is run, in the app's zone. */
async function find(
  context: TransactionContext,
  { access, facts }: BulkRequest,
  tree: Node,
  tag: string,
): Promise<Match[]> {
  const { transaction, core, app } = context;
  const { single, valuesFor } = printSingle(tree, core.database);
  const readOnly = { timeZone: app.timeZone, searchPath: facts.searchPath, tag, maxReplyBytes: MAX_REPLY_BYTES };
  const [matched] = await transaction
    .queryReadOnly<Matched>(single, valuesFor(context), readOnly)
    .catch((error: unknown) => {
      throw error instanceof OutOfTimeError ? error : new SqlFailure(error);
    });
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
export async function lockMatches(context: TransactionContext, request: BulkRequest, search: Search): Promise<Match[]> {
  const candidates = await find(context, request, search.keys, search.tag);
  checkCount(request, candidates);
  const keys = candidates.map(({ key }) => key);
  if (keys.length > 0) await lockRecords(context, request, keys);
  const locked = new Set(keys.map(idOf));
  const found = await find(context, request, search.values, search.tag);
  const matches = found.length > request.maxRows ? found : found.filter(({ key }) => locked.has(idOf(key)));
  checkCount(request, matches);
  return matches;
}
