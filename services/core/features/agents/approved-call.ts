import type { OperationResult } from '../../../../shared/operation.js';
import { agentFor } from './chat.js';
import { LONGEST_CHAT_MS, type AgentContext } from './context.js';

/** An agent's held call, as the agent could make it now. The model has no further part in it. */
export async function prepareToolCall<Context extends AgentContext>(
  context: Context,
  agentName: string,
  { name, args }: { readonly name: string; readonly args: unknown },
): Promise<{ context: Context; run: (context: Context) => Promise<OperationResult> }> {
  const agent = agentFor(context, agentName);
  const { Toolbox } = await import('./toolbox.js');
  const toolbox = new Toolbox(context, agent, (await context.core.agents?.outside.allowedFor(agent)) ?? []);
  const call = toolbox.permit(name, args);
  return {
    context: { ...context, origin: toolbox.origin },
    run: (approved) => call.run(approved, AbortSignal.timeout(LONGEST_CHAT_MS)),
  };
}
