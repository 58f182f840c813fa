import { log } from '../../shared/log.js';
import type { App } from './app/model.js';
import { buildCatalog } from './catalog.js';

/** Tells the operator, once for each version of the app, what will not work as the file suggests. */
export function logNotices(app: App): void {
  if (app.skipped.length > 0) log.warn(`Skipped, since Postern does not serve them: ${app.skipped.join(', ')}`);
  for (const warning of app.warnings) log.warn(warning);

  const { tables, runnables } = buildCatalog(app, { role: 'admin' }, 'mcp');
  if (runnables.length === 0 && tables.every(({ internal }) => internal)) {
    log.warn('Nothing is exposed to AI clients. Add `aiAccess: true` to a table, a manual automation or an action.');
  }
}
