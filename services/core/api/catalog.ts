import memoize from 'memoize';
import type { Audience } from '../../../shared/caller.js';
import type { Catalog } from '../../../shared/catalog.js';
import { tableCatalog } from '../data/catalog.js';
import type { Origin } from '../data/origin.js';
import { accessFor, type Access } from '../data/policy/access.js';
import { offeredRunnables } from '../features/automations/offer.js';
import type { ApiApp } from './context.js';

function asksForApproval({ automation, action }: ApiApp['runnables'], agents: ApiApp['agents']): boolean {
  const runnables = [...automation.values(), ...action.values()];
  const needs = ({ footprint }: (typeof runnables)[number]): boolean =>
    footprint.requirements.length > 0 || (footprint.agent && [...agents.values()].some(({ approval }) => approval));
  return runnables.some(needs);
}

const catalogOf = memoize(
  (access: Access, { runnables, agents }: ApiApp): Catalog => ({
    ...tableCatalog(access),
    runnables: offeredRunnables(runnables, access),
    ...(asksForApproval(runnables, agents) && { hasApprovals: true }),
  }),
  { cache: new WeakMap() },
);

/** Everything that an audience may use in calls of one origin. */
export function buildCatalog(app: ApiApp, audience: Audience, origin: Origin): Catalog {
  return catalogOf(accessFor({ app, caller: audience, origin }), app);
}
