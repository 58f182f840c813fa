import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startIssuer } from '../core/data/policy/row-security/issuer.js';
import { connectedUser, OAUTH } from '../core/features/identity/notes-app.js';
import { bearer, callTool, eventually, postJson, runCli, startStack, type Stack } from '../support/index.js';
import { SHOP, toolCall } from './shop.js';

const app = { ...SHOP, auth: { strategies: [{ type: 'emailAndPassword' }], roles: [{ name: 'team-lead' }] } };
const LIMITS = {
  MCP_RATE_LIMIT_PER_MINUTE: '5',
  MCP_RATE_LIMIT_PER_DAY: '100',
  MCP_RATE_LIMIT_PER_MINUTE_MEMBER: '2',
  MCP_RATE_LIMIT_PER_MINUTE_TEAM_LEAD: '50',
  MCP_RATE_LIMIT_PER_DAY_TEAM_LEAD: '8',
  MCP_RATE_LIMIT_PER_DAY_VIEWER: '',
};
let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    app,
    gateways: 2,
    env: ({ gatewayUrls }) => ({ ...OAUTH, ...LIMITS, MCP_PUBLIC_URL: gatewayUrls[0] }),
  });
});
afterAll(() => stack?.stop());

const list = (token: string, replica = 0) =>
  postJson(stack.mcpUrls[replica % 2]!, toolCall('shop_items_list', {}), bearer(token));

test.each([
  ['member', 2, 'MCP_RATE_LIMIT_PER_MINUTE_MEMBER', [2, 100]],
  ['team-lead', 8, 'MCP_RATE_LIMIT_PER_DAY_TEAM_LEAD', [50, 8]],
  ['viewer', 5, 'MCP_RATE_LIMIT_PER_MINUTE', [5, 100]],
])('two replicas admit a %s %i times, and the audit and the console say why', async (role, limit, setting, shown) => {
  const { id, clientId, token } = await connectedUser(stack, { role });
  const replies = await Promise.all(Array.from({ length: 12 }, (_, index) => list(token, index)));
  expect(replies.map(({ status }) => status).sort()).toEqual(Array(12).fill(429).fill(200, 0, limit));
  expect(replies.find(({ status }) => status === 429)!.headers.get('ratelimit-limit')).toBe(String(limit));

  const reasons = `select distinct reason from system.ai_tool_calls where caller_id = $1 and outcome = 'rate_limited'`;
  await eventually(async () =>
    expect(await stack.sql(reasons, [id])).toEqual([{ reason: `${setting} is ${limit} on the gateway.` }]),
  );
  const { quotas } = await stack.trpc('admin').admin.callers.limits.query({ callers: [{ callerId: id, clientId }] });
  expect(quotas[0].windows.map((window: any) => window.limit)).toEqual(shown);
});

test("whoami and the console show the limits of an outside issuer's user", async () => {
  const issuer = await startIssuer();
  const outside = await startStack({
    app: { ...app, auth: { roles: app.auth.roles } },
    env: { ...issuer.env, ...LIMITS, MCP_TOKEN_TEAM_LEAD: '' },
  });
  onTestFinished(async () => void (await outside.stop(), issuer.close()));
  const token = await issuer.tokenFor('mcp', { id: 'sub-1', role: 'team-lead' });
  expect((await callTool(outside.mcpUrl, token, 'shop_whoami', {})).rateLimit).toEqual({ perMinute: 50, perDay: 8 });
  const callers = [{ callerId: 'sub-1', clientId: null }];
  await eventually(async () =>
    expect((await outside.trpc('admin').admin.callers.limits.query({ callers })).quotas[0].windows).toMatchObject([
      { limit: 50, used: 1 },
      { limit: 8, used: 1 },
    ]),
  );
});

test("stdio is held to its role's limit", async () => {
  const env = { ...stack.env, MCP_TRANSPORT: 'stdio', MCP_STDIO_ROLE: 'team-lead', MCP_AUTH_STRATEGY: 'token' };
  const calls = Array.from({ length: 10 }, (_, id) => JSON.stringify({ ...toolCall('shop_whoami', {}), id }));
  const { stdout } = await runCli(['gateway'], env, { input: `${calls.join('\n')}\n` });
  const replies = stdout.trim().split('\n');
  expect([replies.length, replies.filter((reply) => reply.includes('perDay')).length]).toEqual([10, 8]);
});

test("a batch must fit its role's limit, and a new role brings its own", async () => {
  const { id, token } = await connectedUser(stack);
  const calls = Array(3).fill({ tool: 'shop_items_create', arguments: { data: { title: 'Lamp' } } });
  expect((await callTool(stack.mcpUrl, token, 'shop_batch', { calls })).error.message).toContain('at most 2 at a time');
  await stack.trpc('admin').admin.users.setRole.mutate({ user: id, role: 'admin' });
  await eventually(
    async () => (await fetch(stack.mcpUrl, { headers: bearer(token) })).headers.get('ratelimit-limit') === '5',
  );
});

test.each([
  ['MCP_RATE_LIMIT_PER_DAY_MEMBR', '10', 'the app has no role "membr". Did you mean "member"?'],
  ['MCP_RATE_LIMIT_PER_MINUTE_ADMIN', 'many', 'must be a whole number, 1 or more'],
])('%s=%s stops the start, and the doctor names it', async (setting, value, problem) => {
  const env = { ...stack.env, GATEWAY_PORT: '0', [setting]: value };
  const said = expect.stringContaining(`${setting}: ${problem}`);
  expect(await runCli(['gateway'], env)).toMatchObject({ code: 1, stderr: said });
  expect(await runCli(['doctor'], env)).toMatchObject({ code: 1, stdout: said });
});
