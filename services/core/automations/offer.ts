import type { CatalogRunnable } from '../../../shared/catalog.js';
import type { Access } from '../policy/access.js';
import { isGranted, mayWrite } from '../policy/grants.js';
import type { Runnable } from './model.js';

/** The one rule for both listing and running. An agent's scope is made of tables, so it is offered none. */
export function mayRun({ kind, aiAccess, reach }: Runnable, access: Access): boolean {
  if (access.agent || (access.surface === 'mcp' && !aiAccess)) return false;
  const changesThings = reach.writes > 0 || reach.outbound;
  const admitted = access.principals.every(
    (principal) =>
      (!changesThings || mayWrite(principal)) && reach.grants.every((grant) => isGranted(grant, principal)),
  );
  return (
    admitted && (kind === 'automation' || reach.needs.every(({ table, action }) => access.known(table).may(action)))
  );
}

export function offeredRunnables(access: Access): CatalogRunnable[] {
  const { automation, action } = access.app.runnables;
  return [...automation.values(), ...action.values()]
    .filter((runnable) => mayRun(runnable, access))
    .map(({ kind, name, title, description, aiAccess, input, reach }) => ({
      kind,
      name,
      title,
      description: aiAccess?.description ?? description,
      input: input.schema,
      writes: reach.writes > 0,
      outbound: reach.outbound,
      annotations: aiAccess?.annotations ?? {},
      requireConfirmation: aiAccess?.requireConfirmation ?? false,
    }));
}
