import { assertStorable, isPlainObject, parseJsonText } from '../../../shared/arguments.js';
import { invalidInput, PosternError } from '../../../shared/errors.js';
import { LIMITS } from '../../../shared/limits.js';
import type { BatchOperation, OperationResult } from '../../../shared/operation.js';
import type { CallContext } from '../context.js';
import { executeTable } from './execute-table.js';
import { inTransaction, rehearse } from './writes/in-transaction.js';

/** Replaces each `{"$result": n}` by the id from call n. */
function withEarlierIds(value: unknown, ids: readonly string[]): unknown {
  if (Array.isArray(value)) return value.map((item) => withEarlierIds(item, ids));
  if (!isPlainObject(value)) return value;
  const entries = Object.entries(value);
  if (entries.length !== 1 || !('$result' in value)) {
    return Object.fromEntries(entries.map(([name, inner]) => [name, withEarlierIds(inner, ids)]));
  }
  const id = typeof value.$result === 'number' ? ids[value.$result] : undefined;
  if (id === undefined) throw invalidInput('"$result" must be the number of an earlier call, counted from 0.');
  return id;
}

async function runCalls(context: CallContext, { calls, dryRun }: BatchOperation): Promise<OperationResult> {
  const results: string[] = [];
  const ids: string[] = [];
  for (const [index, { kind, table, args, callId }] of calls.entries()) {
    try {
      if (kind === 'read' || kind === 'list') throw invalidInput('A batch holds only create, update and delete calls.');
      assertStorable(args);
      const opened = isPlainObject(args) && args.data ? { ...args, data: parseJsonText(args.data, 'data') } : args;
      const result = await executeTable(
        { ...context, callId: callId ?? context.callId },
        { kind, table, args: withEarlierIds(opened, ids) },
      );
      results.push(result.json);
      ids.push(result.recordIds[0] as string);
    } catch (error) {
      if (!(error instanceof PosternError)) throw error;
      throw new PosternError(
        error.code,
        `Call ${index} failed, so the batch wrote nothing. ${error.message}`,
        error.field,
      );
    }
  }
  return { json: `{"results":[${results.join(',')}]${dryRun ? ',"dryRun":true' : ''}}`, recordIds: ids };
}

/** Runs table writes in one transaction, each authorised as if made alone. */
export function executeBatch(context: CallContext, batch: BatchOperation): Promise<OperationResult> {
  if (batch.calls.length === 0 || batch.calls.length > LIMITS.batchCalls) {
    throw invalidInput(`"calls" must be a list of 1 to ${LIMITS.batchCalls} calls.`, 'calls');
  }
  return (batch.dryRun ? rehearse : inTransaction)(context, (inner) => runCalls(inner, batch));
}
