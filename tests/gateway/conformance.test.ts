import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { node24 } from '../../scripts/servers/node24.js';
import { bearer, freshFolder, mcpToken, startStack, type Stack } from '../support/index.js';
import { LEGACY, MODERN, SHOP } from './shop.js';

const SUITE = resolve('node_modules/.bin/conformance');

/** These need the suite's own fixture tools, prompts or resources. The suite fails if one of them passes. */
const INAPPLICABLE = [
  'server-stateless:sep-2575-server-rejects-undeclared-capability',
  'server-stateless:sep-2575-missing-capability-http-400',
  'server-stateless:sep-2575-http-server-no-independent-requests-on-stream',
  'server-stateless:sep-2575-server-no-log-without-loglevel',
  'caching:sep-2549-prompts-list-caching-hints',
  'caching:sep-2549-resources-list-caching-hints',
  'caching:sep-2549-resources-templates-list-caching-hints',
];

let stack: Stack;
let node: string;

/** The suite cannot send a token, so this adds one and changes nothing else. */
const proxy = createServer((request, response) => {
  const headers = { ...request.headers, ...bearer(mcpToken('member')) };
  request.pipe(
    forward(stack.mcpUrl, { method: request.method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    ),
  );
});

beforeAll(async () => {
  node = node24();
  stack = await startStack({ app: SHOP });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
});
afterAll(async () => {
  proxy.close();
  await stack?.stop();
});

test.each([
  [MODERN, 'server-stateless'],
  [MODERN, 'tools-list'],
  [MODERN, 'http-header-validation'],
  [MODERN, 'dns-rebinding-protection'],
  [MODERN, 'caching'],
  [LEGACY, 'server-initialize'],
  [LEGACY, 'ping'],
  [LEGACY, 'tools-list'],
  [LEGACY, 'dns-rebinding-protection'],
])('the conformance suite passes %s %s', async (version, scenario) => {
  const cwd = freshFolder();
  writeFileSync(join(cwd, 'baseline.yml'), stringify({ server: INAPPLICABLE }));
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
  const args = [
    'server',
    '--url',
    url,
    '--scenario',
    scenario,
    '--spec-version',
    version,
    '--expected-failures',
    'baseline.yml',
  ];
  const { failed, output } = await new Promise<{ failed: boolean; output: string }>((done) =>
    execFile(node, [SUITE, ...args], { cwd, timeout: 100_000 }, (error, stdout, stderr) =>
      done({ failed: error !== null, output: stdout + stderr }),
    ),
  );
  expect(failed, output).toBe(false);
  expect(output).toMatch(/Passed: [1-9]/);
});
