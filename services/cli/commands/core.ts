import { log } from '../../../shared/log.js';
import { startCore } from '../../core/start.js';
import { runService } from '../run-service.js';

export function run(appPath: string): Promise<void> {
  return runService('core', async () => {
    const service = await startCore(appPath, process.env);
    if (!service.core.config.REDIS_URL) {
      log.warn('REDIS_URL is not set, so this core stores none of the audit events that gateways queue in Redis');
    }
    return service;
  });
}
