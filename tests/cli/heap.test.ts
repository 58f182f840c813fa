import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../scripts/servers/free-port.js';
import { readMetric } from '../../scripts/servers/metrics.js';
import { node24 } from '../../scripts/servers/node24.js';
import { posternProcess } from '../../scripts/servers/postern.js';
import { table } from '../shared/tools/catalogs.js';
import { appFile, freshDatabase, freshFolder, freshRedis, TEST_SECRETS } from '../support/index.js';

const MB = 1024 * 1024;
const NODE_24 = node24(24);
const built = (path) => JSON.stringify(new URL(`../../dist/services/${path}`, import.meta.url));

/** Keeps enough alive for V8 to want its largest young generation, and prints the largest semi-space in MB. */
const BUSY_PROGRAM = `
  import { getHeapSpaceStatistics } from 'node:v8';
  import { limitHeap } from ${built('cli/heap.js')};
  limitHeap();
  const kept = [];
  let largest = 0;
  for (let turn = 0; turn < 1500; turn++) {
    for (let index = 0; index < 10000; index++) kept[(turn % 3) * 10000 + index] = { pair: [turn, index] };
    await new Promise(setImmediate);
    const space = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    largest = Math.max(largest, space.space_used_size + space.space_available_size);
  }
  console.log(Math.round(largest / ${MB}));`;

test.each([
  ['this Node', 16, process.execPath, ''],
  ['Node 24', 16, NODE_24, ''],
  ['Node 24 with a size from the operator', 32, NODE_24, '--max-semi-space-size=32'],
])('on %s, a busy semi-space grows to %i MB and no further', async (_name, megabytes, node, NODE_OPTIONS) => {
  // Pretenuring would put the kept objects straight into the old generation.
  const args = ['--no-allocation-site-pretenuring', '--input-type=module', '--eval', BUSY_PROGRAM];
  const printed = await promisify(execFile)(node, args, { env: { NODE_OPTIONS } });
  expect(printed).toEqual({ stdout: `${megabytes}\n`, stderr: '' });
});

/** Parses for long enough that V8 would optimise the grammar, and prints the peak resident size in MB. */
const PARSING_PROGRAM = `
  import { setTimeout } from 'node:timers/promises';
  import { parseSelect } from ${built('core/model/expressions/parse.js')};
  import { grammarWith } from ${built('core/model/expressions/known-syntax.js')};
  for (let id = 0; id < 10000; id++)
    parseSelect('select name, sum(total) from orders group by 1 having count(*) > ' + id, { grammar: grammarWith({}) });
  await setTimeout(2000);
  console.log(Math.round(process.resourceUsage().maxRSS / 1024));`;

test('on Node 24, a busy SQL parser stays small', async () => {
  const { stdout, stderr } = await promisify(execFile)(NODE_24, ['--input-type=module', '--eval', PARSING_PROGRAM]);
  expect(stderr).toBe('');
  expect(Number(stdout)).toBeLessThan(200);
});

test('a plain core and gateway on Node 24 start within that limit, and stop cleanly on a signal', async () => {
  const [CORE_PORT, GATEWAY_PORT] = [String(await freePort()), String(await freePort())];
  const env = {
    ...TEST_SECRETS,
    CORE_PORT,
    GATEWAY_PORT,
    CORE_URL: `http://127.0.0.1:${CORE_PORT}`,
    DATABASE_URL: await freshDatabase(),
    REDIS_URL: await freshRedis(),
    MCP_ENABLED: 'true',
    MCP_TOKEN_MEMBER: 'm'.repeat(32),
  };
  const commands = [
    { args: ['core', appFile({ name: 'depot', tables: [table('crates')] })], url: env.CORE_URL },
    { args: ['gateway'], url: `http://127.0.0.1:${GATEWAY_PORT}` },
  ];
  const services = commands.map((command) => posternProcess({ ...command, env, cwd: freshFolder(), node: [NODE_24] }));
  onTestFinished(async () => void (await Promise.all(services.map((service) => service.kill()))));
  await Promise.all(services.map((service) => service.start()));
  for (const { url } of commands) {
    const bothSemiSpaces = await readMetric(url, 'nodejs_heap_space_size_total_bytes{space="new"}');
    expect(bothSemiSpaces).toBeGreaterThan(0);
    expect(bothSemiSpaces).toBeLessThanOrEqual(32 * MB);
  }
  for (const service of services.toReversed()) expect(await service.stop()).toBe(0);
});
