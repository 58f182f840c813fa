import type { Operation, OperationResult } from '../../shared/operation.js';
import { tracer } from '../../shared/tracing/tracer.js';
import { executeRun } from './automations/execute-run.js';
import type { CallContext } from './context.js';
import { executeBatch } from './records/batch.js';
import { toPosternError } from './records/database-errors.js';
import { executeTable } from './records/execute-table.js';

async function dispatch(context: CallContext, operation: Operation): Promise<OperationResult> {
  try {
    switch (operation.kind) {
      case 'batch':
        return await executeBatch(context, operation);
      case 'automation':
      case 'action':
        return await executeRun(context, operation);
      default:
        return await executeTable(context, operation);
    }
  } catch (error) {
    throw toPosternError(error, context.callId);
  }
}

/** Does what a tool call, a tRPC call or an agent asks for. Rejects only with `PosternError`. */
export function execute(context: CallContext, operation: Operation): Promise<OperationResult> {
  if (!tracer) return dispatch(context, operation);
  const { callId, caller, agent, surface } = context;
  const name = 'table' in operation ? `${operation.kind} ${operation.table}` : operation.kind;
  const attributes = { 'postern.role': caller.role, 'postern.agent': agent?.name };
  return tracer.operation({ callId, name, attributes }, surface === 'mcp', () => dispatch(context, operation));
}
