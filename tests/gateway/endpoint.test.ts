import { request } from 'undici';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bearer, eventually, mcpToken, postJson, startStack, type Stack } from '../support/index.js';
import { audited, countItems, inRevision, LEGACY, metric, MODERN, rpc, SHOP, toolCall } from './shop.js';

const PAGE = 'https://app.example.com';
let stack: Stack;

beforeAll(async () => {
  stack = await startStack({
    app: SHOP,
    env: { MCP_ALLOWED_ORIGINS: PAGE, MCP_PUBLIC_URL: 'https://mcp.example.com', LOG_LEVEL: 'debug' },
  });
  await stack.sql(`insert into items (title) select 'item ' || n from generate_series(1, 40) n`);
});
afterAll(() => stack?.stop());

async function send(method: string, headers: Record<string, string>, body?: any, url = stack.mcpUrl) {
  const all = { ...bearer(mcpToken('member')), 'content-type': 'application/json', ...headers };
  const response = await request(url, { method, headers: all, body });
  return { status: response.statusCode, headers: response.headers, text: await response.body.text() };
}
const ping = (headers: Record<string, string>, url?: string) => send('POST', headers, JSON.stringify(rpc('ping')), url);

describe.each(['legacyClient', 'modernClient'] as const)('%s', (connect) => {
  test('learns the app’s name and version, then creates and reads a record', async () => {
    const client = await stack[connect]('member');
    expect(client.getServerVersion()).toEqual({ name: 'shop', version: '1.2.3' });
    const created: any = await client.callTool({
      name: 'shop_items_create',
      arguments: { data: { title: 'é "🙂"\n' } },
    });
    const read: any = await client.callTool({
      name: 'shop_items_read',
      arguments: { id: created.structuredContent.record.id },
    });
    expect(read.structuredContent.record.title).toBe('é "🙂"\n');
    expect(JSON.parse(read.content[0].text)).toEqual(read.structuredContent);
  });

  test('gets a failure as a result, after listing tools', async () => {
    const client = await stack[connect]('member');
    await client.listTools();
    const result: any = await client.callTool({ name: 'shop_items_read', arguments: { id: '999999' } });
    expect(result.isError).toBe(true);
    expect(JSON.parse(result.content[0].text).error.code).toBe('not_found');
  });

  test('lists only what its role may use, and cannot tell a withheld tool from a missing one', async () => {
    const admin = JSON.stringify(await (await stack[connect]('admin')).listTools());
    const viewer = await stack[connect]('viewer');
    const { tools } = await viewer.listTools();
    expect(admin).toContain('supplier_cost');
    expect(tools.map(({ name }) => name)).toContain('shop_items_list');
    expect(JSON.stringify(tools)).not.toMatch(/supplier_cost|_create|_update|_delete|_system_/);
    for (const name of ['shop_items_create', 'shop_nothing_create']) {
      const message = expect.stringContaining(`Unknown tool: "${name}"`);
      await expect(viewer.callTool({ name, arguments: {} })).rejects.toMatchObject({ code: -32602, message });
    }
  });
});

test('the 2.x client negotiates the newest revision', async () => {
  expect((await stack.modernClient('member')).getNegotiatedProtocolVersion()).toBe(MODERN);
});

test('concurrent calls that share a JSON-RPC id each get their own record', async () => {
  const ids = Array.from({ length: 40 }, (_, index) => String(index + 1));
  const replies = await Promise.all(
    ids.map((id) => stack.call(Number(id) % 2 ? 'member' : 'viewer', 'shop_items_read', { id })),
  );
  expect(replies.map(({ record }) => record.title)).toEqual(ids.map((id) => `item ${id}`));
});

describe.each(['2025-03-26', LEGACY, MODERN])('the direct reply in %s', (version) => {
  const send = async (message: unknown) => {
    const { status, body } = await stack.post('member', ...inRevision(version, message));
    return { status, body };
  };

  test.each([
    ['a record', toolCall('shop_items_read', { id: '1' })],
    ['a page', toolCall('shop_items_list', { limit: 3 }, 'an "id"')],
    ['no arguments', toolCall('shop_items_list')],
    ['a failure', toolCall('shop_items_read', { id: '999999' })],
    ['an unknown tool', toolCall('shop_nothing')],
    ['the tool list', rpc('tools/list', {})],
  ])('equals the SDK’s for %s', async (_what, message: any) => {
    const bySdk = async () => (await metric(stack.gatewayUrl, 'postern_sdk_requests_total'))!;
    const before = await bySdk();
    const direct = await send(message);
    expect(await bySdk()).toBe(before);
    expect(await send({ ...message, params: { ...message.params, unheardOf: true } })).toEqual(direct);
    expect(await bySdk()).toBe(before + 1);
  });
});

test('a large number inside a stored JSON value reaches the client with every digit', async () => {
  const [{ id }] = await stack.sql(
    `insert into items (title, details) values ('big', '[12345678901234567890123]') returning id`,
  );
  const { text } = await stack.post('member', toolCall('shop_items_read', { id: String(id) }));
  expect(text.match(/12345678901234567890123/g)).toHaveLength(2);
});

test('a number too large for JSON.parse is refused, and clears nothing', async () => {
  const message = JSON.stringify(toolCall('shop_items_update', { id: '2', data: { details: 7 } })).replace(
    '7',
    '1e999',
  );
  const { body } = await stack.post('member', message);
  expect(JSON.parse(body.result.content[0].text).error.code).toBe('invalid_input');
});

describe('HTTP', () => {
  test('a missing or wrong token gets 401 and no pointer to OAuth', async () => {
    const missing = await stack.post(undefined, rpc('ping'));
    const wrong = await stack.post(undefined, rpc('ping'), bearer('x'.repeat(48)));
    expect([missing.status, missing.headers.get('www-authenticate')]).toEqual([401, 'Bearer realm="mcp"']);
    expect([wrong.status, wrong.headers.get('www-authenticate')]).toEqual([
      401,
      'Bearer realm="mcp", error="invalid_token"',
    ]);
    expect((await postJson(`${stack.mcpUrl}?access_token=${mcpToken('admin')}`, rpc('ping'))).status).toBe(401);
    expect((await fetch(`${stack.gatewayUrl}/.well-known/oauth-protected-resource/mcp`)).status).toBe(404);
  });

  test('a foreign Host is refused, with or without an Origin to match', async () => {
    expect((await ping({ host: 'other.invalid' })).status).toBe(403);
    expect((await ping({ host: 'other.invalid', origin: 'http://other.invalid' })).status).toBe(403);
    expect((await ping({ host: 'mcp.example.com' })).status).toBe(200);
  });

  test('only listed origins get in, and they get CORS', async () => {
    for (const origin of ['https://evil.example', 'null', 'http://localhost:1'])
      expect((await ping({ origin })).status).toBe(403);
    const { status, headers } = await ping({ origin: PAGE });
    expect([status, headers['access-control-allow-origin']]).toEqual([200, PAGE]);
    expect(headers['access-control-expose-headers']).toContain('RateLimit-Remaining');
    expect(headers['ratelimit-limit']).toBe('1000000');
    const preflight = await send('OPTIONS', {
      origin: PAGE,
      authorization: '',
      'access-control-request-headers': 'mcp-name',
    });
    expect([preflight.status, preflight.headers['access-control-allow-headers']]).toEqual([204, 'mcp-name']);
  });

  test.each(['GET', 'DELETE', 'PUT'])('%s gets 405', async (method) => {
    expect(await send(method, {})).toMatchObject({
      status: 405,
      headers: { allow: 'POST', 'ratelimit-limit': '1000000' },
    });
  });

  test('a trailing slash or a query reaches the same endpoint, and Accept may be anything', async () => {
    for (const suffix of ['/', '?client=a'])
      expect((await ping({ accept: '*/*' }, stack.mcpUrl + suffix)).status).toBe(200);
  });

  test('a notification gets an empty 202', async () => {
    expect(await stack.post('member', { jsonrpc: '2.0', method: 'notifications/initialized' })).toMatchObject({
      status: 202,
      text: '',
    });
  });

  test.each([
    ['broken JSON', '{"jsonrpc":', 400, -32700],
    ['an empty body', '', 400, -32700],
    ['bytes that are not UTF-8', Buffer.from([0x22, 0xff, 0x22]), 400, -32700],
    ['null', 'null', 400, -32600],
    ['an empty batch', '[]', 400, -32600],
    ['deep nesting', '['.repeat(200_000) + ']'.repeat(200_000), 400, -32600],
    ['a body over 1 MB', `"${'x'.repeat(1024 * 1024)}"`, 413, -32600],
    ['a chunked body over 1 MB', Array(20).fill(Buffer.alloc(65_536, 32)).values(), 413, -32600],
  ])('%s is refused in JSON-RPC', async (_what, body, status, code) => {
    const reply = await send('POST', {}, body);
    expect([reply.status, JSON.parse(reply.text).error.code]).toEqual([status, code]);
  });

  test('a batch runs under 2025-03-26, repeated ids and all, and under no later revision', async () => {
    const batch = [
      toolCall('shop_items_create', { data: { title: 'batched' } }),
      rpc('ping'),
      { jsonrpc: '2.0', method: 'notifications/initialized' },
    ];
    for (const version of ['2025-06-18', MODERN]) {
      expect((await stack.post('member', batch, { 'mcp-protocol-version': version })).status).toBe(400);
    }
    expect((await stack.post('member', batch)).body.map(({ id }: any) => id)).toEqual([1, 1]);
    expect(await countItems(stack, 'batched')).toBe(1);
  });
});

describe('audit', () => {
  test('a write’s row says who did what, under the id that its change row and both logs have', async () => {
    const args = { data: { title: 'audited' } };
    const { result, rows } = await audited(stack, () => stack.call('member', 'shop_items_create', args));
    expect(rows).toMatchObject([
      {
        id: expect.stringMatching(/^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab]/),
        tool_name: 'shop_items_create',
        caller_type: 'token',
        caller_id: 'token:member',
        caller_role: 'member',
        transport: 'streamable-http',
        input: args,
        outcome: 'success',
        record_ids: [result.record.id],
      },
    ]);
    const [{ id, created_at }] = rows;
    expect(Number.parseInt(id.replace('-', '').slice(0, 12), 16)).toBe(created_at.getTime());
    expect(await stack.sql('select from system.record_changes where call_id = $1', [id])).toHaveLength(1);
    expect(stack.core.output).toContain(id);
    expect(stack.gateways[0]!.output).toContain(id);
    expect(stack.logs()).not.toContain(mcpToken('member'));
  });

  const read = toolCall('shop_items_read', { id: '1' });
  const [modernRead, modernHeaders] = inRevision(MODERN, read);
  const malformed = ['shop_items_read', 'error', 'invalid_request'];
  test.each<[string, unknown, Record<string, string>, unknown[]]>([
    ['an unknown tool', toolCall('shop_nothing'), {}, ['shop_nothing', 'denied', 'unknown_tool']],
    ['bad arguments', toolCall('shop_items_read', { di: 1 }), {}, ['shop_items_read', 'error', 'invalid_input']],
    ['arguments that are no object', toolCall('shop_items_read', 5), {}, malformed],
    ['a name that is no string', toolCall({ a: 1 }), {}, ['', 'error', 'invalid_request']],
    ['no params', rpc('tools/call'), {}, ['', 'error', 'invalid_request']],
    ['no id', { ...read, id: undefined }, {}, malformed],
    ['an unknown revision', read, { 'mcp-protocol-version': '1999-01-01' }, malformed],
    ['a header that names another tool', modernRead, { ...modernHeaders, 'mcp-name': 'shop_items_list' }, malformed],
    ['no envelope', read, modernHeaders, malformed],
    ['bad capabilities', ...inRevision(MODERN, read, { elicitation: 5 }), malformed],
    ['a false legacy header', read, { 'mcp-name': 'shop_items_list' }, ['shop_items_read', 'success', null]],
    ['the wrong media type', read, { 'content-type': 'text/plain' }, malformed],
    ['deep arguments', toolCall('shop_items_read', { id: JSON.parse('['.repeat(40) + ']'.repeat(40)) }), {}, malformed],
    ['a call in a forbidden batch', [read], { 'mcp-protocol-version': LEGACY }, malformed],
    [
      'a call that the SDK answers',
      { ...read, params: { ...(read.params as object), x: 1 } },
      {},
      ['shop_items_read', 'success', null],
    ],
  ])('%s leaves exactly one row', async (_what, message, headers, row) => {
    expect((await audited(stack, () => stack.post('member', message, headers))).summary).toEqual([row]);
  });

  test('text that PostgreSQL cannot store costs no row', async () => {
    const { rows } = await audited(stack, () =>
      Promise.all([
        stack.call('member', 'shop_items_create', { data: { title: 'a\0b', 'c\ud83d': 1 } }),
        stack.call('member', 'shop_items_create', { data: { title: '🙂'.repeat(50_000) } }),
        stack.call('member', `x\0${'y'.repeat(6000)}`),
      ]),
    );
    expect(rows).toHaveLength(3);
  });

  test('listing tools and failing to authenticate leave none', async () => {
    const { rows } = await audited(stack, () =>
      Promise.all([stack.post('member', rpc('tools/list')), stack.post(undefined, read)]),
    );
    expect(rows).toEqual([]);
  });
});

test('metrics count calls by tool, role and outcome, and fold made-up names into one', async () => {
  const series = (tool: string, outcome: string) =>
    `postern_tool_calls_total{tool="${tool}",role="viewer",outcome="${outcome}"}`;
  const unknownBefore = (await metric(stack.gatewayUrl, series('unknown', 'denied'))) ?? 0;
  await Promise.all(['made_up_1', 'made_up_2', 'shop_items_list'].map((name) => stack.call('viewer', name)));
  expect(await metric(stack.gatewayUrl, series('unknown', 'denied'))).toBe(unknownBefore + 2);
  expect(await metric(stack.gatewayUrl, series('shop_items_list', 'success'))).toBe(1);
  expect(
    await metric(stack.gatewayUrl, 'postern_tool_call_duration_seconds_count{tool="shop_items_list",role="viewer"}'),
  ).toBe(1);
  expect(await metric(stack.gatewayUrl, 'postern_mcp_in_flight')).toBe(0);
});

test('the core’s internal router takes nothing but a service token', async () => {
  for (const token of ['', mcpToken('admin'), stack.env.API_TOKEN_ADMIN!, stack.env.CORE_SERVICE_SECRET!]) {
    expect((await postJson(`${stack.coreUrl}/internal/trpc/summary`, 'null', bearer(token))).status).toBe(401);
  }
});

test('a changed app file reaches a running gateway', async () => {
  const notes = { name: 'notes', aiAccess: true, fields: [{ name: 'body', type: 'long-text' }] };
  stack.reload({ ...SHOP, tables: [...SHOP.tables, notes] });
  await eventually(async () => expect(await stack.call('member', 'shop_notes_list')).toEqual({ records: [] }));
});
