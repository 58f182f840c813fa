import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { buildImageFolder } from './image-folder.js';
import { freePort } from './servers/free-port.js';
import { posternProcess } from './servers/postern.js';

const checkout = fileURLToPath(new URL('..', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'postern-install-'));

function run(cwd: string, command: string, ...args: string[]): string {
  return execFileSync(command, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
}

function tarball(): string {
  const printed = run(checkout, 'npm', 'pack', '--silent', '--pack-destination', scratch);
  return join(scratch, printed.trim().split('\n').at(-1)!);
}

/** A repository of the files as they are now, committed or not. */
function gitUrl(): string {
  const repository = join(scratch, 'postern.git');
  run(scratch, 'git', 'init', '--quiet', '--bare', repository);
  const author = ['-c', 'user.name=check', '-c', 'user.email=check@example.com', '-c', 'commit.gpgsign=false'];
  const snapshot = [...author, `--git-dir=${repository}`, '--work-tree=.'];
  run(checkout, 'git', ...snapshot, 'add', '--all');
  run(checkout, 'git', ...snapshot, 'commit', '--quiet', '--no-verify', '--message=Snapshot');
  return `git+${pathToFileURL(repository).href}`;
}

/** Installs into an empty project, and gives the command's path. */
function install(cwd: string, source: string): string {
  writeFileSync(join(cwd, 'package.json'), '{"private":true}');
  run(cwd, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error', source);
  return join(cwd, 'node_modules/.bin/postern');
}

/** The example's first line leads editors to the schema, which must be what the command prints. */
function checkSchema(name: string, program: string): void {
  const example = join(dirname(realpathSync(program)), '../../../examples/helpdesk');
  const [, path = ''] = /\$schema=(.+)/.exec(readFileSync(join(example, 'app.yaml'), 'utf8')) ?? [];
  if (readFileSync(join(example, path), 'utf8') !== run(example, program, 'schema')) {
    throw new Error(`Installed from ${name}, ${path} is not what postern schema prints`);
  }
  console.log(`ok     Installed from ${name}, the example finds the schema`);
}

async function checkPage(name: string, coreUrl: string, path: string): Promise<void> {
  const page = await (await fetch(coreUrl + path)).text();
  const script = new RegExp(`src="(${path}/assets/[^"]+\\.js)"`).exec(page)?.[1];
  if (!script || !(await fetch(coreUrl + script, { method: 'HEAD' })).ok) {
    throw new Error(`Installed from ${name}, ${path} has no script that loads: ${page}`);
  }
  console.log(`ok     Installed from ${name}, postern dev serves ${path}`);
}

/** Starts `postern dev` from the copy that `obtain` puts into an empty folder, and lists the example's tickets. */
async function check(name: string, obtain: (folder: string) => string): Promise<void> {
  const cwd = mkdtempSync(join(scratch, 'copy-'));
  const program = obtain(cwd);
  checkSchema(name, program);
  const env = { CORE_PORT: String(await freePort()), GATEWAY_PORT: String(await freePort()) };
  const url = `http://127.0.0.1:${env.GATEWAY_PORT}`;
  const dev = await posternProcess({ program, args: ['dev'], env, url, cwd }).start();
  try {
    const token = readFileSync(join(cwd, '.postern/helpdesk/secrets/MCP_TOKEN_MEMBER'), 'utf8').trim();
    const client = new Client({ name: 'install-check', version: '1.0.0' });
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }));
    const reply = await client.callTool({ name: 'helpdesk_tickets_list', arguments: {} });
    await client.close();
    const tickets = (reply.structuredContent as { records?: unknown[] } | undefined)?.records?.length;
    if (!tickets) throw new Error(`Installed from ${name}, the call gave ${JSON.stringify(reply)}`);
    console.log(`ok     Installed from ${name}, postern dev lists ${tickets} tickets`);
    for (const path of ['/console', '/approvals']) await checkPage(name, `http://127.0.0.1:${env.CORE_PORT}`, path);
  } finally {
    await dev.stop();
  }
}

try {
  await check('a tarball', (folder) => install(folder, tarball()));
  await check('a git URL', (folder) => install(folder, gitUrl()));
  await check("the Dockerfile's steps", (folder) => join(buildImageFolder(checkout, folder), 'bin/postern'));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
