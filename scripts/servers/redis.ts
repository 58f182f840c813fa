import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { programFolder } from './binaries.js';
import { freePort } from './free-port.js';
import { ServerProcess } from './server-process.js';
import { throwaway, type ThrowawayServer } from './throwaway.js';

export interface RedisOptions {
  /** Turns the append-only file on, with this `appendfsync`. Without it nothing is kept across a restart. */
  readonly aof?: 'always' | 'everysec';
  /** Runs a Sentinel with this file, which it rewrites. */
  readonly sentinelConfig?: string;
  /** Further lines of redis.conf. */
  readonly settings?: Readonly<Record<string, string | number>>;
}

const REDIS = { programs: ['redis-server'], debian: 'redis-server', conda: 'redis-server', homebrew: 'redis' };

/** Runs one command on a connection of its own. */
export async function commandOnce(url: string, command: string, ...args: (string | number)[]): Promise<unknown> {
  const redis = new Redis(url, { retryStrategy: () => null }).on('error', () => undefined);
  try {
    return await redis.call(command, ...args);
  } finally {
    redis.disconnect();
  }
}

/** An empty server on a free loopback port. */
export async function startRedis({ aof, sentinelConfig, settings }: RedisOptions = {}): Promise<ThrowawayServer> {
  const command = join(programFolder(REDIS), 'redis-server');
  const folder = mkdtempSync(join(tmpdir(), 'postern-redis-'));
  const port = await freePort();
  const url = `redis://127.0.0.1:${port}`;
  const all = { port, bind: '127.0.0.1', dir: folder, save: '', ...(aof && { appendonly: 'yes', appendfsync: aof }) };
  const server = await new ServerProcess({
    command,
    args: [
      ...(sentinelConfig ? [sentinelConfig, '--sentinel'] : []),
      ...Object.entries({ ...all, ...settings }).flatMap(([name, value]) => [`--${name}`, String(value)]),
    ],
    isReady: () => commandOnce(url, 'ping'),
  }).start();
  return throwaway(server, folder, url);
}
