import type { Operation, OperationResult } from '../../shared/operation.js';
import { executeRun } from './automations/execute-run.js';
import type { CallContext } from './context.js';
import { executeBatch } from './records/batch.js';
import { toPosternError } from './records/database-errors.js';
import { executeTable } from './records/execute-table.js';

/** Does what a tool call, a tRPC call or an agent asks for. Rejects only with `PosternError`. */
export async function execute(context: CallContext, operation: Operation): Promise<OperationResult> {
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
