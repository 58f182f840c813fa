import type { CatalogRunnable } from '../../../../shared/catalog.js';
import type { Access } from '../../data/policy/access.js';
import { needsConfirmation } from '../../data/policy/confirmation.js';
import { firstDenial, unlessGranted, unlessMayWrite, type Denial } from '../../data/policy/denial.js';
import { mayNeedApproval } from './approval.js';
import type { Runnable, Runnables } from './model.js';

/** The one rule for both listing and running. Agents have tools for tables alone, so they run none. */
export function whyNotRun({ name, aiAccess, footprint, needs }: Runnable, access: Access): Denial | undefined {
  const { agent, surface, principals } = access;
  if (agent) return { rule: 'agent' };
  if (surface === 'mcp' && !aiAccess) return { rule: 'no-ai-access', name };
  return (
    (footprint.writes > 0 || footprint.outbound ? unlessMayWrite(principals) : undefined) ??
    firstDenial(footprint.grants, (grant) => unlessGranted(grant, principals, { rule: 'trigger', grant })) ??
    firstDenial(needs, ({ table, action }) => access.known(table).whyNot(action))
  );
}

function describe(runnable: Runnable, access: Access): CatalogRunnable {
  const { kind, name, title, description, aiAccess, input, footprint } = runnable;
  return {
    kind,
    name,
    title,
    description: aiAccess?.description ?? description,
    input: input.schema,
    writes: footprint.writes > 0,
    outbound: footprint.outbound,
    annotations: aiAccess?.annotations ?? {},
    requireConfirmation:
      aiAccess?.requireConfirmation ||
      footprint.confirmation ||
      footprint.uses.some((use) => needsConfirmation(access.app, use)),
    ...(access.servesAi && mayNeedApproval(access.app, runnable) && { mayNeedApproval: true }),
  };
}

export function offeredRunnables({ automation, action }: Runnables, access: Access): CatalogRunnable[] {
  return [...automation.values(), ...action.values()]
    .filter((runnable) => !whyNotRun(runnable, access))
    .map((runnable) => describe(runnable, access));
}
