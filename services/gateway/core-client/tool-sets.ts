import { LRUCache } from 'lru-cache';
import { audienceKey, type Audience } from '../../../shared/caller.js';
import { compileTools, type ToolOptions, type ToolSet } from '../../../shared/tools/compile.js';
import { POLL_MS, type AppWatcher } from './app-watcher.js';
import { withRetries, type CoreConnection } from './connection.js';

const MAX_TOOL_SETS = 200;

/** An audience's tools: at once when they are known, and otherwise a promise that rejects if the core is away. */
export type ToolSets = (audience: Audience) => ToolSet | Promise<ToolSet>;

export function createToolSets({ client }: CoreConnection, app: AppWatcher, options: ToolOptions): ToolSets {
  const cache = new LRUCache<string, ToolSet | Promise<ToolSet>>({ max: MAX_TOOL_SETS });

  async function load(key: string, revision: string, { role, groups, readOnly }: Audience): Promise<ToolSet> {
    try {
      const catalog = await withRetries(() => client.catalog.query({ role, groups, readOnly }));
      const tools = compileTools(catalog, options);
      cache.set(key, tools);
      // During a rolling deploy another core may answer, with another revision. That serves until the next poll.
      if (catalog.revision !== revision) setTimeout(() => cache.delete(key), POLL_MS).unref();
      return tools;
    } catch (error) {
      cache.delete(key);
      throw error;
    }
  }

  return (audience) => {
    const { revision } = app.summary;
    const key = `${revision}|${audienceKey(audience)}`;
    let tools = cache.get(key);
    if (!tools) cache.set(key, (tools = load(key, revision, audience)));
    return tools;
  };
}
