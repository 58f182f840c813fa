import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { createTRPCClient, httpBatchLink, httpBatchStreamLink } from '@trpc/client';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { peakResidentMb } from '../../scripts/servers/memory.js';
import { readMetric } from '../../scripts/servers/metrics.js';
import { POSTERN_CLI } from '../../scripts/servers/postern.js';
import { postWithoutReading, type RawRequest } from '../../scripts/servers/slow-reader.js';
import { text } from '../support/fields.js';
import { apiToken, bearer, eventually, mcpToken, startStack, type Stack } from '../support/index.js';
import { rpc, toolCall } from './shop.js';

const MB = 1024 * 1024;
const [SMALL, OF_3_MB, OF_5_MB, OF_10_MB, OF_20_MB] = ['1', '2', '3', '4', '5'];
const fields = [text('title'), { name: 'body', type: 'long-text' }];
const wideFields = Array.from({ length: 30 }, (_, n) => text(`field_${n}`, { description: 'Words. '.repeat(25) }));
const APP = {
  name: 'shop',
  tables: [
    { name: 'files', aiAccess: true, fields },
    ...Array.from({ length: 30 }, (_, n) => ({ name: `wide_${n}`, aiAccess: true, fields: wideFields })),
  ],
};

async function start(env: Record<string, string>) {
  const started = await startStack({
    app: APP,
    env: { MCP_TOOL_MODE: 'full', MCP_MAX_RESULT_BYTES: String(4 * MB), ...env },
  });
  await started.sql(
    `insert into files (title, body) select 'file', repeat('x', mb * ${MB}) from unnest('{0,3,5,10,20}'::int[]) mb`,
  );
  return started;
}

let stack: Stack;
const times = <Item>(length: number, make: (n: number) => Item) => Array.from({ length }, (_, n) => make(n));
const read = (id: string, n = 1) => toolCall('shop_files_read', { id }, n);
const overMcp = (body: unknown) => ({ url: stack.mcpUrl, token: mcpToken('member'), body });
const overTrpc = (path: string, body: unknown) => ({
  url: `${stack.coreUrl}/trpc/${path}`,
  token: apiToken('member'),
  body,
});
const heldBytes = (url: string) => readMetric(url, 'postern_reply_bytes');
const inFlight = () => readMetric(stack.gatewayUrl, 'postern_mcp_in_flight');
const batching = (link: typeof httpBatchLink): any =>
  createTRPCClient({ links: [link({ url: `${stack.coreUrl}/trpc`, headers: bearer(apiToken('member')) })] });

function neverRead(request: RawRequest, connections: number, pipelined = 1) {
  const sockets = times(connections, () => postWithoutReading(request, pipelined));
  onTestFinished(() => sockets.forEach((socket) => socket.destroy()));
  return () => sockets.forEach((socket) => socket.destroy());
}

/** Another caller reads a small row of the same table all the while, through both services. */
async function withBystander<Result>(act: () => Promise<Result>) {
  let done = false;
  const acting = act().finally(() => (done = true));
  do {
    expect(await stack.call('admin', 'shop_files_read', { id: SMALL })).toMatchObject({ record: { id: SMALL } });
    expect(await stack.trpc('admin').tables.files.read.query({ id: SMALL })).toMatchObject({ record: { id: SMALL } });
  } while (!done);
  return acting;
}

async function expectNothingHeld() {
  await eventually(async () =>
    expect([await heldBytes(stack.coreUrl), await heldBytes(stack.gatewayUrl), await inFlight()]).toEqual([0, 0, 0]),
  );
}

async function expectWithin512Mb() {
  expect(await peakResidentMb(stack.core.pid!, stack.coreUrl)).toBeLessThan(512);
  expect(await peakResidentMb(stack.gateways[0]!.pid!, stack.gatewayUrl)).toBeLessThan(512);
}

describe('the budget for replies', () => {
  beforeAll(async () => void (stack = await start({ SEND_TIMEOUT_MS: '600000' })));
  afterAll(() => stack?.stop());
  afterEach(expectWithin512Mb);

  test('of 50 large reads in one MCP request, a few are answered and the rest are told to try again', async () => {
    const calls = times(50, (n) => read(OF_10_MB, n));
    const { body } = await withBystander(() => stack.post('member', calls));
    const errors = body.filter(({ result }: any) => result.isError);
    expect(50 - errors.length).toBeGreaterThan(0);
    expect(50 - errors.length).toBeLessThanOrEqual(5);
    for (const { result } of errors) expect(JSON.parse(result.content[0].text).error.code).toBe('unavailable');
    await expectNothingHeld();
  });

  test.each([
    ['batched', httpBatchLink],
    ['streamed', httpBatchStreamLink],
  ])('so it is with 50 %s tRPC reads', async (_kind, link) => {
    const api = batching(link as typeof httpBatchLink);
    const all = await withBystander(() =>
      Promise.allSettled(times(50, () => api.tables.files.read.query({ id: OF_10_MB }))),
    );
    const endings = all.map((one: any) => one.value?.record.body.length ?? one.reason.data.postern.code);
    expect(endings.toSorted()).toEqual([10 * MB, 10 * MB, ...Array(48).fill('unavailable')]);
    await expectNothingHeld();
  });

  test('a record larger than the whole share of a caller can be read, time after time', async () => {
    for (let count = 0; count < 3; count++) {
      const { record } = await stack.trpc('member').tables.files.read.query({ id: OF_20_MB });
      expect(record.body.length).toBe(20 * MB);
    }
  });

  test('a batch of updates to a large row commits, and its later results are ids', async () => {
    const calls = times(8, (n) => ({
      table: 'files',
      operation: 'update',
      arguments: { id: OF_5_MB, data: { title: `batched ${n}` } },
    }));
    const { results } = await withBystander<any>(() => stack.trpc('member').batch.mutate({ calls }));
    expect(results.slice(0, 2).map(({ record }: any) => record.body.length)).toEqual([5 * MB, 5 * MB]);
    expect(results.slice(2)).toEqual(Array(6).fill({ record: { id: OF_5_MB, _truncated: ['*'] } }));
    expect(await stack.sql('select title from files where id = $1', [OF_5_MB])).toEqual([{ title: 'batched 7' }]);
  });

  test.each([
    {
      service: 'gateway',
      url: () => stack.gatewayUrl,
      request: () => overMcp(read(OF_5_MB)),
      call: (verb: string, args: object) => stack.call('member', `shop_files_${verb}`, args),
    },
    {
      service: 'core',
      url: () => stack.coreUrl,
      request: () => overTrpc('tables.files.read', { id: OF_5_MB }),
      call: (verb: string, args: object) =>
        stack
          .trpc('member')
          .tables.files[verb][verb === 'read' ? 'query' : 'mutate'](args)
          .catch((error: any) => ({ error: error.data.postern })),
    },
  ])(
    'replies that nobody reads count in the $service until their clients go',
    async ({ service, url, request, call }) => {
      const leave = neverRead(request(), 43);
      await withBystander(() =>
        eventually(async () => {
          expect(await heldBytes(url())).toBeGreaterThanOrEqual(16 * MB);
          expect(await readMetric(stack.coreUrl, 'postern_database_pool_waiting')).toBe(0);
        }),
      );
      // The bystander would seldom leave the pool idle.
      await eventually(async () => expect(await readMetric(stack.coreUrl, 'postern_database_pool_in_use')).toBe(0));
      expect(await heldBytes(url())).toBeLessThan(21 * MB);
      if (service === 'gateway') expect(await inFlight()).toBeGreaterThanOrEqual(4);

      expect((await call('read', { id: SMALL })).record.id).toBe(SMALL);
      expect((await call('read', { id: OF_3_MB })).error).toEqual({
        code: 'unavailable',
        message: expect.stringContaining('Too many large results'),
      });
      expect(await call('update', { id: OF_3_MB, data: { title: service } })).toEqual({
        record: { id: OF_3_MB, _truncated: ['*'] },
        note: expect.stringContaining('The call is done'),
      });
      expect(await stack.sql('select title from files where id = $1', [OF_3_MB])).toEqual([{ title: service }]);
      const { record } = await stack.call('admin', 'shop_files_read', { id: OF_3_MB });
      expect(record.body.length).toBe(3 * MB);

      leave();
      await expectNothingHeld();
      expect((await call('read', { id: OF_3_MB })).record.body.length).toBe(3 * MB);
    },
  );

  test('pipelined replies that never got their turn are released too', async () => {
    const leave = [
      neverRead(overMcp(read(OF_3_MB)), 1, 8),
      neverRead(overTrpc('tables.files.read', { id: OF_3_MB }), 1, 4),
    ];
    await eventually(
      async () => (await heldBytes(stack.gatewayUrl)) > 6 * MB && (await heldBytes(stack.coreUrl)) > 6 * MB,
    );
    for (const each of leave) each();
    await expectNothingHeld();
  });

  test('copies of a large tool list count, and the shared one is never refused', async () => {
    const lists = times(50, (n) => rpc('tools/list', undefined, n));
    const unusual = lists.map((list) => ({ ...list, params: { cursor: '' } }));
    const { body } = await stack.post('member', unusual);
    const listed = body.filter(({ result }: any) => result);
    expect(listed.length).toBe(Math.ceil((16 * MB) / Buffer.byteLength(JSON.stringify(listed[0].result.tools))));
    expect(body.at(-1).error.code).toBe(503);
    expect((await stack.post('member', lists)).body.filter(({ result }: any) => result)).toHaveLength(50);
  });

  test('on stdio, results count until the client has read them', async () => {
    const env = { ...stack.env, MCP_TRANSPORT: 'stdio', MCP_STDIO_ROLE: 'member', PATH: process.env.PATH };
    const child = spawn(process.execPath, [POSTERN_CLI, 'gateway'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    onTestFinished(() => void child.kill('SIGKILL'));
    child.stdin.write(times(10, (n) => `${JSON.stringify(read(OF_3_MB, n))}\n`).join(''));
    await eventually(
      async () => (await stack.sql(`select from system.ai_tool_calls where transport = 'stdio'`)).length === 10,
    );
    child.stdin.end();
    const results = [];
    for await (const line of createInterface(child.stdout)) results.push(JSON.parse(line).result);
    expect(results.map(({ isError }) => isError ?? false).sort()).toEqual([
      ...Array(6).fill(false),
      ...Array(4).fill(true),
    ]);
  });
});

describe('the deadline for sending', () => {
  beforeAll(async () => void (stack = await start({ SEND_TIMEOUT_MS: '1500' })));
  afterAll(() => stack?.stop());

  test.each([
    ['a result from the gateway', () => overMcp(read(OF_5_MB)), 1],
    ['tool lists', () => overMcp(rpc('tools/list')), 40],
    ['a result from the core', () => overTrpc('tables.files.read', { id: OF_10_MB }), 1],
    ['a tRPC batch', () => overTrpc('tables.files.read?batch=1', { 0: { id: OF_10_MB } }), 1],
  ])('closes a connection that does not read %s', async (_what, request, pipelined) => {
    const timeouts = () => readMetric(new URL(request().url).origin, 'postern_send_timeouts_total');
    const before = await timeouts();
    neverRead(request(), 1, pipelined);
    await eventually(async () => (await timeouts()) === before + 1);
    await expectNothingHeld();
  });
});
