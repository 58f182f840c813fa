import type { ReadOnly } from '../../database/read-only-query.js';
import type { Value } from '../../database/runner.js';
import type { Node } from '../../model/tree/nodes.js';
import { printSingle } from '../../sql/statement.js';
import type { CallContext } from '../context.js';
import { pageBudget } from '../records/page.js';
import { optionsFor } from '../records/run.js';
import { factsOf } from './database-facts.js';
import { unlessRunaway } from './runaways.js';

type Options = Pick<ReadOnly, 'timeZone' | 'onlyParses' | 'isPrepared'>;

/** Room for the rows on either side of a page, or for an error that quotes a long value. */
const SPARE_BYTES = 2 * 1024 * 1024;

/** Runs a statement that was printed from a caller's SQL. */
export async function sendPrinted<Row>(
  context: CallContext,
  text: string,
  values: readonly Value[],
  options: Options,
): Promise<Row[]> {
  const { searchPath } = await factsOf(context);
  const maxReplyBytes = 3 * pageBudget(context) + SPARE_BYTES;
  // A named statement is parsed before the search path is set.
  const isPrepared = options.isPrepared && searchPath === null;
  return unlessRunaway(context, (tag) => {
    const readOnly = { ...options, isPrepared, searchPath, tag, maxReplyBytes };
    return context.core.database.query(text, values, { ...optionsFor(context, 'scan'), readOnly });
  });
}

/** Runs a tree that holds a caller's SQL and has been through the policy. */
export function sendReadOnly<Row>(context: CallContext, tree: Node, options: Options): Promise<Row[]> {
  const { single, valuesFor } = printSingle(tree, context.core.database);
  return sendPrinted(context, single, valuesFor(context), options);
}
