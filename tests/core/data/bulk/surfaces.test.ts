import { afterAll, beforeAll, expect, test } from 'vitest';
import { startStack, type Stack } from '../../../support/index.js';
import { agent } from '../../features/agents/desk-app.js';
import { calling, chatWith, startProvider, type ScriptedProvider } from '../../features/agents/scripted-provider.js';
import { SHOP, STOCK } from './shop.js';

const tools = { tables: ['goods'], actions: ['record.read', 'record.update'] };
const app = {
  ...SHOP,
  auth: { strategies: [{ type: 'emailAndPassword' }] },
  agents: [
    agent('pricer', { role: 'admin', tools }),
    agent('careful', { tools, approval: { mode: 'selective', required: ['record.update'] } }),
  ],
};
const args = { table: 'goods', operation: 'update', where: 'stock > 8 or id = 1', set: { price: '1' }, dryRun: true };

let provider: ScriptedProvider;
let stack: Stack;
beforeAll(async () => {
  provider = await startProvider();
  stack = await startStack({ app, env: { ...provider.env, MCP_TOOL_MODE: 'compact' } });
  await stack.sql(STOCK);
});
afterAll(() => Promise.all([provider?.close(), stack?.stop()]));

test.each(['legacyClient', 'modernClient'] as const)('in compact mode a %s lists and calls the tool', async (kind) => {
  const client = await stack[kind]('member');
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain('shop_bulk');
  const result = await client.callTool({ name: 'shop_bulk', arguments: args });
  expect(result).toMatchObject({ structuredContent: { count: 1 } });
});

test("an agent keeps to its own tables and actions, and to its caller's rules", async () => {
  const outside = [{ where: 'exists (select from makers)' }, { operation: 'delete', set: null }];
  provider.play(
    calling(['shop_bulk', args], ...outside.map((more): [string, object] => ['shop_bulk', { ...args, ...more }])),
  );
  const { toolCalls } = (await chatWith(stack, 'pricer')).body;
  expect(JSON.parse(provider.requests[1]!.results[0]!).count).toBe(1);
  expect(toolCalls.map(({ error }: any) => error?.code)).toEqual([undefined, 'invalid_input', 'forbidden']);
  const audited = await stack.sql('select table_name, dry_run from system.ai_tool_calls where id = $1', [
    toolCalls[0].id,
  ]);
  expect(audited).toEqual([{ table_name: 'goods', dry_run: true }]);
});

test('an agent whose updates need approval may try a bulk change, and is held when it makes one', async () => {
  provider.play(calling(['shop_bulk', args]));
  const { count } = JSON.parse((await chatWith(stack, 'careful')).body.reply);
  provider.play(calling(['shop_bulk', { ...args, dryRun: false, expectRows: count }]));
  expect((await chatWith(stack, 'careful')).body.toolCalls[0].error.code).toBe('approval_pending');
});
