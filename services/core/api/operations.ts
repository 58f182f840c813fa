import { LIMITS } from '../../../shared/limits.js';
import { isRun, type Operation, type OperationResult, type RunOperation } from '../../../shared/operation.js';
import { executeOnData } from '../data/execute.js';
import { operationExecutor, withLimits } from '../data/operations.js';
import { Reads } from '../data/records/reads.js';
import { executeRun } from '../features/automations/execute-run.js';
import type { ApiContext } from './context.js';

const executeRunnable = operationExecutor((context: ApiContext, operation: RunOperation) => {
  const uses = context.app.runnables[operation.kind].get(operation.name)?.footprint.uses ?? [];
  const tables = uses.map(({ table }) => table);
  const mayChange = uses.flatMap(({ action, table }) => (action === 'update' || action === 'delete' ? table : []));
  return executeRun(withLimits({ ...context, mayChange, reads: new Reads() }, LIMITS.longCallMs, tables), operation);
});

/** Does what a tool call or a tRPC call asks for. Rejects only with `PosternError`. */
export function execute(context: ApiContext, operation: Operation): Promise<OperationResult> {
  return isRun(operation) ? executeRunnable(context, operation) : executeOnData(context, operation);
}
