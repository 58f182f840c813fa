import type { ApprovalsOperation, Operation, OperationResult, RunOperation } from '../../../shared/operation.js';
import { executeBulk } from './bulk/execute.js';
import type { CallContext } from './context.js';
import { executeOnRecords } from './operations.js';
import { executeQuery } from './queries/execute.js';
import { executeWhoami } from './queries/whoami.js';

/** Any operation that belongs to no feature. Rejects only with `PosternError`. */
export function executeOnData(
  context: CallContext,
  operation: Exclude<Operation, RunOperation | ApprovalsOperation>,
): Promise<OperationResult> {
  switch (operation.kind) {
    case 'bulk':
      return executeBulk(context, operation);
    case 'query':
      return executeQuery(context, operation);
    case 'whoami':
      return executeWhoami(context, operation);
    default:
      return executeOnRecords(context, operation);
  }
}
