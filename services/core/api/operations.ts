import { LIMITS } from '../../../shared/limits.js';
import {
  isRun,
  mayHaveEffects,
  onlyReads,
  type Operation,
  type OperationResult,
  type RunOperation,
} from '../../../shared/operation.js';
import { executeOnData } from '../data/execute.js';
import { operationExecutor, withLimits } from '../data/operations.js';
import { isCausedByAi } from '../data/origin.js';
import { Reads } from '../data/records/reads.js';
import { prepareToolCall } from '../features/agents/approved-call.js';
import type { Perform } from '../features/approvals/apply.js';
import { executeApprovals } from '../features/approvals/own-requests.js';
import { supervise } from '../features/approvals/supervise.js';
import { executeRun } from '../features/automations/execute-run.js';
import { refuseIfPaused } from '../features/pause/pauses.js';
import type { ApiContext } from './context.js';

const executeRunnable = operationExecutor((context: ApiContext, operation: RunOperation) => {
  const uses = context.app.runnables[operation.kind].get(operation.name)?.footprint.uses ?? [];
  const tables = uses.map(({ table }) => table);
  const mayChange = uses.flatMap(({ action, table }) => (action === 'update' || action === 'delete' ? table : []));
  const reads = context.reads instanceof Reads ? context.reads : new Reads();
  return executeRun(withLimits({ ...context, mayChange, reads }, LIMITS.longCallMs, tables), operation);
});

function dispatch(context: ApiContext, operation: Operation): Promise<OperationResult> {
  if (operation.kind === 'approvals') return executeApprovals(context, operation);
  return isRun(operation) ? executeRunnable(context, operation) : executeOnData(context, operation);
}

/** A run whose steps neither write nor send is a read. */
function isStoppedByPause({ app }: ApiContext, operation: Operation): boolean {
  const footprint = isRun(operation) && app.runnables[operation.kind].get(operation.name)?.footprint;
  return mayHaveEffects(operation) && (!footprint || footprint.writes > 0 || footprint.outbound);
}

/** Does what a tool call or a tRPC call asks for. Rejects only with `PosternError`. */
export function execute(context: ApiContext, operation: Operation): Promise<OperationResult> {
  if (!isCausedByAi(context.origin) || onlyReads(operation)) return dispatch(context, operation);
  return supervise(context, operation, async (supervised) => {
    if (isStoppedByPause(context, operation)) await refuseIfPaused(supervised);
    return dispatch(supervised, operation);
  });
}

/** An approved call takes the same way as when it was new. */
export const prepareApproved: Perform<ApiContext> = async (context, call, agent) =>
  call.kind === 'tool'
    ? prepareToolCall(context, agent!, call)
    : { context, run: (approved) => execute(approved, call) };
