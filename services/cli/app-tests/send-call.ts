import { newCallId } from '../../../shared/call-id.js';
import type { Caller } from '../../../shared/caller.js';
import { PosternError } from '../../../shared/errors.js';
import type { Operation, OperationResult } from '../../../shared/operation.js';
import { compileTools, DEFAULT_TOOL_OPTIONS } from '../../../shared/tools/compile.js';
import { appToolName, runnableToolName, tableToolName } from '../../../shared/tools/names.js';
import { buildCatalog } from '../../core/api/catalog.js';
import type { ApiApp, ApiCore } from '../../core/api/context.js';
import { explainHiddenTool } from '../../core/api/hidden-tools.js';
import { execute } from '../../core/api/operations.js';
import { FROM_API, FROM_MCP, type Surface } from '../../core/data/origin.js';
import { allRunsEnded } from '../../core/features/automations/runs/leases.js';

/** Passes the call through the caller's tools, as a gateway does. A tool that it lacks counts as `forbidden`. */
function checkAgainstTools(app: ApiApp, caller: Caller, operation: Operation): void {
  const tools = compileTools(buildCatalog(app, caller, FROM_MCP), { ...DEFAULT_TOOL_OPTIONS, mode: 'full' });
  function offered(tool: string, args: unknown): { tool: string; arguments: unknown } {
    if (tools.definitions.some(({ name }) => name === tool)) return { tool, arguments: args };
    throw new PosternError('forbidden', `Unknown tool: "${tool}"`).explained(explainHiddenTool(app, caller, tool));
  }
  function toolCall(call: Operation): ReturnType<typeof offered> {
    if ('table' in call) return offered(tableToolName(app.name, call.table, call.kind), call.args);
    if ('name' in call) return offered(runnableToolName(app.name, call.kind, call.name), call.args);
    if (call.kind !== 'batch') return offered(appToolName(app.name, call.kind), call.args);
    return offered(appToolName(app.name, 'batch'), { calls: call.calls.map(toolCall), dryRun: call.dryRun });
  }
  const { tool, arguments: args } = toolCall(operation);
  tools.resolve(tool, args);
}

/** Rejects with the `PosternError` that a client would get. */
export async function sendCall(
  core: ApiCore,
  caller: Caller,
  via: Surface,
  operation: Operation,
): Promise<OperationResult> {
  const { app } = core;
  if (via === 'mcp') checkAgainstTools(app, caller, operation);
  const origin = via === 'mcp' ? FROM_MCP : FROM_API;
  // A run that this one started and did not wait for must not write into a later step or case.
  return execute({ core, app, caller, origin, callId: newCallId() }, operation).finally(allRunsEnded);
}
