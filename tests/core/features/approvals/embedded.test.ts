import { afterAll, beforeAll, expect, test } from 'vitest';
import {
  apiToken,
  appFile,
  callTool,
  mcpToken,
  standalone,
  trpcClient,
  type Standalone,
} from '../../../support/index.js';
import { automation, step } from '../automations/build.js';
import { SHOP, table } from './shop.js';

const pay = (more = {}) => [step('pay', 'record.create', { table: 'payments', data: { title: 'Rent' } }, more)];
const app = {
  ...SHOP,
  tables: [
    ...SHOP.tables,
    table(
      'shares',
      [{ name: 'parts', type: 'integer' }],
      { approval: [{ by: ['manager'] }] },
      {
        rowLevelPermissions: { read: { when: "case when caller.role = 'manager' then 100 / parts > 0 else true end" } },
      },
    ),
  ],
  automations: [automation('at-once', {}, pay()), automation('stepwise', {}, pay({ continueOnError: true }))],
};

let dev: Standalone;
beforeAll(async () => {
  const tokens = { MCP_TOKEN_MEMBER: mcpToken('member'), API_TOKEN_MANAGER: apiToken('manager') };
  dev = await standalone(['dev', appFile(app)], { ...tokens, MCP_AUTH_STRATEGY: 'token' });
  await dev.server.start();
});
afterAll(() => dev?.server.stop());

const call = (tool: string, args: object) => callTool(dev.mcpUrl, mcpToken('member'), `shop_${tool}`, args);
const inbox = () => trpcClient(dev.coreUrl, apiToken('manager')).approvals;

test.each([
  ['orders_create', { data: { discount: '0.5' } }],
  ['automation_at-once', {}],
  ['automation_stepwise', {}],
])('%s is held and applied on the embedded database, which has one connection', async (tool, args) => {
  const { id } = (await call(tool, args)).error.approval;
  await inbox().approve.mutate({ id });
  expect((await call('approvals', { id })).approvals).toEqual([{ id, status: 'applied', result: expect.anything() }]);
});

test("a value on which an approver's row rule fails keeps only its own request out of the inbox", async () => {
  await call('shares_create', { data: { parts: 0 } });
  const { id } = (await call('shares_create', { data: { parts: 4 } })).error.approval;
  expect((await inbox().list.query({ status: 'pending' })).items).toMatchObject([{ id }]);
});
