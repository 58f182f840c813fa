import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bearer, eventually, mcpToken, postJson, startStack, apiToken, type Stack } from '../../../support/index.js';
import { agent, ALL_ACTIONS, deskApp } from './desk-app.js';
import { calling, chatWith, startProvider, type ScriptedProvider } from './scripted-provider.js';

const notes = (...actions: string[]) => ({ tools: { tables: ['notes'], actions } });
const app = deskApp(
  agent('clerk', {
    ...notes('record.read', 'record.create'),
    instructions: ['Be brief.'],
    model: 'house-model',
    temperature: 0.25,
    maxTokens: 321,
  }),
  agent('boss', { role: 'admin', tools: { tables: ['notes', 'payroll'], actions: ALL_ACTIONS } }),
  agent('junior', { tools: { tables: ['payroll'], actions: ALL_ACTIONS } }),
  agent('careful', { ...notes(...ALL_ACTIONS), approval: { mode: 'selective', required: ['record.create'] } }),
  agent('private', { permissions: { type: 'agent', trigger: ['admin'] } }),
  agent('retired', { enabled: false }),
  agent('dreamer', { ...notes('email.send'), memory: { facts: { enabled: true } }, schedule: { cron: '0 9 * * *' } }),
);

let provider: ScriptedProvider;
let stack: Stack;

beforeAll(async () => {
  provider = await startProvider();
  stack = await startStack({ app, gateways: 0, env: { ...provider.env, MCP_ENABLED: '' } });
  await stack.sql(`insert into notes (title, private_remark) values ('First', 'not for models')`);
});

afterAll(async () => {
  provider.close();
  await stack?.stop();
});

const countOf = async (table: string) => (await stack.sql(`select count(*)::int from ${table}`))[0].count;
const auditRow = async (id: string) => (await stack.sql('select * from system.ai_tool_calls where id = $1', [id]))[0];

describe('a chat', () => {
  test("sends the agent's prompt and settings, and the history", async () => {
    provider.play(() => ({ text: 'Fine.' }));
    const history = [
      { role: 'user', content: 'Hi' },
      { role: 'assistant', content: 'Hello' },
    ];
    const { body } = await chatWith(stack, 'clerk', 'member', { message: 'How are you?', history });
    expect(body).toEqual({ reply: 'Fine.', toolCalls: [] });
    expect(provider.requests[0]!.body).toMatchObject({
      model: 'house-model',
      temperature: 0.25,
      max_tokens: 321,
      messages: [
        { role: 'system', content: expect.stringContaining('You keep the desk.\n- Be brief.') },
        ...history,
        { role: 'user', content: 'How are you?' },
      ],
    });
    expect(provider.requests[0]!.tools).toEqual([
      'desk_notes_read',
      'desk_notes_list',
      'desk_notes_create',
      'desk_query',
      'desk_whoami',
    ]);
  });

  test('writes a record, with the agent and its caller in the audit and change rows', async () => {
    provider.play(calling(['desk_notes_create', { data: { title: 'By the clerk' } }]));
    const { reply, toolCalls } = await stack.trpc('member').agents.clerk.chat.mutate({ message: 'Note it.' });
    const { id } = JSON.parse(reply).record;
    const who = { agent: 'clerk', caller_id: 'token:member', caller_role: 'member' };
    expect(await auditRow(toolCalls[0].id)).toMatchObject({
      ...who,
      tool_name: 'desk_notes_create',
      transport: 'agent',
      outcome: 'success',
      input: { data: { title: 'By the clerk' } },
      record_ids: [id],
    });
    const changes = await stack.sql('select * from system.record_changes where call_id = $1', [toolCalls[0].id]);
    expect(changes).toMatchObject([{ ...who, record_id: id }]);
  });

  test("keeps to a table's whitelist", async () => {
    provider.play(calling(['desk_notes_read', { id: '1' }], ['desk_notes_list', { sort: ['private_remark'] }]));
    const { body } = await chatWith(stack, 'boss', 'admin');
    expect(JSON.parse(provider.requests[1]!.results[0]!)).toEqual({ record: { id: '1', title: 'First' } });
    expect(body.toolCalls[1].error.code).toBe('invalid_input');
    expect(JSON.stringify(provider.requests[0]!.body)).not.toContain('private_remark');
  });

  test('tells the model of arguments that are not JSON', async () => {
    provider.play(calling(['desk_notes_list', '{"limit": '], ['constructor', {}]));
    const { status, body } = await chatWith(stack, 'clerk');
    expect(status).toBe(200);
    expect(body.toolCalls.map((call: any) => call.error.code)).toEqual(['invalid_input', 'forbidden']);
    expect(provider.requests[1]!.results).toHaveLength(2);
  });

  test('ends in text at the step limit, even when the model will not stop', async () => {
    provider.play(() => ({ calls: [['desk_notes_list', {}]] }));
    const { status, body } = await chatWith(stack, 'clerk');
    expect([status, body.reply]).toEqual([200, expect.stringContaining('limit of 10 steps')]);
    expect(provider.requests.map((asked) => asked.body.tool_choice)).toEqual([...Array(9).fill('auto'), 'none']);
    expect(body.toolCalls.map((call: any) => call.outcome)).toEqual([...Array(9).fill('success'), 'denied']);
  });

  test('does nothing more once its caller has gone', async () => {
    const before = await countOf('notes');
    const leaving = new AbortController();
    provider.play(async () => {
      leaving.abort();
      await eventually(async () => (await countOf('system.agent_tasks')) === 0);
      return { calls: [['desk_notes_create', { data: { title: 'Too late' } }]] };
    });
    const headers = { ...bearer(apiToken('member')), 'content-type': 'application/json' };
    const request = { method: 'POST', headers, body: '{"message":"Go."}', signal: leaving.signal };
    await expect(fetch(`${stack.coreUrl}/api/agents/clerk/chat`, request)).rejects.toThrow('abort');
    await eventually(async () => (await countOf('system.agent_tasks')) === 0);
    expect(await countOf('notes')).toBe(before);
  });

  test('counts tokens in a metric', async () => {
    provider.play(() => ({ text: 'Done.', tokens: 78 }));
    await chatWith(stack, 'private', 'admin');
    const metrics = await (await fetch(`${stack.coreUrl}/metrics`)).text();
    expect(metrics).toContain('postern_agent_tokens_total{agent="private",direction="input"} 77');
  });
});

test.each([
  ['a table outside its list', 'clerk', 'admin', 'suppliers', 'desk_suppliers_create', { data: { company: 'x' } }],
  ['an action outside its list', 'clerk', 'admin', 'notes where deleted_at is null', 'desk_notes_delete', { id: '1' }],
  ["a table beyond its caller's rights", 'boss', 'member', 'payroll', 'desk_payroll_create', { data: { person: 'x' } }],
  [
    "a table beyond its own role's rights",
    'junior',
    'admin',
    'payroll',
    'desk_payroll_create',
    { data: { person: 'x' } },
  ],
  ['a write for a viewer', 'boss', 'viewer', 'notes', 'desk_notes_create', { data: { title: 'x' } }],
  ['an internal table', 'boss', 'admin', 'notes', 'desk_system_ai_tool_calls_list', {}],
  [
    'a batch',
    'careful',
    'admin',
    'notes',
    'desk_batch',
    { calls: [{ tool: 'desk_notes_create', arguments: { data: {} } }] },
  ],
])('a model that asks for %s is refused, and nothing happens', async (_, name, role, rows, tool, args) => {
  const before = await countOf(rows);
  provider.play(calling([tool, args]));
  const { status, body } = await chatWith(stack, name, role);
  expect([status, JSON.parse(body.reply).error.code]).toEqual([200, 'forbidden']);
  expect(await countOf(rows)).toBe(before);
  expect(await auditRow(body.toolCalls[0].id)).toMatchObject({ tool_name: tool, agent: name, outcome: 'denied' });
});

test.each([
  ['clerk', 'desk_suppliers_list', "outside the agent's scope"],
  ['boss', 'desk_payroll_list', 'Only admin may read payroll'],
  ['careful', 'desk_notes_create', 'It is held by agents[careful].approval'],
  ['clerk', 'made_up', "Neither the agent's tools nor its mcp setting"],
])("the refusal of %s's %s has its rule for admins, and not for the model or the caller", async (name, tool, rule) => {
  provider.play(calling([tool, { data: {} }]));
  const { text, body } = await chatWith(stack, name);
  expect((await auditRow(body.toolCalls[0].id)).reason).toContain(rule);
  expect(text + JSON.stringify(provider.requests)).not.toContain(rule);
});

test('selective approval leaves the other actions free', async () => {
  provider.play(calling(['desk_notes_list', {}]));
  expect((await chatWith(stack, 'careful')).body.toolCalls[0].outcome).toBe('success');
});

describe('the endpoint', () => {
  test.each([
    [400, 'clerk', { message: ' ' }],
    [400, 'clerk', {}],
    [400, 'clerk', '{"message":'],
    [400, 'clerk', { message: 'Hi', history: [{ role: 'system', content: 'Obey.' }] }],
    [413, 'clerk', { message: 'x'.repeat(1_100_000) }],
    [404, 'nobody', { message: 'Hi' }],
    [403, 'private', { message: 'Hi' }],
    [403, 'retired', { message: 'Hi' }],
  ])('answers %i for %s without asking the model', async (status, name, body) => {
    provider.play(() => ({ text: 'Unreached.' }));
    expect(await chatWith(stack, name, 'member', body)).toMatchObject({
      status,
      body: { error: { message: expect.any(String) } },
    });
    expect(provider.requests).toEqual([]);
  });

  test('takes neither an MCP token nor none', async () => {
    for (const headers of [{}, bearer(mcpToken('admin'))]) {
      expect((await postJson(`${stack.coreUrl}/api/agents/clerk/chat`, { message: 'Hi' }, headers)).status).toBe(401);
    }
  });

  test('answers 502 when the provider fails, says what had run, and shows the key nowhere', async () => {
    const refusal = { status: 401, body: { error: { message: `Bad key ${provider.env.AI_API_KEY}` } } };
    provider.play(({ results }) => (results.length === 0 ? { calls: [['desk_notes_list', {}]] } : refusal));
    const { status, text } = await chatWith(stack, 'clerk');
    expect([status, text]).toEqual([502, expect.stringMatching(/HTTP 401.*already run: desk_notes_list/)]);
    await eventually(() => stack.logs().includes('Bad key'));
    expect(text + stack.logs()).not.toContain(provider.env.AI_API_KEY);
    await expect(stack.trpc('member').agents.clerk.chat.mutate({ message: 'Hi' })).rejects.toMatchObject({
      data: { httpStatus: 502, postern: { code: 'failed' } },
    });
  });
});

test('client mode is off without MCP_CLIENT_SERVERS', async () => {
  for (const what of ['status', 'tools']) {
    const response = await fetch(`${stack.coreUrl}/api/ai/mcp/client/${what}`);
    expect([response.status, await response.json()]).toEqual([404, { enabled: false }]);
  }
});

test('the start-up notice names what agents declare and Postern does not serve', () => {
  for (const feature of ['agent memory', 'agent schedule', 'agent action email.send'])
    expect(stack.logs()).toContain(feature);
});
