import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { findChromium } from '../../scripts/servers/chromium.js';
import { startPostgres } from '../../scripts/servers/postgres.js';
import { startRedis } from '../../scripts/servers/redis.js';

declare module 'vitest' {
  interface ProvidedContext {
    postgresUrl: string;
    redisUrl: string;
    scratchFolder: string;
  }
}

export default async function startServers(project: TestProject) {
  try {
    // An install can outlast a test's time limit, and two cannot run at once.
    findChromium();
  } catch {
    // The tests that need a browser fail with this error, and the rest can run.
  }
  const postgres = await startPostgres();
  const redis = await startRedis({ settings: { databases: 2048 } });
  const scratchFolder = mkdtempSync(join(tmpdir(), 'postern-tests-'));
  project.provide('postgresUrl', postgres.url);
  project.provide('redisUrl', redis.url);
  project.provide('scratchFolder', scratchFolder);
  return async () => {
    await Promise.all([postgres.remove(), redis.remove()]);
    rmSync(scratchFolder, { recursive: true, force: true });
  };
}
