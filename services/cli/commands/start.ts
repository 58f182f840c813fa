import { runService } from '../run-service.js';
import { startStandalone } from '../standalone.js';

export function run(appPath: string): Promise<void> {
  return runService('core', () => startStandalone(appPath, { environmentFor: () => process.env }));
}
