import type { Action, Requirement } from '../model/app.js';

/** What an agent adds to its caller's limits. It may do only what both may do. */
export interface AgentScope {
  readonly name: string;
  readonly role: string;
  readonly tables: readonly string[];
  readonly actions: readonly Action[];
  /** The actions that need a person's approval. `all` covers outside tools too. */
  readonly approval?: { readonly actions: 'all' | readonly Action[]; readonly requirement: Requirement } | undefined;
}

/** `mcp` is narrowed by `aiAccess`; `api` has the role's full rights. */
export type Surface = 'mcp' | 'api';

/** Who wrote a call and how it came, which decides the rules that it is under and the form of its result. */
export interface Origin {
  /** That of the caller's own request. An agent's calls count as `api`. */
  readonly surface: Surface;
  /** For an agent's call, the surface of the request that set the agent to work. */
  readonly outerSurface?: Surface | undefined;
  /** The agent whose model asked for it. Its scope takes the place of a table's having `aiAccess`. */
  readonly agent?: AgentScope | undefined;
  /**
   * Set when an author wrote it, as a step: `aiAccess` does not narrow it, and its results are never cut. It runs with
   * the caller's rights or, as `system`, under no rule, while the caller stays the author on record.
   */
  readonly step?: 'caller' | 'system' | undefined;
}

export const FROM_MCP: Origin = { surface: 'mcp' };
export const FROM_API: Origin = { surface: 'api' };

/** A model wrote the arguments and will read the result: an MCP client's, or an agent's. */
export function isAiCall(origin: Origin): boolean {
  return !origin.step && isCausedByAi(origin);
}

/** An MCP client or an agent is behind it, by itself or through steps, whatever rights those run with. */
export function isCausedByAi({ surface, agent }: Origin): boolean {
  return surface === 'mcp' || agent !== undefined;
}
