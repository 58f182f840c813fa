import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { freePort } from '../../servers/free-port.js';
import { ServerProcess } from '../../servers/server-process.js';
import type { Call, Workload } from '../data/workload.js';
import { POOL_SIZE, type Deployment } from './deployment.js';
import type { Lab } from './lab.js';

export interface Toolbox {
  readonly deployment: Deployment;
  readonly process: ServerProcess;
  readonly url: URL;
}

export const TOOLBOX_VERSION = '1.12.0';

/** The Go binary itself, since the package's launcher would add a Node process. */
function installedBinary(): string {
  const prefix = join(homedir(), '.cache', 'postern-bench', `toolbox-${TOOLBOX_VERSION}`);
  const binary = join(
    prefix,
    'node_modules',
    '@toolbox-sdk',
    `server-${process.platform}-${process.arch}`,
    'bin',
    'toolbox',
  );
  if (existsSync(binary)) return binary;
  console.error(`Installing MCP Toolbox in ${prefix}`);
  const flags = ['--prefix', prefix, '--ignore-scripts', '--no-audit', '--no-fund'];
  execFileSync('npm', ['install', ...flags, `@toolbox-sdk/server@${TOOLBOX_VERSION}`], { stdio: ['ignore', 2, 2] });
  if (existsSync(binary)) return binary;
  throw new Error(`MCP Toolbox ${TOOLBOX_VERSION} has no build for ${process.platform} on ${process.arch}.`);
}

export function toolboxArguments({ values }: Call): Record<string, unknown> {
  return Object.fromEntries(values.map((value, index) => [`p${index + 1}`, value]));
}

function configuration({ databaseUrl }: Deployment, workloads: readonly Workload[]): string {
  const source = {
    kind: 'source',
    name: 'database',
    type: 'postgres',
    host: databaseUrl.hostname,
    port: databaseUrl.port,
    database: databaseUrl.pathname.slice(1),
    user: databaseUrl.username,
    password: 'unused',
    queryParams: { pool_max_conns: String(POOL_SIZE) },
  };
  const tools = workloads.map(({ tool, sql, call }) => ({
    kind: 'tool',
    name: tool,
    type: 'postgres-sql',
    source: source.name,
    description: tool,
    statement: sql,
    parameters: Object.entries(toolboxArguments(call(0, 0))).map(([name, value]) => ({
      name,
      type: typeof value === 'number' ? 'integer' : 'string',
      description: name,
    })),
  }));
  return [source, ...tools].map((entry) => stringify(entry)).join('---\n');
}

/** Serves each workload's SQL as a tool, on the deployment's own tables. */
export async function startToolbox(lab: Lab, deployment: Deployment, workloads: readonly Workload[]): Promise<Toolbox> {
  const config = join(lab.folder, 'toolbox.yaml');
  writeFileSync(config, configuration(deployment, workloads));
  const url = new URL(`http://127.0.0.1:${await freePort()}/mcp`);
  const server = new ServerProcess({
    command: installedBinary(),
    // At its default level it logs a line for each request.
    args: [
      '--config',
      config,
      '--port',
      url.port,
      '--log-level',
      'ERROR',
      '--disable-version-check',
      '--disable-reload',
    ],
    options: { cwd: lab.folder, env: {} },
    isReady: async () => (await fetch(url.origin)).text(),
  });
  lab.onClose(() => server.stop(), server);
  return { deployment, url, process: await server.start() };
}
