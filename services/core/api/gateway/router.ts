import { initTRPC } from '@trpc/server';
import type { Audience } from '../../../../shared/caller.js';
import type { AppSummary, Catalog } from '../../../../shared/catalog.js';
import type { ExecuteInput, GatewaySettings } from '../../../../shared/internal-api.js';
import type { TokenIdentity } from '../../../../shared/oauth/token-identity.js';
import { FROM_MCP } from '../../data/origin.js';
import { storeAuditEvents } from '../../features/audit/store.js';
import { resolveCallers } from '../../features/identity/resolve-callers.js';
import { announceResources } from '../../features/identity/resources.js';
import { signingKeys } from '../../features/identity/signing-keys.js';
import { buildCatalog } from '../catalog.js';
import { storeGatewaySettings } from '../console/gateway-settings.js';
import type { ApiCore } from '../context.js';
import { explainHiddenTool } from '../hidden-tools.js';
import { executeGroup } from './execute-group.js';

const { router, procedure } = initTRPC.context<{ core: ApiCore }>().create({ isDev: false });

/** Only a gateway with the service secret gets here, and it builds these inputs. Each operation checks its own arguments. */
function fromGateway<Input>(): (input: unknown) => Input {
  return (input) => input as Input;
}

/** What gateways may ask of a core. It is the same for every app. */
export const internalRouter = router({
  summary: procedure.query(({ ctx: { core } }): AppSummary => {
    const { name, version, description, revision, roles, hasAuth, claimPaths } = core.app;
    return { name, version, description, revision, roles, hasAuth, claimPaths };
  }),

  catalog: procedure.input(fromGateway<Audience>()).query(({ ctx: { core }, input }): Catalog => ({
    ...buildCatalog(core.app, input, FROM_MCP),
    queryEnabled: core.config.MCP_QUERY_ENABLED,
  })),

  explainHiddenTool: procedure
    .input(fromGateway<{ audience: Audience; name: string }>())
    .query(({ ctx: { core }, input }) => explainHiddenTool(core.app, input.audience, input.name)),

  execute: procedure
    .input(fromGateway<ExecuteInput>())
    .subscription(({ ctx: { core }, input }) => executeGroup(core, input)),

  /** Takes a JSON array of events, as the Redis stream holds it. */
  storeAuditEvents: procedure
    .input(fromGateway<string>())
    .mutation(({ ctx: { core }, input }) => storeAuditEvents(core.database, input)),

  announceResources: procedure
    .input(fromGateway<string[]>())
    .mutation(({ ctx: { core }, input }) => announceResources(core, input)),

  announceGateway: procedure
    .input(fromGateway<GatewaySettings>())
    .mutation(({ ctx: { core }, input }) => storeGatewaySettings(core.database, input)),

  signingKeys: procedure.query(({ ctx: { core } }) => signingKeys(core)),

  resolveCallers: procedure
    .input(fromGateway<TokenIdentity[]>())
    .query(({ ctx: { core }, input }) => resolveCallers(core, input)),
});

export type InternalRouter = typeof internalRouter;
