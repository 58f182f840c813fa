import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Redis } from 'ioredis';
import pg from 'pg';
import { stringify } from 'yaml';
import { auditStreamKey } from '../../../shared/audit-event.js';
import type { Environment } from '../../../shared/environment.js';
import { freePort } from '../../servers/free-port.js';
import { POSTERN_CLI, posternProcess } from '../../servers/postern.js';
import { queryOnce } from '../../servers/postgres.js';
import type { ServerProcess } from '../../servers/server-process.js';
import type { ThrowawayServer } from '../../servers/throwaway.js';
import type { BenchApp } from '../data/app.js';
import type { Dataset } from '../data/rows.js';
import { seed } from '../data/seed.js';
import type { Processes } from '../load/usage.js';
import type { Options } from '../options.js';
import { progress } from '../progress.js';

export interface Stores {
  readonly postgres: ThrowawayServer;
  readonly redis: ThrowawayServer;
  readonly redisClient: Redis;
}

/** What a deployment needs of the lab that it runs in. */
interface DeploymentHost {
  readonly options: Options;
  readonly folder: string;
  stores(): Promise<Stores>;
  node(label: string): [string, ...string[]];
  onClose(close: () => unknown, server?: ServerProcess): void;
}

export interface Gateway {
  readonly deployment: Deployment;
  readonly process: ServerProcess;
  readonly url: URL;
  readonly callers: readonly { readonly user: string; readonly token: string }[];
}

/** One app with its own database and core. */
export interface Deployment {
  readonly name: string;
  readonly appPath: string;
  readonly coreUrl: string;
  readonly core: ServerProcess;
  readonly databaseUrl: URL;
  /** What any of its gateways needs. */
  readonly gatewayEnv: Environment;
  readonly pool: pg.Pool;
  readonly processes: Processes;
  /** By default, for the member's static token. */
  startGateway(label?: string, env?: Environment): Promise<Gateway>;
  /** Seeds the dataset when first asked. */
  seeded(data: Dataset): Promise<Dataset>;
  /** Resolves once every queued audit event is in PostgreSQL. */
  drained(): Promise<void>;
  /** Counts the audit trail and empties it. */
  takeAuditCounts(): Promise<{ calls: number; changes: number }>;
}

// Making dates would slow the hand-written SQL that Postern is held to.
pg.types.setTypeParser(pg.types.builtins.TIMESTAMPTZ, String);

export const POOL_SIZE = 10;
const secret = (): string => randomBytes(32).toString('hex');
export const MCP_TOKEN: string = secret();
export const API_TOKEN: string = secret();
const DRAIN_TIMEOUT_MS = 60_000;

export function runCli({ folder, options }: DeploymentHost, args: readonly string[]): Promise<{ stdout: string }> {
  return promisify(execFile)(options.node, [POSTERN_CLI, ...args], { cwd: folder, env: {}, maxBuffer: Infinity });
}

export function writeApp({ folder }: DeploymentHost, app: BenchApp): string {
  const path = join(folder, `${app.name}.yaml`);
  writeFileSync(path, stringify(app, { aliasDuplicateObjects: false }));
  return path;
}

/** `program` is the command of another build, to run in place of this one. */
export async function deploy(lab: DeploymentHost, app: BenchApp, program?: string): Promise<Deployment> {
  const { postgres, redis, redisClient } = await lab.stores();
  const { name } = app;
  await queryOnce(postgres.url, `create database ${name}`);
  const databaseUrl = new URL(name, postgres.url);
  const pool = new pg.Pool({ connectionString: databaseUrl.href, idleTimeoutMillis: 0 });
  // Its connections end with PostgreSQL, since a failed round may never give one back.
  pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));

  async function serve(label: string, args: string[], env: Environment, url: string): Promise<ServerProcess> {
    const server = posternProcess({ args, env, url, cwd: lab.folder, node: lab.node(`${name}-${label}`), program });
    lab.onClose(() => server.stop(), server);
    return server.start();
  }

  const appPath = writeApp(lab, app);
  const coreUrl = `http://127.0.0.1:${await freePort()}`;
  const common = { NODE_ENV: 'production', REDIS_URL: redis.url, CORE_SERVICE_SECRET: secret() };
  const coreEnv = {
    ...common,
    CORE_PORT: new URL(coreUrl).port,
    DATABASE_URL: databaseUrl.href,
    DATABASE_POOL_SIZE: String(POOL_SIZE),
    API_TOKEN_MEMBER: API_TOKEN,
  };
  const core = await serve('core', ['core', appPath], coreEnv, coreUrl);
  const seededTables = new Set<string>();

  const deployment: Deployment = {
    name,
    appPath,
    coreUrl,
    core,
    databaseUrl,
    pool,
    processes: { core, Redis: redis.process, PostgreSQL: postgres.process },
    gatewayEnv: {
      ...common,
      CORE_URL: coreUrl,
      MCP_ENABLED: 'true',
      MCP_TOKEN_MEMBER: MCP_TOKEN,
      MCP_RATE_LIMIT_PER_MINUTE: '100000000',
      MCP_RATE_LIMIT_PER_DAY: '1000000000',
    },
    async startGateway(label = 'gateway', overrides = {}) {
      const url = new URL(`http://127.0.0.1:${await freePort()}/mcp`);
      const env = { ...deployment.gatewayEnv, GATEWAY_PORT: url.port, ...overrides };
      const process = await serve(label, ['gateway'], env, url.origin);
      return { deployment, process, url, callers: [{ user: 'token:member', token: MCP_TOKEN }] };
    },
    async seeded(data) {
      if (seededTables.has(data.orders)) return data;
      seededTables.add(data.orders);
      progress(`Seeding ${data.orders}`);
      await seed(pool, data);
      // Otherwise the seeded pages would be written out during some round.
      await pool.query('checkpoint');
      return data;
    },
    async drained() {
      const deadline = Date.now() + DRAIN_TIMEOUT_MS;
      while ((await redisClient.xlen(auditStreamKey(name))) > 0) {
        if (Date.now() > deadline) throw new Error('The audit backlog did not drain.');
        await sleep(2);
      }
    },
    async takeAuditCounts() {
      const { rows } = await pool.query<{ calls: number; changes: number }>(
        `select (select coalesce(sum(coalesce(call_count, 1)), 0)::int from system.ai_tool_calls where outcome = 'success') as calls,
           (select count(*)::int from system.record_changes) as changes`,
      );
      const counts = rows[0]!;
      if (counts.calls + counts.changes > 0) {
        await pool.query(
          'truncate system.ai_tool_calls, system.record_changes, system.automation_runs, system.automation_run_steps',
        );
      }
      return counts;
    },
  };
  return deployment;
}
