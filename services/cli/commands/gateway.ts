import { startGateway } from '../../gateway/start.js';
import { runService } from '../run-service.js';

export function run(options: { standalone?: boolean }): Promise<void> {
  return runService('gateway', () => startGateway(process.env, options));
}
