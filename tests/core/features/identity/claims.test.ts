import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair, SignJWT, type CryptoKey } from 'jose';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { text } from '../../../support/fields.js';
import { bearer, callTool, eventually, postJson, startStack, trpcClient, type Stack } from '../../../support/index.js';
import { automation, returning, step, where } from '../automations/build.js';

const TENANT = 'https://example.com/tenant';
const attributes = {
  tenant: { claim: TENANT },
  org: { claim: 'org.id' },
  orgs: { claim: 'orgs', type: 'text[]' },
  region: { type: 'text' },
  titles: { query: 'select title from notes where tenant = caller.tenant order by title' },
};
const ruled = (name: string, field: object, when: string, more = {}) => ({
  name,
  aiAccess: true,
  fields: [text('title'), field],
  rowLevelPermissions: { read: { when } },
  ...more,
});
const org = { name: 'org', type: 'integer', sqlType: 'bigint' };
const app = {
  name: 'desk',
  auth: { attributes },
  tables: [
    ruled('notes', text('tenant', { default: '$currentUser.tenant', required: true }), 'tenant = caller.tenant', {
      permissions: { fields: [{ field: 'tenant', write: ['admin'] }] },
      aiAccess: { operations: ['read', 'list', 'create'] },
    }),
    ruled('plans', org, 'org = caller.org or org = any(caller.orgs)'),
    ruled('offers', text('tenant'), 'tenant = caller.tenant', { aiAccess: { approval: [{ by: ['admin'] }] } }),
    ruled('shops', text('region'), 'region = caller.region'),
    ruled('vault', text('tenant'), 'tenant = caller.tenant', { aiAccess: { requireConfirmation: true } }),
  ],
  automations: [
    automation('report', {}, [
      step('find', 'record.read', {
        table: 'notes',
        runAs: 'system',
        filter: where(['tenant', 'equals', '{{caller.tenant}}']),
      }),
      returning({ first: '{{find.records.[0].title}}', titles: '{{caller.titles}}' }),
    ]),
  ],
};

let stack: Stack;
let issuer: string;
let privateKey: CryptoKey;
const server = createServer();

beforeAll(async () => {
  const pair = await generateKeyPair('ES256');
  privateKey = pair.privateKey;
  const keys = JSON.stringify({ keys: [await exportJWK(pair.publicKey)] });
  server.on('request', (_request, response) => response.end(keys));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = { OAUTH_ISSUER: issuer, OAUTH_JWKS_URL: issuer, OAUTH_AUDIENCE: 'mcp', OAUTH_API_AUDIENCE: 'api' };
  stack = await startStack({ app, env: { ...env, MCP_AUTH_STRATEGY: '', AUTH_SECRET: '' } });
  await stack.sql(`
    insert into notes (title, tenant) values ('A1', 'a'), ('B1', 'b');
    insert into shops (title, region) values ('Oslo', 'north');
    insert into plans (title, org) values ('one', 1), ('two', 2), ('huge', 9007199254740992)`);
});
afterAll(async () => {
  await stack?.stop();
  server.close();
});

const issued = (claims: object, aud = 'mcp') =>
  new SignJWT({ iss: issuer, aud, sub: 'ann', client_id: 'one', scope: 'mcp:write', roles: ['member'], ...claims })
    .setProtectedHeader({ alg: 'ES256' })
    .setExpirationTime('1h')
    .sign(privateKey);
const titles = ({ records }: any) => records.map(({ title }: any) => title).sort();
const call = async (claims: object, tool: string, args = {}) =>
  callTool(stack.mcpUrl, await issued(claims), `desk_${tool}`, args);
const api = async (claims: object) => trpcClient(stack.coreUrl, await issued(claims, 'api'));

test.each(
  [
    [{ org: { id: 1 } }, ['one']],
    [{ org: { id: '2' } }, ['two']],
    [{ org: { id: [2] } }, ['two']],
    [{ org: { id: '9007199254740992' } }, ['huge']],
    [{ orgs: [1, '2', 'acme'] }, ['one', 'two']],
    [{ orgs: 2 }, ['two']],
    [{}, []],
    [{ org: { id: [1, 2] } }, []],
    [{ org: { id: 'acme' } }, []],
    [{ org: { id: { is: 1 } } }, []],
    [{ org: { id: 2 ** 53 } }, []],
    [{ org: { id: '1\0' }, orgs: [1, null] }, []],
    [{ org: { id: '1'.padStart(501, '0') }, orgs: Array(1001).fill(1) }, []],
  ].map(([claims, seen], index) => ({ index, claims: claims!, seen })),
)('claims $index show $seen, on MCP and on tRPC', async ({ claims, seen }) => {
  expect(titles(await call(claims, 'plans_list'))).toEqual(seen);
  expect(titles(await (await api(claims)).tables.plans.list.query({}))).toEqual(seen);
});

test("one user's tokens for two tenants never get each other's rows, however their calls are grouped", async () => {
  const tenants = Array.from({ length: 8 }, (_, index) => (index % 2 ? 'a' : 'b'));
  const tokens = { a: await issued({ [TENANT]: 'a' }), b: await issued({ [TENANT]: 'b' }) };
  const answers = await Promise.all(
    tenants.map(async (tenant) => {
      const ask = (tool: string, args = {}) => callTool(stack.mcpUrl, tokens[tenant], `desk_${tool}`, args);
      const [list, read, run] = await Promise.all([
        ask('notes_list'),
        ask('notes_read', { id: '1' }),
        ask('automation_report'),
      ]);
      return [titles(list), read.record?.title, run.output];
    }),
  );
  const expected = {
    a: [['A1'], 'A1', { first: 'A1', titles: ['A1'] }],
    b: [['B1'], undefined, { first: 'B1', titles: ['B1'] }],
  };
  expect(answers).toEqual(tenants.map((tenant) => expected[tenant]));
});

test("a request for approval tells its user's other tenant only its status", async () => {
  const [asking, other] = [{ [TENANT]: 'a' }, { [TENANT]: 'b' }];
  const { id } = (await call(asking, 'offers_create', { data: { title: 'Merger', tenant: 'a' } })).error.approval;
  await stack.trpc('admin').approvals.reject.mutate({ id, reason: 'The Merger is off.' });
  expect((await call(asking, 'approvals', { id })).approvals[0].reason).toBe('The Merger is off.');
  expect((await call(other, 'approvals', { id })).approvals).toEqual([{ id, status: 'rejected' }]);
  expect(JSON.stringify(await (await api(other)).approvals.get.query({ id }))).not.toContain('Merger');
});

test.each([
  ['notes_create', { data: { title: 'once' } }],
  ['automation_report', {}],
])('%s is replayed for a new token of the same tenant only', async (tool, given) => {
  const args = { ...given, idempotencyKey: tool };
  const first = await call({ [TENANT]: 'c', jti: '1' }, tool, args);
  expect(first.error).toBeUndefined();
  expect(await call({ [TENANT]: 'c', jti: '2' }, tool, args)).toEqual(first);
  for (const claims of [{ [TENANT]: 'd' }, {}])
    expect(await call(claims, tool, args)).toMatchObject({ error: { code: 'conflict', field: 'idempotencyKey' } });
});

test('a confirmation that was asked in one tenant does not count in another', async () => {
  const send = async (tenant: string, more = {}) => {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
    };
    const params = { name: 'desk_vault_list', arguments: {}, _meta, ...more };
    const headers = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': params.name };
    const message = { jsonrpc: '2.0', id: 1, method: 'tools/call', params };
    return (await postJson(stack.mcpUrl, message, { ...bearer(await issued({ [TENANT]: tenant })), ...headers })).body;
  };
  const { requestState } = (await send('a')).result;
  const answer = { requestState, inputResponses: { confirm: { action: 'accept' } } };
  expect((await send('b', answer)).error.message).toContain('belongs to another call');
  expect((await send('a', answer)).result.structuredContent).toMatchObject({ records: [] });
});

test("a claim pins the tenant of a new record, and a token cannot bring an admin's attribute", async () => {
  expect((await call({ [TENANT]: 'e' }, 'notes_create', { data: {} })).record.tenant).toBe('e');
  expect((await call({}, 'notes_create', { data: {} })).error.message).toContain('you have no tenant');
  expect(titles(await call({ region: 'north' }, 'shops_list'))).toEqual([]);
  await stack.trpc('admin').admin.attributes.set.mutate({ user: 'ann', name: 'region', value: 'north' });
  expect(titles(await call({}, 'shops_list'))).toEqual(['Oslo']);
});

test('after a reload, a token that was already seen is read for the new claim', async () => {
  const claims = { [TENANT]: 'a', tid: 'b' };
  const [token, trpc] = [await issued(claims), await api(claims)];
  const seen = async () =>
    [await callTool(stack.mcpUrl, token, 'desk_notes_list'), await trpc.tables.notes.list.query({})].map(titles).join();
  expect(await seen()).toBe('A1,A1');
  stack.reload({ ...app, auth: { attributes: { ...attributes, tenant: { claim: 'tid' } } } });
  await eventually(async () => (await seen()) === 'B1,B1');
});
