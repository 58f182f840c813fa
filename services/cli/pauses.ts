import { existsSync } from 'node:fs';
import { SetupError } from '../../shared/errors.js';
import { hasPauseTable } from '../core/features/pause/store.js';
import { loadApp } from '../core/load-app.js';
import { attachCore } from '../core/open-core.js';
import { withAdminOf, type AdminClient } from './admin.js';
import { DataFolder } from './data-folder.js';

/** A pause must not wait for a migration, fail with one, or make one from a file that was never deployed. */
const openUnmigrated: typeof attachCore = async (app, config, options) => {
  const core = await attachCore(app, config, options);
  try {
    if (await hasPauseTable(core.database)) return core;
    throw new SetupError(
      'No core of this version has run on that database, so nothing was changed. Set DATABASE_URL as your cores have it.',
    );
  } catch (error) {
    await core.database.close();
    throw error;
  }
};

/** Says which database it was if that is the embedded one, since a forgotten `DATABASE_URL` must not look like a pause. */
export async function withPauses(
  appPath: string,
  work: (pauses: AdminClient['pauses']) => Promise<void>,
): Promise<void> {
  const app = await loadApp(appPath);
  const folder = process.env.DATABASE_URL?.trim() ? undefined : new DataFolder(app.name, process.env).path;
  if (folder && !existsSync(folder)) {
    throw new SetupError(
      `DATABASE_URL is not set, and there is no embedded database in ${folder}, so nothing was changed.`,
    );
  }
  await withAdminOf(app, ({ pauses }) => work(pauses), openUnmigrated);
  if (folder) console.log(`DATABASE_URL is not set, so this is about the embedded database in ${folder} alone.`);
}
