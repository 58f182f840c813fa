import type { Operation, OperationResult, RunOperation } from '../../../shared/operation.js';
import { executeBulk } from './bulk/execute.js';
import type { CallContext } from './context.js';
import { executeOnRecords } from './operations.js';
import { executeQuery } from './queries/execute.js';
import { executeWhoami } from './queries/whoami.js';

/** Any operation but the run of an automation or an action. Rejects only with `PosternError`. */
export function executeOnData(
  context: CallContext,
  operation: Exclude<Operation, RunOperation>,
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
