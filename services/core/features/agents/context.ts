import type { CallContext, Core } from '../../data/context.js';
import type { ApprovalSettings } from '../approvals/context.js';
import type { Budgets } from './budgets.js';
import type { Agent } from './model.js';
import type { OutsideServers } from './outside/servers.js';
import type { Provider } from './provider.js';
import type { AgentSettings } from './settings.js';

export const LONGEST_CHAT_MS = 10 * 60_000;

export interface AgentCore extends Core<
  AgentSettings & ApprovalSettings & { readonly REDIS_URL?: string },
  { readonly agents: ReadonlyMap<string, Agent> }
> {
  /** Set once the core serves. */
  agents?: {
    readonly outside: OutsideServers;
    /** Absent while `AI_PROVIDER` is unset. */
    readonly ai?: { readonly provider: Provider; readonly budgets: Budgets };
  };
}

export type AgentContext = CallContext<AgentCore>;
