import { onlyReads, type Outcome } from '../../../shared/operation.js';
import type { ResolvedOperation } from '../../../shared/tools/tool.js';
import type { CoreCall } from '../core-client/executor.js';
import type { Confirm } from './confirmation.js';
import type { CallResult, ToolCall } from './tool-call.js';

export interface CallRunner {
  /** Carries out a planned call and notes its result on it. `canAsk` is for a client that can put a question to its user. */
  callTool(call: ToolCall, canAsk: boolean): Promise<CallResult>;
  /** Starts a planned call if it only reads, so that `callTool` has less to wait for. */
  readAhead(call: ToolCall): void;
}

export function createCallRunner(execute: (call: CoreCall) => Promise<Outcome>, confirm: Confirm): CallRunner {
  const send = ({ id, caller, bytes }: ToolCall, { operation }: ResolvedOperation): Promise<Outcome> =>
    execute({ id, caller, operation, bytes });

  return {
    async callTool(call, canAsk) {
      const plan = call.plan!;
      if (!('operation' in plan)) return (call.result = plan);
      // Whoever was asked must have said yes, even if this request no longer declares that it can ask.
      const asks = plan.needsConfirmation && (canAsk || call.params.requestState !== undefined);
      const obstacle = asks ? await confirm(call, plan) : undefined;
      return (call.result = obstacle ?? (await (call.ahead ?? send(call, plan))));
    },
    readAhead(call) {
      const plan = call.plan!;
      if ('operation' in plan && onlyReads(plan.operation) && !plan.needsConfirmation) call.ahead = send(call, plan);
    },
  };
}
