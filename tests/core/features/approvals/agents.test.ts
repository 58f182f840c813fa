import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually, startStack, type Stack } from '../../../support/index.js';
import { agent, ALL_ACTIONS } from '../agents/desk-app.js';
import { mockServer, statuses, type MockServer } from '../agents/mock-server.js';
import { calling, chatWith, startProvider, type ScriptedProvider } from '../agents/scripted-provider.js';
import { automation, step } from '../automations/build.js';
import { SHOP } from './shop.js';

const tools = { tables: ['orders', 'tags'], actions: ALL_ACTIONS };
const selective = { mode: 'selective', required: ['record.create'] };
const app = {
  ...SHOP,
  agents: [
    agent('free', { tools }),
    agent('careful', { tools, approval: { ...selective, timeout: 60, escalation: { after: 1, to: 'manager' } } }),
    agent('watched', { tools, mcp: {}, approval: { mode: 'all' } }),
  ],
  automations: [
    automation('ask', {}, [step('ask', 'ai.agent', { agent: 'free', task: 'Go.' })], {
      aiAccess: { approval: { by: ['manager'] } },
    }),
  ],
};

let provider: ScriptedProvider;
let outside: MockServer;
let stack: Stack;
beforeAll(async () => {
  [provider, outside] = [await startProvider(), await mockServer('A', { pages: [['launch']] })];
  await outside.start();
  stack = await startStack({ app, env: { ...provider.env, MCP_CLIENT_SERVERS: outside.url } });
  await eventually(async () => expect(await statuses(stack)).toEqual(['connected']));
  await stack.sql(`insert into orders (title) values ('Chairs')`);
});
afterAll(async () => {
  provider?.close();
  outside?.stop();
  await stack?.stop();
});

async function call(name: string, tool: string, args: object) {
  provider.play(calling([tool, args]));
  return JSON.parse((await chatWith(stack, name)).body.reply);
}
const held = async (...what: Parameters<typeof call>): Promise<string> => (await call(...what)).error.approval.id;
const approve = async (role: string, id: string) => (await stack.trpc(role).approvals.approve.mutate({ id })).status;
const DISCOUNT = { id: '1', data: { discount: '0.5' } };

test("a table's rule holds an agent's write, and only that agent gets the result", async () => {
  const id = await held('free', 'shop_orders_update', DISCOUNT);
  expect(await stack.trpc('manager').approvals.get.query({ id })).toMatchObject({ agent: 'free', approves: 'changes' });
  expect(await approve('manager', id)).toBe('applied');
  expect((await call('free', 'shop_approvals', { id })).approvals[0].result.record.discount).toBe('0.50');
  expect((await stack.call('member', 'shop_approvals', { id })).approvals[0]).not.toHaveProperty('result');
  expect(await stack.sql('select agent, caller_id, surface from system.record_changes')).toEqual([
    { agent: 'free', caller_id: 'token:member', surface: 'api' },
  ]);
  expect((await stack.trpc('admin').admin.undo.run.mutate({ callId: id })).applied).toBe(true);
});

test("an agent's own mode asks an admin, and the escalation's role once it has waited", async () => {
  const id = await held('careful', 'shop_tags_create', { data: { label: 'New' } });
  await expect(approve('manager', id)).rejects.toThrow('There is no request');
  const { expiresAt, createdAt } = await stack.trpc('admin').approvals.get.query({ id });
  expect(Date.parse(expiresAt) - Date.parse(createdAt)).toBe(60_000);
  await eventually(async () => expect(await approve('manager', id)).toBe('applied'));
  expect((await call('careful', 'shop_tags_list', {})).records).toHaveLength(1);
});

test('with mode all, a read and an outside tool wait, and run once when approved', async () => {
  const [read, launch] = [
    await held('watched', 'shop_orders_read', { id: '1' }),
    await held('watched', 'launch', { at: 9 }),
  ];
  expect(await stack.trpc('admin').approvals.get.query({ id: launch })).toMatchObject({
    tool: 'launch',
    approves: 'arguments',
    fromModel: { arguments: { at: 9 } },
  });
  expect(outside.calls).toEqual([]);
  await Promise.allSettled([read, launch, launch].map((id) => approve('admin', id)));
  const { approvals } = await call('watched', 'shop_approvals', {});
  expect(approvals.slice(0, 2)).toMatchObject([
    { result: 'launch from A' },
    { result: { record: { title: 'Chairs' } } },
  ]);
  expect(outside.calls).toEqual(['launch']);
});

test("the approval of a run does not cover its agent's writes", async () => {
  const { error } = await stack.call('member', 'shop_automation_ask');
  provider.play(calling(['shop_orders_update', DISCOUNT]));
  expect(await approve('manager', error.approval.id)).toBe('applied');
  const { approvals } = await stack.call('member', 'shop_approvals');
  expect(approvals[0].status).toBe('pending');
  expect(approvals[1].result.output.toolCalls[0].error.approval.id).toBe(approvals[0].id);
  expect(await stack.sql('select from orders where discount = 0.5')).toEqual([]);
  expect(await approve('manager', approvals[0].id)).toBe('applied');
});
