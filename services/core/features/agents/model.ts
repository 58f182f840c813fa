import type { AgentScope } from '../../data/origin.js';
import type { Grant } from '../../model/app.js';

export interface Agent extends AgentScope {
  readonly enabled: boolean;
  /** Who may talk to it. */
  readonly trigger: Grant;
  /** `systemPrompt` with `instructions`. */
  readonly prompt: string;
  readonly model?: string;
  readonly temperature?: number;
  readonly maxTokens?: number;
  readonly limits: Readonly<Record<'maxActionsPerMinute' | 'maxTokensPerDay' | 'maxConcurrentTasks', number>>;
  /** The callers for whom it may use outside tools. Those run with the operator's credential. */
  readonly outsideFor: Grant;
  /** Absent for the whole outside catalog. */
  readonly allowedTools?: readonly string[];
}
