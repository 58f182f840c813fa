import { localUrl } from '../../shared/http/server.js';
import type { CoreConfig } from './config.js';
import { Database, type DatabaseOptions } from './database/database.js';
import { checkConnection } from './database/health.js';
import { Runner } from './database/runner.js';
import { fitToDatabase } from './load-app.js';
import { migrate } from './migrate.js';
import { partsOf, type WiredApp, type WiredCore } from './wiring.js';

/** A core on the database as it is, which need not fit the app. It serves nothing. End it with `database.close()`. */
export async function attachCore(app: WiredApp, config: CoreConfig, options: DatabaseOptions = {}): Promise<WiredCore> {
  if (!options.embedded) await checkConnection(config);
  const database = new Database(config, options);
  const baseUrl = config.BASE_URL?.replace(/\/+$/, '') ?? localUrl(config.CORE_HOST, config.CORE_PORT);
  return { config, database, runner: new Runner(database), baseUrl, app };
}

/** The same on a migrated database, so that it can run operations. */
export async function openCore(app: WiredApp, config: CoreConfig, options: DatabaseOptions = {}): Promise<WiredCore> {
  const core = await attachCore(app, config, options);
  const { database } = core;
  try {
    for (const check of partsOf('beforeMigration')) await check(database, app);
    const fitted = await fitToDatabase(database, app);
    await migrate(database, fitted, { exact: options.embedded });
    return { ...core, app: fitted };
  } catch (error) {
    await database.close();
    throw error;
  }
}
