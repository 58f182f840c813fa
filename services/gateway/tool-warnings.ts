import { log } from '../../shared/log.js';
import { toolWarnings } from '../../shared/tools/warnings.js';
import type { ToolSets } from './core-client/tool-sets.js';

/** Says which roles have tool lists that clients may choke on. It also has their tools ready for the first call. */
export async function warnOfToolLists(roles: readonly string[], toolSets: ToolSets): Promise<void> {
  try {
    for (const role of roles) {
      for (const warning of toolWarnings(role, (await toolSets({ role })).definitions)) log.warn(warning);
    }
  } catch (error) {
    log.warn({ err: error }, 'The tool lists could not be fetched yet');
  }
}
