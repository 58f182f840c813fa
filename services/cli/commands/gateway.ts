import { startGateway } from '../../gateway/start.js';
import { runService } from '../run-service.js';

export function run(): Promise<void> {
  return runService('gateway', () => startGateway(process.env));
}
