import type { Outcome } from '../../../shared/operation.js';
import type { CoreCall } from '../core-client/executor.js';
import type { Confirm } from './confirmation.js';
import type { CallResult, ToolCall } from './tool-call.js';

/** Carries out a planned call and notes its result on it. `canAsk` is for a client that can put a question to its user. */
export type CallTool = (call: ToolCall, canAsk: boolean) => Promise<CallResult>;

export function createCallTool(execute: (call: CoreCall) => Promise<Outcome>, confirm: Confirm): CallTool {
  return async (call, canAsk) => {
    const plan = call.plan!;
    if (!('operation' in plan)) return (call.result = plan);
    // Whoever was asked must have said yes, even if this request no longer declares that it can ask.
    const asks = plan.needsConfirmation && (canAsk || call.params.requestState !== undefined);
    const { id, caller, bytes } = call;
    const obstacle = asks ? await confirm(call, plan) : undefined;
    return (call.result = obstacle ?? (await execute({ id, caller, operation: plan.operation, bytes })));
  };
}
