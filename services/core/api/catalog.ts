import memoize from 'memoize';
import type { Audience } from '../../../shared/caller.js';
import type { Catalog } from '../../../shared/catalog.js';
import { tableCatalog } from '../data/catalog.js';
import type { Origin } from '../data/origin.js';
import { accessFor, type Access } from '../data/policy/access.js';
import { hasApprovalRules } from '../data/policy/approval.js';
import type { Runnable } from '../features/automations/model.js';
import { offeredRunnables } from '../features/automations/offer.js';
import type { ApiApp } from './context.js';

function hasApprovals(app: ApiApp): boolean {
  const { automation, action } = app.runnables;
  const agentsAsk = [...app.agents.values()].some(({ approval }) => approval);
  const asks = ({ footprint }: Runnable): boolean =>
    footprint.requirements.length > 0 || (footprint.agent && agentsAsk);
  return hasApprovalRules(app) || [...automation.values(), ...action.values()].some(asks);
}

const catalogOf = memoize(
  (access: Access, app: ApiApp): Catalog => {
    const catalog = { ...tableCatalog(access), runnables: offeredRunnables(app.runnables, access) };
    const hasTools = catalog.tables.length + catalog.runnables.length > 0;
    return hasTools && hasApprovals(app) ? { ...catalog, hasApprovals: true } : catalog;
  },
  { cache: new WeakMap() },
);

/** Everything that an audience may use in calls of one origin. */
export function buildCatalog(app: ApiApp, audience: Audience, origin: Origin): Catalog {
  return catalogOf(accessFor({ app, caller: audience, origin }), app);
}
