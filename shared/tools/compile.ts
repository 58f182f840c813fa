import type { Catalog } from '../catalog.js';
import { MOST_TOOLS } from '../limits.js';
import { approvalsTool } from './approvals.js';
import { batchTools } from './batch.js';
import { bulkTools } from './bulk.js';
import { discoveryTools } from './discovery.js';
import { dispatchers } from './dispatchers.js';
import { runnableTool, tableTools } from './entity-tools.js';
import { instructionsFor } from './instructions.js';
import { queryOffer, queryTool } from './query.js';
import type { EntityTool, Resolution, Tool, ToolDefinition } from './tool.js';
import { whoamiTool } from './whoami.js';

export const TOOL_MODES = ['auto', 'full', 'compact'] as const;

export interface ToolOptions {
  /** `auto` gives the full list up to `MOST_TOOLS`, and the compact one past that. */
  readonly mode: (typeof TOOL_MODES)[number];
  readonly confirmDestructive: boolean;
  readonly exposeInternals: boolean;
  /** True unless it is given. */
  readonly queryEnabled?: boolean;
}

export const DEFAULT_TOOL_OPTIONS: ToolOptions = { mode: 'auto', confirmDestructive: true, exposeInternals: true };

export interface ToolSet {
  /** What `tools/list` gives. */
  readonly definitions: readonly ToolDefinition[];
  readonly isCompact: boolean;
  /** How they fit together, for the server's `instructions`. */
  readonly instructions: string;
  /** The full list, shown or not: app tables, automations and actions, the tools of the whole app, then internal tables. */
  readonly fullDefinitions: readonly ToolDefinition[];
  /** Undefined for a name that cannot be called. Throws `PosternError` for a call that the core need not see. */
  resolve(name: string, args: unknown): Resolution | undefined;
}

function indexByName<Kind extends Tool>(tools: readonly Kind[]): ReadonlyMap<string, Kind> {
  return new Map(tools.map((tool) => [tool.definition.name, tool]));
}

/** Turns what one audience may use into MCP tools. Keep the result for as long as the catalog lasts. */
export function compileTools(catalog: Catalog, options: ToolOptions): ToolSet {
  const { mode, confirmDestructive, exposeInternals } = options;
  const { appName } = catalog;
  const query = queryOffer(catalog, options);
  const toolsOfTables = (internal: boolean): EntityTool[] =>
    catalog.tables
      .filter((table) => table.internal === internal)
      .flatMap((table) => tableTools(appName, table, confirmDestructive, query));
  const own = [
    ...toolsOfTables(false),
    ...catalog.runnables.map((runnable) => runnableTool(appName, runnable, confirmDestructive)),
  ];
  const internals = exposeInternals ? toolsOfTables(true) : [];
  const entityTools = indexByName([...own, ...internals]);
  const appWide = (isCompact: boolean): Tool[] => [
    ...batchTools(appName, entityTools, { isCompact }),
    ...bulkTools(catalog, { ...options, isCompact }),
    ...(query ? [queryTool(catalog, query, { exposeInternals, isCompact })] : []),
    whoamiTool(appName),
    ...(catalog.hasApprovals ? [approvalsTool(appName)] : []),
  ];
  const full = [...own, ...appWide(false), ...internals];
  const isCompact = mode === 'auto' ? full.length > MOST_TOOLS : mode === 'compact';
  const listed = isCompact
    ? [...discoveryTools(appName, entityTools, query), ...dispatchers(appName, entityTools), ...appWide(true)]
    : full;
  // An app that grows past the limit must not break the programs that call its tools by name.
  const byName = indexByName(mode === 'auto' ? [...full, ...listed] : listed);
  const definitions = listed.map((tool) => tool.definition);
  return {
    definitions,
    isCompact,
    instructions: instructionsFor(catalog, definitions),
    fullDefinitions: full.map((tool) => tool.definition),
    resolve: (name, args) => byName.get(name)?.resolve(args ?? {}),
  };
}
