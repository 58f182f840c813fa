import { loadApp } from '../../core/app/load-app.js';
import { generateClientTypes } from '../../core/client-types/generate.js';

export async function run(appPath: string): Promise<void> {
  process.stdout.write(generateClientTypes(await loadApp(appPath)));
}
