import type { Transaction } from '../../database/database.js';
import type { CallContext, TransactionContext } from '../context.js';
import { retryingDeadlocks } from './deadlocks.js';
import { optionsFor } from './run.js';
import { runDeferred } from './writes/deferred.js';
import { openWriteLog } from './writes/write-log.js';

/**
 * Runs work in the call's transaction, opening one if it has none. Those opened for the same `record` take turns.
 * After a deadlock the work runs again from its start, so it must have no effect outside the transaction.
 */
export function inTransaction<Context extends CallContext, Result>(
  context: Context,
  work: (context: Context & TransactionContext) => Promise<Result>,
  record?: string,
): Promise<Result> {
  const run = (transaction: Transaction): Promise<Result> => work({ ...context, transaction });
  if (context.transaction) return run(context.transaction);
  return retryingDeadlocks((watched) =>
    context.core.database.transaction(
      async (own) => {
        const transaction = watched(own);
        const log = context.oversight && openWriteLog(transaction);
        const result = await run(transaction);
        await runDeferred(transaction);
        await context.oversight?.beforeCommit(transaction, log!);
        return result;
      },
      { ...optionsFor(context, 'write'), record },
    ),
  );
}

class Rehearsed<Result> {
  constructor(readonly result: Result) {}
}

/** Runs work in a transaction of its own and rolls it back, to learn what it would do, unless `keep` says to commit. */
export async function rehearse<Result>(
  context: CallContext,
  work: (context: TransactionContext) => Promise<Result>,
  keep?: (result: Result) => boolean,
): Promise<Result> {
  try {
    return await inTransaction(context, async (inner) => {
      const result = await work(inner);
      if (keep?.(result)) return result;
      await runDeferred(inner.transaction);
      // Deferred constraints would otherwise wait for a commit that never comes.
      await inner.transaction.query('set constraints all immediate');
      throw new Rehearsed(result);
    });
  } catch (thrown) {
    if (thrown instanceof Rehearsed) return thrown.result as Result;
    throw thrown;
  }
}
