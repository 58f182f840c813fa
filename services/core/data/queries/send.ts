import type { ReadOnly } from '../../database/read-only-query.js';
import type { Node } from '../../model/tree/nodes.js';
import { printSingle } from '../../sql/statement.js';
import type { CallContext } from '../context.js';
import { pageBudget } from '../records/page.js';
import { optionsFor } from '../records/run.js';
import { factsOf } from './database-facts.js';
import { unlessRunaway } from './runaways.js';

/** Room for the rows on either side of a page, or for an error that quotes a long value. */
const SPARE_BYTES = 2 * 1024 * 1024;

/** Runs a tree that holds a caller's SQL and has been through the policy. */
export async function sendReadOnly<Row>(
  context: CallContext,
  tree: Node,
  given: Pick<ReadOnly, 'timeZone' | 'onlyParses'>,
): Promise<Row[]> {
  const { database } = context.core;
  const { single, valuesFor } = printSingle(tree, database);
  const { searchPath } = await factsOf(context);
  const readOnly = { ...given, searchPath, maxReplyBytes: 3 * pageBudget(context) + SPARE_BYTES };
  const send = (tag: string): Promise<Row[]> =>
    database.query(tag + single, valuesFor(context), { ...optionsFor(context, 'scan'), readOnly });
  // A tag would shift the position of an error.
  return given.onlyParses ? send('') : unlessRunaway(context, send);
}
