import { LIMITS } from '../../../../shared/limits.js';
import type { BulkOperation, OperationResult } from '../../../../shared/operation.js';
import { withExactNumbers } from '../../model/fields/json-numbers.js';
import type { CallContext, TransactionContext } from '../context.js';
import { operationExecutor, withLimits } from '../operations.js';
import { isAiCall } from '../origin.js';
import { factsOf } from '../queries/database-facts.js';
import { unlessRunaway } from '../queries/runaways.js';
import { toPosternError } from '../records/database-errors.js';
import { onceForKey } from '../records/idempotency.js';
import { idOf } from '../records/record-id.js';
import { fitResult } from '../records/results/fit-result.js';
import { supersededError } from '../records/superseded-error.js';
import { inTransaction, rehearse } from '../records/transaction.js';
import { runDeferred } from '../records/writes/deferred.js';
import { lockMatches, type Search } from './match.js';
import { parseRequest, type BulkRequest } from './request.js';
import { SAMPLE_SIZE, sampleOf } from './sample.js';
import { explainFailure, SqlFailure } from './sql-failure.js';
import { matching } from './statements.js';
import { writeMatches } from './write.js';

/** `recordIds` are those of the sample. */
interface Done extends OperationResult {
  readonly count: number;
}

function resultOf({ dryRun }: BulkRequest, count: number, recordIds: readonly string[], sample: string): Done {
  const json = `{"count":${count},"sample":${withExactNumbers(sample)}${dryRun ? ',"dryRun":true' : ''}}`;
  return { count, recordIds, json };
}

async function change(context: TransactionContext, request: BulkRequest, search: Search): Promise<Done> {
  const { access, verb } = request;
  const matches = await lockMatches(context, request, search);
  const ids = matches.slice(0, SAMPLE_SIZE).map(({ key }) => idOf(key));
  const before = verb === 'delete' ? await sampleOf(context, access, ids) : undefined;
  await writeMatches(context, request, matches);
  await runDeferred(context.transaction);
  return resultOf(request, matches.length, ids, before ?? (await sampleOf(context, access, ids)));
}

/** No value is kept under the key. A repeat shows its sample as it is then, to the caller as it is then. */
async function changeOnce(context: CallContext, request: BulkRequest, key: string, search: Search): Promise<Done> {
  const { access, verb, where, set, expectRows } = request;
  const texts = Object.fromEntries(set.map(({ field, text }) => [field, text]));
  let done: Done;
  await onceForKey(
    context,
    key,
    ['bulk', access.table.name, verb, where.text, texts, expectRows],
    async (inner) => ({ ...(done = await change(inner, request, search)), json: '' }),
    async (inner, { count, recordIds }) =>
      (done = resultOf(request, count, recordIds, await sampleOf(inner, access, recordIds))),
  );
  return done!;
}

function run(context: CallContext, request: BulkRequest, search: Search): Promise<Done> {
  if (request.idempotencyKey) return changeOnce(context, request, request.idempotencyKey, search);
  const work = (inner: TransactionContext): Promise<Done> => change(inner, request, search);
  return request.dryRun ? rehearse(context, work) : inTransaction(context, work);
}

/** Updates or deletes every record that a condition matches, in one transaction. */
export const executeBulk = operationExecutor(
  async (context: CallContext, operation: BulkOperation): Promise<OperationResult> => {
    const request = parseRequest(context, operation, await factsOf(context));
    const { access, verb, set, dryRun } = request;
    const table = access.table.name;
    const [keys, values] = [matching(request, []), matching(request, set)];
    const tables = [...values.tables].map(({ name }) => name).sort();
    const limited = withLimits({ ...context, mayChange: [table] }, LIMITS.bulkCallMs, [table]);
    try {
      const { json, recordIds } = await unlessRunaway(context, (tag) =>
        run(limited, request, { keys: keys.tree, values: values.tree, tag }),
      );
      const result = { json, recordIds: dryRun ? [] : recordIds, tables };
      return isAiCall(context.origin) ? fitResult(context, { kind: verb, table, args: {} }, result) : result;
    } catch (thrown) {
      const isOfSql = thrown instanceof SqlFailure;
      const error =
        (await supersededError(context, access.table, isOfSql ? thrown.cause : thrown)) ??
        (isOfSql
          ? await explainFailure(limited, request, thrown)
          : toPosternError(thrown, context.callId, { access, verb }));
      throw error.explained({ tables });
    }
  },
);
