import pg from 'pg';
import { invalidInput, type PosternError } from '../../../../shared/errors.js';
import { LIMITS } from '../../../../shared/limits.js';
import { sql } from '../../model/tree/build.js';
import type { Node } from '../../model/tree/nodes.js';
import type { CallContext } from '../context.js';
import { explainSqlFailure } from '../queries/errors.js';
import { locateFailure } from '../queries/locate.js';
import { sendReadOnly } from '../queries/send.js';
import { REFUSED } from '../schema/system-migrations.js';
import { withinText } from './expressions.js';
import type { BulkRequest } from './request.js';
import { matching, TOO_MUCH } from './statements.js';

/** The statement with the caller's own SQL failed, as opposed to a write. */
export class SqlFailure extends Error {
  constructor(cause: unknown) {
    super("A caller's SQL failed", { cause });
  }
}

/** Errors of values and of the statement's text. Any other is no one expression's. */
const OF_AN_EXPRESSION = /^(0A|2[12]|42|54|PN)/;

/** Tries `where` alone, and then each entry of `set`, to say which one failed. Call it once the transaction has ended. */
export async function explainFailure(
  context: CallContext,
  request: BulkRequest,
  { cause }: SqlFailure,
): Promise<PosternError> {
  const { callId, app } = context;
  const code = cause instanceof pg.DatabaseError ? cause.code! : '';
  if (code === REFUSED && (cause as Error).message === TOO_MUCH) {
    const message = `The values of "set" come to more than ${LIMITS.bulkValueBytes / 1024 / 1024} MB. Nothing was written. Change fewer records in one call.`;
    return invalidInput(message, 'set');
  }
  for (const set of OF_AN_EXPRESSION.test(code) ? [[], ...request.set.map((each) => [each])] : []) {
    const tried = sql`select count(columns) from (${matching(request, set).tree}) tried`;
    const again: unknown = await sendReadOnly(context, tried, { timeZone: app.timeZone }).catch((thrown) => thrown);
    if (!(again instanceof pg.DatabaseError) || again.code !== code) continue;
    const marked = (): Node => matching(request, set, { marksPositions: true }).tree;
    const offset = await locateFailure(context, again, marked, app.timeZone);
    return explainSqlFailure(again, set[0] ?? request.where, callId, withinText(offset));
  }
  return explainSqlFailure(cause, { name: request.set.length > 0 ? 'where or set' : 'where', text: '' }, callId);
}
