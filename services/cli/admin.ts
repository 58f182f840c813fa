import { createTRPCClient, localLink } from '@trpc/client';
import { adminApi, type AdminApi } from '../core/api/admin/router.js';
import type { ApiCore } from '../core/api/context.js';
import { logIfUnexpected } from '../core/api/procedures/errors.js';
import { loadApp } from '../core/load-app.js';
import { readCoreConfig } from '../core/config.js';
import { openCore } from '../core/open-core.js';
import type { WiredApp } from '../core/wiring.js';
import { DataFolder, newSecret } from './data-folder.js';
import { findDatabase, rethrowPlainly } from './database.js';
import type { ControlClient } from './embedded/control-client.js';
import { operatorContext } from './embedded/control.js';
import { withDefaults } from './with-defaults.js';

export type AdminClient = ControlClient['admin'];

function localAdmin(core: ApiCore): AdminClient {
  return createTRPCClient<AdminApi>({
    links: [
      localLink({
        router: adminApi,
        createContext: async () => operatorContext(core),
        onError: ({ error, path }) => logIfUnexpected(error, path),
      }),
    ],
  }).admin;
}

/** Calls `work` with a client of the `admin` router. It runs here, unless another process has the embedded database open. */
export async function withAdmin<Result>(
  appPath: string,
  work: (admin: AdminClient) => Promise<Result>,
): Promise<Result> {
  return withAdminOf(await loadApp(appPath), work, openCore);
}

export async function withAdminOf<Result>(
  app: WiredApp,
  work: (admin: AdminClient) => Promise<Result>,
  open: typeof openCore,
): Promise<Result> {
  const folder = new DataFolder(app.name, process.env);
  const found = await findDatabase(folder, process.env);
  if ('owner' in found) return work(found.owner.admin).catch(rethrowPlainly);
  const embedded = found.lock !== undefined;
  let core: ApiCore | undefined;
  try {
    const environment = withDefaults(found.environment, {
      CORE_SERVICE_SECRET: newSecret,
      AUTH_SECRET: () => (embedded ? folder.secret('AUTH_SECRET') : folder.findSecret('AUTH_SECRET')),
    });
    core = await open(app, readCoreConfig(environment), { embedded, restart: found.restart });
    return await work(localAdmin(core)).catch(rethrowPlainly);
  } finally {
    await core?.database.close();
    await found.close();
  }
}
