import type { Catalog } from '../catalog.js';
import { batchTools } from './batch.js';
import { discoveryTools } from './discovery.js';
import { dispatchers } from './dispatchers.js';
import { runnableTool, tableTools } from './entity-tools.js';
import type { EntityTool, Resolution, Tool, ToolDefinition } from './tool.js';

export interface ToolOptions {
  readonly mode: 'full' | 'compact';
  readonly confirmDestructive: boolean;
  readonly exposeInternals: boolean;
}

export const DEFAULT_TOOL_OPTIONS: ToolOptions = { mode: 'full', confirmDestructive: true, exposeInternals: true };

export interface ToolSet {
  /** In full mode: app tables, automations and actions, the batch tool, then internal tables. */
  readonly definitions: readonly ToolDefinition[];
  /** Undefined for a name that is not in `definitions`. Throws `PosternError` for a bad batch or compact call. */
  resolve(name: string, args: unknown): Resolution | undefined;
}

function indexByName<Kind extends Tool>(tools: readonly Kind[]): ReadonlyMap<string, Kind> {
  return new Map(tools.map((tool) => [tool.definition.name, tool]));
}

/** Turns what one audience may use into MCP tools. Keep the result for as long as the catalog lasts. */
export function compileTools(catalog: Catalog, { mode, confirmDestructive, exposeInternals }: ToolOptions): ToolSet {
  const { appName } = catalog;
  const toolsOfTables = (internal: boolean): EntityTool[] =>
    catalog.tables
      .filter((table) => table.internal === internal)
      .flatMap((table) => tableTools(appName, table, confirmDestructive));
  const own = [
    ...toolsOfTables(false),
    ...catalog.runnables.map((runnable) => runnableTool(appName, runnable, confirmDestructive)),
  ];
  const internals = exposeInternals ? toolsOfTables(true) : [];
  const entityTools = indexByName([...own, ...internals]);
  const batch = batchTools(appName, entityTools);
  const tools =
    mode === 'full'
      ? [...own, ...batch, ...internals]
      : [...discoveryTools(appName, entityTools), ...dispatchers(appName, entityTools), ...batch];
  const byName = indexByName(tools);
  return {
    definitions: tools.map((tool) => tool.definition),
    resolve: (name, args) => byName.get(name)?.resolve(args ?? {}),
  };
}
