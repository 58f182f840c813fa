import { afterAll, beforeAll, expect, test } from 'vitest';
import { appFile, callTool, mcpToken, standalone, type Standalone } from '../../../support/index.js';
import { SHOP } from './shop.js';

const token = mcpToken('member');
let dev: Standalone;
const call = (tool: string, args: object) => callTool(dev.mcpUrl, token, `shop_${tool}`, args);

beforeAll(async () => {
  dev = await standalone(['dev', appFile(SHOP)], { MCP_TOKEN_MEMBER: token });
  await dev.server.start();
  for (const stock of [5, 1]) await call('goods_create', { data: { title: `Of ${stock}`, state: 'open', stock } });
});
afterAll(() => dev?.server.stop());

test('on the embedded database a bulk change is all or nothing, and leaves the one session as it was', async () => {
  const all = { table: 'goods', operation: 'update', where: 'true', expectRows: 2 };
  const update = (stock: string) => call('bulk', { ...all, set: { stock } });
  expect((await update('stock - 2')).error.message).toMatch(/^Record "2".*cannot be negative/);
  expect((await update('1 / (stock - 1)')).error.message).toContain('set.stock: division by zero');
  await Promise.all([update('stock + 1'), update('stock + 1')]);
  const deleted = await call('bulk', { ...all, operation: 'delete' });
  expect(deleted).toMatchObject({ count: 2, sample: [{ stock: 7 }, { stock: 3 }] });
  expect((await call('goods_list', {})).records).toEqual([]);
});
