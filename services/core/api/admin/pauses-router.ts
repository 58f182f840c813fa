import { z } from 'zod';
import { log } from '../../../../shared/log.js';
import { claimText } from '../../../../shared/oauth/token-identity.js';
import { callerOrTokenIdOf } from '../../features/identity/users.js';
import { pausesOf } from '../../features/pause/pauses.js';
import { deletePause, EVERYONE, insertPause, readPauses } from '../../features/pause/store.js';
import { callerNames } from '../console/caller-names.js';
import { rolesOf } from '../console/caller-roles.js';
import type { ApiCore } from '../context.js';
import { adminProcedure, router } from '../procedures/trpc.js';

export interface ShownPause {
  /** Both are null for the pause of everyone. */
  readonly callerId: string | null;
  readonly callerName: string | null;
  readonly since: string;
  readonly by: string;
}

/** `caller` is a user's id or email, a service's client id or `token:<role>`. Without it, everyone is meant. */
const target = z.strictObject({ caller: claimText.optional() }).prefault({});

async function listPauses(core: ApiCore): Promise<ShownPause[]> {
  const pauses = await readPauses(core.database);
  const nameOf = await callerNames(
    core,
    pauses.flatMap(({ callerId, by }) => [callerId, by]),
  );
  return pauses.map(({ callerId, since, by }) => ({
    callerId: callerId === EVERYONE ? null : callerId,
    callerName: callerId === EVERYONE ? null : nameOf(callerId),
    since: since.toISOString(),
    by: nameOf(by),
  }));
}

/** On this core a change holds at once. The others learn of it at their next poll. */
async function report(core: ApiCore, changed: boolean): Promise<{ changed: boolean; pauses: ShownPause[] }> {
  await pausesOf(core.database).read();
  return { changed, pauses: await listPauses(core) };
}

export const pausesRouter = router({
  list: adminProcedure.query(({ ctx: { core } }) => listPauses(core)),
  pause: adminProcedure.input(target).mutation(async ({ ctx: { core, caller: admin }, input: { caller } }) => {
    const callerId = caller ? await callerOrTokenIdOf(core, caller) : EVERYONE;
    const changed = await insertPause(core.database, callerId, admin.id);
    if (changed) log.warn({ by: admin.id, caller }, 'AI writes are paused');
    // Any text may be an outside issuer's subject, so only its calls show that it is one.
    return {
      ...(await report(core, changed)),
      isUnknownCaller: callerId !== EVERYONE && !(await rolesOf(core, [callerId])).has(callerId),
    };
  }),
  resume: adminProcedure.input(target).mutation(async ({ ctx: { core, caller: admin }, input: { caller } }) => {
    // The id is tried as it is first, since its client or role may no longer exist.
    let changed = await deletePause(core.database, caller ?? EVERYONE);
    if (!changed && caller) changed = await deletePause(core.database, await callerOrTokenIdOf(core, caller));
    if (changed) log.info({ by: admin.id, caller }, 'AI writes are resumed');
    return report(core, changed);
  }),
});
