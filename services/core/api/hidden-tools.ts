import type { Audience } from '../../../shared/caller.js';
import type { Explanation } from '../../../shared/errors.js';
import { appToolName, runnableToolName } from '../../../shared/tools/names.js';
import { FROM_MCP } from '../data/origin.js';
import { accessFor } from '../data/policy/access.js';
import { denialText } from '../data/policy/wording.js';
import { tableToolsOf, whyNotTableTool } from '../data/table-tools.js';
import { whyNotRun } from '../features/automations/offer.js';
import type { ApiApp } from './context.js';

/** Why an audience's client cannot call a tool. */
export function explainHiddenTool(app: ApiApp, audience: Audience, name: string): Explanation {
  if (name === appToolName(app.name, 'batch'))
    return { reason: 'The caller has no tool that can be batched.', denied: true };
  if (name === appToolName(app.name, 'query'))
    return { reason: 'MCP_QUERY_ENABLED is false, or the caller has no table that a query can read.', denied: true };
  if (name === appToolName(app.name, 'bulk'))
    return { reason: 'The caller may list and change no table that has aiAccess.bulk.', denied: true };
  if (name === appToolName(app.name, 'approvals'))
    return { reason: 'Nothing in the app needs approval, or the caller has no other tool.' };
  const runnables = [...app.runnables.automation.values(), ...app.runnables.action.values()];
  const runnable = runnables.find((each) => runnableToolName(app.name, each.kind, each.name) === name);
  if (!runnable && !tableToolsOf(app).has(name)) return { reason: 'The app has no such tool.' };
  const access = accessFor({ app, caller: audience, origin: FROM_MCP });
  const denial = runnable ? whyNotRun(runnable, access) : whyNotTableTool(access, name);
  if (denial) return { reason: denialText(denial), denied: true };
  return { reason: 'MCP_EXPOSE_INTERNALS or MCP_TOOL_MODE on the gateway leaves it out.', denied: true };
}
