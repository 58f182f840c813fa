import { z } from 'zod';
import { commonSettings, readEnvironment, type Environment } from '../../shared/environment.js';
import { apiSettings } from './api/settings.js';
import { auditSettings } from './audit/settings.js';
import { databaseSettings } from './database/settings.js';

const coreSettings = z.object({
  ...commonSettings,
  ...apiSettings,
  ...databaseSettings,
  ...auditSettings,
});

export type CoreConfig = z.output<typeof coreSettings>;

export function readCoreConfig(environment: Environment): CoreConfig {
  return readEnvironment(coreSettings, environment);
}
