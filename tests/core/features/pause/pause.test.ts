import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { readMetric } from '../../../../scripts/servers/metrics.js';
import { registerClient, userTokens } from '../../../../scripts/servers/oauth.js';
import { pausesOf, refuseIfPaused, watchPauses } from '../../../../services/core/features/pause/pauses.js';
import { appFile, callTool, eventually, runCli, startStack, type Stack } from '../../../support/index.js';
import { startIssuer } from '../../data/policy/row-security/issuer.js';
import { agent, ALL_ACTIONS } from '../agents/desk-app.js';
import { mockServer, statuses, type MockServer } from '../agents/mock-server.js';
import { calling, chatWith, startProvider, type ScriptedProvider } from '../agents/scripted-provider.js';
import { addNote, automation, NOTES, step } from '../automations/build.js';
import { json, startWebServer, type WebServer } from '../automations/outside.js';
import { connectedUser, OAUTH } from '../identity/notes-app.js';

const hook = (name: string) => step(name, 'http.request', { method: 'POST', url: '$env.API/in' });
const APP = {
  name: 'desk',
  auth: { strategies: [{ type: 'emailAndPassword' }] },
  env: [{ key: 'API', secret: false }],
  tables: [{ ...NOTES, permissions: { delete: ['member'] }, aiAccess: { bulk: { maxRows: 100 } } }],
  automations: [
    automation('jot', {}, [addNote('add', 'Jotted')]),
    automation('look', {}, [step('find', 'record.read', { table: 'notes', id: '1' })]),
    automation('relay', {}, [hook('first'), addNote('add', 'Relayed', { continueOnError: true }), hook('second')]),
  ],
  agents: [agent('clerk', { tools: { tables: ['notes'], actions: ALL_ACTIONS }, mcp: {} })],
};
const PAUSED = { code: 'unavailable', message: expect.stringContaining('An admin has paused AI writes') };
const NOTE = { data: { title: 'New' } };

/** Two cores on one database: the gateway of the first takes tokens, and that of the second signs users in. */
let first: Stack, second: Stack;
let provider: ScriptedProvider, web: WebServer, outside: MockServer;

beforeAll(async () => {
  [provider, web, outside] = [
    await startProvider(),
    await startWebServer(),
    await mockServer('A', { pages: [['post']] }),
  ];
  await outside.start();
  const env = { ...provider.env, API: web.url, MCP_CLIENT_SERVERS: outside.url };
  first = await startStack({ app: APP, env });
  second = await startStack({ app: APP, env: { ...env, ...OAUTH, DATABASE_URL: first.databaseUrl } });
});
afterAll(async () => {
  await Promise.all([first?.stop(), second?.stop()]);
  await Promise.all([provider.close(), web.close(), outside.stop()]);
});

const pauses = (stack = first) => stack.trpc('admin').admin.pauses;
afterEach(async () => {
  for (const { callerId } of await pauses().list.query())
    for (const stack of [first, second]) await pauses(stack).resume.mutate({ caller: callerId ?? undefined });
});

const postern = (...args: string[]) => runCli([args[0]!, first.appPath, ...args.slice(1)], first.env);
const call = (tool: string, args?: object) => first.call('member', `desk_${tool}`, args);
const create = (token: string) => callTool(second.mcpUrl, token, 'desk_notes_create', NOTE);
const titles = async () =>
  (await first.sql('select title from notes where deleted_at is null order by id')).map(({ title }) => title);

test('the command stops AI writes on every replica within 2 seconds, through a restart, until resume', async () => {
  const { token } = await connectedUser(second);
  expect((await postern('pause')).stdout).toContain('AI writes are paused for everyone');
  await sleep(2000);
  expect([(await call('notes_create', NOTE)).error, (await create(token)).error]).toEqual([PAUSED, PAUSED]);
  expect(await readMetric(second.coreUrl, 'postern_ai_pauses{scope="everyone"}')).toBe(1);

  await first.core.stop();
  await first.core.start();
  expect((await call('notes_create', NOTE)).error).toEqual(PAUSED);
  expect(await titles()).toEqual([]);

  expect((await postern('resume')).stdout).toBe('The pause for everyone is lifted.\n');
  await sleep(2000);
  expect([await call('notes_create', NOTE), await create(token)]).toMatchObject([
    { record: NOTE.data },
    { record: NOTE.data },
  ]);
  const audited = `select tool_name, transport from system.ai_tool_calls where tool_name like 'admin.pauses.%' order by id`;
  expect(await first.sql(audited)).toEqual([
    { tool_name: 'admin.pauses.pause', transport: 'cli' },
    { tool_name: 'admin.pauses.resume', transport: 'cli' },
  ]);
  const refusals = `select outcome from system.ai_tool_calls where reason = 'AI writes are paused for everyone.'`;
  await eventually(async () => expect(await first.sql(refusals)).toEqual(Array(3).fill({ outcome: 'denied' })));
});

test("every way to write is refused, while reads, dry runs and people's own writes go on", async () => {
  const { id } = (await call('notes_create', { data: { title: 'Kept' } })).record;
  const before = await titles();
  const batch = { calls: [{ tool: 'desk_notes_create', arguments: NOTE }] };
  const bulk = { table: 'notes', operation: 'delete', where: `title = 'Kept'`, expectRows: 1 };
  await pauses().pause.mutate();
  const writes = {
    notes_create: NOTE,
    notes_update: { id, ...NOTE },
    notes_delete: { id },
    batch,
    bulk,
    automation_jot: {},
  };
  for (const [tool, args] of Object.entries(writes))
    expect([tool, (await call(tool, args)).error]).toEqual([tool, PAUSED]);
  expect((await first.call('admin', 'desk_notes_create', NOTE)).error).toEqual(PAUSED);
  const reads = {
    notes_read: { id },
    notes_list: {},
    query: { sql: 'select 1' },
    automation_look: {},
    batch: { ...batch, dryRun: true },
    bulk: { ...bulk, dryRun: true },
  };
  for (const [tool, args] of Object.entries(reads))
    expect([tool, (await call(tool, args)).error]).toEqual([tool, undefined]);

  await eventually(async () => (await statuses(first)).join() === 'connected');
  provider.play(calling(['desk_notes_list', {}], ['desk_notes_create', NOTE], ['post', {}]));
  const { toolCalls } = (await chatWith(first, 'clerk')).body;
  expect(toolCalls.map(({ error }: any) => error)).toEqual([undefined, PAUSED, PAUSED]);
  expect([await titles(), outside.calls]).toEqual([before, []]);

  await first.trpc('member').tables.notes.create.mutate({ data: { title: 'By hand' } });
  await first.trpc('member').automations.jot.run.mutate({});
  expect(await titles()).toEqual([...before, 'By hand', 'Jotted']);
});

test("a caller's pause covers all of that user's clients and nobody else, and outlasts the general one", async () => {
  const [ann, bob] = [await connectedUser(second), await connectedUser(second)];
  const otherClient = await userTokens(second.coreUrl, {
    cookie: ann.cookie,
    clientId: await registerClient(second.coreUrl),
  });
  await pauses(second).pause.mutate({ caller: ann.email });
  const errors = async () => [
    (await create(ann.token)).error,
    (await create(otherClient.access_token)).error,
    (await create(bob.token)).error,
  ];
  expect(await errors()).toEqual([PAUSED, PAUSED, undefined]);

  await pauses().pause.mutate();
  expect((await postern('resume')).stdout).toContain(
    `still paused for ${ann.email}. Lift that with --caller ${ann.id}`,
  );
  await sleep(2000);
  expect(await errors()).toEqual([PAUSED, PAUSED, undefined]);
  await pauses(second).resume.mutate({ caller: ann.email });
  expect(await errors()).toEqual([undefined, undefined, undefined]);
});

test("a caller's pause stops the agents that work for them", async () => {
  await pauses().pause.mutate({ caller: 'token:member' });
  provider.play(calling(['desk_notes_create', NOTE]));
  expect((await chatWith(first, 'clerk')).body.toolCalls).toMatchObject([{ error: PAUSED }]);
});

test('the commands migrate nothing, and work with a file that the database does not fit', async () => {
  const fields = [{ name: 'title', type: 'integer' }];
  const draft = appFile({
    name: 'desk',
    tables: [
      { name: 'notes', fields },
      { name: 'drafts', fields },
    ],
  });
  expect(await runCli(['pause', draft], first.env)).toMatchObject({ code: 0 });
  expect(await pauses().list.query()).toHaveLength(1);
  expect(await runCli(['resume', draft], first.env)).toMatchObject({ code: 0 });
  expect(await first.sql(`select to_regclass('drafts')`)).toEqual([{ to_regclass: null }]);
});

test('a pause that reaches no core is an error', async () => {
  const elsewhere = [
    [{ DATABASE_URL: '' }, 'DATABASE_URL is not set'],
    [{ DATABASE_SYSTEM_SCHEMA: 'other' }, 'No core of this version has run on that database'],
  ] as const;
  for (const [env, problem] of elsewhere) {
    const ended = await runCli(['pause', first.appPath], { ...first.env, ...env });
    expect(ended).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(problem) });
  }
});

test('with an outside issuer, the command says when it knows no such caller', async () => {
  const issuer = await startIssuer();
  const stack = await startStack({
    app: { name: 'desk', auth: { roles: [{ name: 'clerk' }] }, tables: APP.tables },
    env: issuer.env,
  });
  onTestFinished(async () => void (await stack.stop(), issuer.close()));
  const token = await issuer.tokenFor('mcp', { id: 'sub-1', role: 'member', email: 'bea@example.com' });
  await callTool(stack.mcpUrl, token, 'desk_notes_list', {});
  await eventually(async () => (await stack.sql('select from system.ai_tool_calls')).length > 0);
  const pause = (caller: string) => runCli(['pause', stack.appPath, '--caller', caller], stack.env);
  expect((await pause('bea@example.com')).stderr).toContain('this may stop nobody');
  expect((await pause('sub-1')).stderr).not.toContain('this may stop nobody');
  await sleep(2000);
  expect((await callTool(stack.mcpUrl, token, 'desk_notes_create', NOTE)).error).toEqual(PAUSED);
});

test('only an admin pauses or resumes, and only a caller that exists', async () => {
  for (const procedure of ['pause', 'resume'])
    await expect(first.trpc('member').admin.pauses[procedure].mutate()).rejects.toThrow('Only an admin');
  await expect(pauses().pause.mutate({ caller: 'token:membr' })).rejects.toThrow('member');
  await expect(pauses().pause.mutate({ caller: '' })).rejects.toThrow('caller');
  expect(await postern('pause', '--caller', 'nobody@example.com')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('nobody@example.com'),
  });
  expect(await pauses().list.query()).toEqual([]);
});

test('a run that is under way makes no further change, and sends nothing more', async () => {
  const arrived = new Promise<ServerResponse>((resolve) => web.play(resolve));
  const running = call('automation_relay', {});
  const response = await arrived;
  await pauses().pause.mutate({ caller: 'token:member' });
  json(response, {});
  expect((await running).error.message).toContain('An admin has paused AI writes');
  expect(web.requests).toHaveLength(1);
  expect(await titles()).not.toContain('Relayed');
});

test('a transaction that began before the pause does not commit', async () => {
  const { id } = (await call('notes_create', { data: { title: 'Locked' } })).record;
  const holder = new pg.Client(first.databaseUrl);
  await holder.connect();
  onTestFinished(() => holder.end());
  await holder.query(`begin; select from notes where id = ${id} for update`);
  const batch = call('batch', { calls: [{ tool: 'desk_notes_update', arguments: { id, ...NOTE } }] });
  const waiting = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  await eventually(async () => (await first.sql(waiting)).length > 0);
  await pauses().pause.mutate();
  await holder.query('commit');
  expect((await batch).error).toEqual(PAUSED);
  expect(await titles()).toContain('Locked');
});

test('a check costs no query and waits for no stuck poll, and a core that cannot read the pauses lets no write pass', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const query = vi.fn((text: string) => first.sql(text));
  const database: any = { system: 'system', query };
  const check = () => refuseIfPaused({ core: { database }, caller: { id: 'ann' } } as any);
  const watcher = watchPauses(database);
  for (let second = 0; second < 5; second++) {
    await pausesOf(database).poll();
    await Promise.all(Array.from({ length: 100 }, check));
    vi.advanceTimersByTime(1000);
  }
  await pausesOf(database).poll();
  expect(query).toHaveBeenCalledTimes(6);

  query.mockImplementationOnce(() => new Promise(() => undefined));
  vi.advanceTimersByTime(2000);
  await Promise.all([check(), check()]);
  expect(query).toHaveBeenCalledTimes(8);

  await watcher.close();
  query.mockImplementation(() => first.sql('select from missing'));
  vi.advanceTimersByTime(2000);
  await expect(check()).rejects.toThrow();
});
