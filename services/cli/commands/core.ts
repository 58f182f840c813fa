import { startCore } from '../../core/start.js';
import { runService } from '../run-service.js';

export function run(appPath: string): Promise<void> {
  return runService('core', () => {
    const starting = startCore(appPath, process.env);
    process.on('SIGHUP', async () => (await starting).reload());
    return starting;
  });
}
