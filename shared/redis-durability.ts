import type { Redis } from 'ioredis';
import { log } from './log.js';

const NEEDED = [
  { name: 'appendonly', value: 'yes', risk: 'a restart of Redis loses queued audit events' },
  { name: 'appendfsync', value: 'always', risk: 'a crash of Redis can lose the last queued audit events' },
  { name: 'maxmemory-policy', value: 'noeviction', risk: 'a full Redis discards audit events and rate counters' },
];

async function unsafeSettings(server: Redis): Promise<string[]> {
  const findings = await Promise.all(
    NEEDED.map(async ({ name, value, risk }) => {
      const [, found] = (await server.config('GET', name)) as string[];
      return found === value ? [] : [`${name} is ${found} and should be ${value}, or ${risk}`];
    }),
  );
  return findings.flat();
}

/** Warns when a server could lose an audit event that it has accepted. */
export async function warnOfRedisSettings(servers: readonly Redis[]): Promise<void> {
  try {
    const findings = new Set((await Promise.all(servers.map(unsafeSettings))).flat());
    if (findings.size > 0) log.warn(`Redis settings put the audit trail at risk: ${[...findings].join('; ')}`);
  } catch (error) {
    // Hosted services often turn CONFIG off.
    const needed = NEEDED.map(({ name, value }) => `${name} ${value}`).join(', ');
    log.warn({ err: error }, `Could not read Redis's settings. The audit trail needs: ${needed}`);
  }
}
