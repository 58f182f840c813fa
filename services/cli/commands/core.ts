import { startCore } from '../../core/start.js';
import { runService } from '../run-service.js';

export function run(appPath: string): Promise<void> {
  return runService('core', () => startCore(appPath, process.env));
}
