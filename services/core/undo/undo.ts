import type { CallContext } from '../context.js';
import { accessFor } from '../policy/access.js';
import { toPosternError } from '../records/database-errors.js';
import { parseKey } from '../records/record-id.js';
import { rehearse, type TransactionContext } from '../records/writes/in-transaction.js';
import { changesOf, imagesOf, isUndone } from './change-log.js';
import type { Image, LoggedChange, UndoReport, UndoTarget, Verdict } from './model.js';
import { REVERSE } from './reversal.js';
import { lockRecord } from './stored-record.js';

/**
 * By record, the values that this undo has put back. Earlier changes are compared with these rather than with the row,
 * where a trigger may have stamped something else.
 */
type PutBack = Map<string, Image>;

async function undoChange(context: TransactionContext, change: LoggedChange, putBack: PutBack): Promise<Verdict> {
  if (await isUndone(context, change.changeId)) return { status: 'already_undone', fields: [] };
  const table = context.app.tables.get(change.table);
  if (!table || table.readOnly || table.key.length === 0) {
    const reason = table ? `Records of ${change.table} cannot be changed.` : `The app no longer has ${change.table}.`;
    return { status: 'impossible', reason, fields: [] };
  }
  const access = accessFor(context).on(table);
  const record = `${change.table} ${change.recordId}`;
  try {
    return await context.transaction.savepoint(async () => {
      const key = parseKey(table, change.recordId);
      const { before, after } = await imagesOf(context, change);
      const row = await lockRecord(context, access, key, after);
      const stored = row && { ...row, image: { ...row.image, ...putBack.get(record) } };
      const reversal = { context, access, key, undoes: change.changeId, before, after, stored };
      const verdict = await REVERSE[change.operation](reversal);
      if (verdict.status === 'undone') {
        const reverted = Object.entries(before).filter(([name, json]) => json !== after[name]);
        putBack.set(record, { ...putBack.get(record), ...Object.fromEntries(reverted) });
      }
      return verdict;
    });
  } catch (thrown) {
    const error = toPosternError(thrown, context.callId, {
      access,
      verb: change.operation === 'create' ? 'delete' : 'update',
    });
    if (error.code === 'unavailable' || error.code === 'failed') throw error;
    return { status: 'conflict', reason: error.message, fields: [] };
  }
}

/** Takes changes back, newest first, in one transaction. Unless told to skip them, one refusal stops it all. */
export async function undo(
  context: CallContext,
  target: UndoTarget,
  { preview = false, skipConflicts = false }: { preview?: boolean; skipConflicts?: boolean | undefined },
): Promise<UndoReport> {
  const attempt = async (inner: TransactionContext): Promise<UndoReport> => {
    const putBack: PutBack = new Map();
    const changes: (LoggedChange & Verdict)[] = [];
    for (const change of await changesOf(inner, target)) {
      changes.push({ ...change, ...(await undoChange(inner, change, putBack)) });
    }
    const refused = changes.some(({ status }) => status === 'conflict' || status === 'impossible');
    const applied = !preview && (skipConflicts || !refused) && changes.some(({ status }) => status === 'undone');
    return { applied, ...(applied && { callId: context.callId }), changes };
  };
  try {
    return await rehearse(context, attempt, ({ applied }) => applied);
  } catch (error) {
    throw toPosternError(error, context.callId);
  }
}
