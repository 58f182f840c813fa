import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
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

/** Installs into an empty project, starts `postern dev` there and lists the example's tickets. */
async function check(name: string, source: string): Promise<void> {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'package.json'), '{"private":true}');
  run(cwd, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error', source);

  const env = { CORE_PORT: String(await freePort()), GATEWAY_PORT: String(await freePort()) };
  const url = `http://127.0.0.1:${env.GATEWAY_PORT}`;
  const program = join(cwd, 'node_modules/.bin/postern');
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
  } finally {
    await dev.stop();
  }
}

try {
  await check('tarball', tarball());
  await check('git', gitUrl());
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
