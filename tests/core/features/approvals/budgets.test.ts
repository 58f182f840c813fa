import { afterAll, beforeAll, expect, test } from 'vitest';
import { keepHouse } from '../../../../services/core/housekeeping.js';
import { callerOf, statementsOf } from '../../../support/calls.js';
import { link, text } from '../../../support/fields.js';
import { openCore, startStack, type Stack } from '../../../support/index.js';
import { SHOP, table } from './shop.js';

const app = {
  ...SHOP,
  tables: [
    ...SHOP.tables,
    table('boxes', [text('title')]),
    table('items', [text('title'), link('box', 'boxes', { onDelete: 'cascade' })], {
      limits: [
        { operations: ['delete'], rows: 2, per: '1h' },
        { operations: ['update', 'delete'], rows: 3, per: '1d' },
      ],
    }),
    table('refunds', [text('title')], { approval: [{ by: ['manager'] }], limits: [{ rows: 1, per: '1h' }] }),
  ],
};

let stack: Stack;
let core: Awaited<ReturnType<typeof openCore>>;
beforeAll(async () => {
  stack = await startStack({ app });
  core = await openCore(app, { DATABASE_URL: stack.databaseUrl, AUDIT_RETENTION_DAYS: '30' });
});
afterAll(async () => {
  await core?.database.close();
  await stack?.stop();
});

const add = async (name: string, data = {}): Promise<string> =>
  (await stack.trpc('admin').tables[name].create.mutate({ data })).record.id;
const countOf = async (from: string) => (await stack.sql(`select count(*)::int from ${from}`))[0].count;
const age = (caller: string, by: string) =>
  stack.sql('update system.budget_spends set created_at = created_at - $2::interval where caller_id = $1', [
    caller,
    by,
  ]);

test('the period slides, and the message says when enough rows will have left it', async () => {
  const ann = callerOf(core, 'ann');
  const remove = async () => (await ann('delete', 'notes', { id: await add('notes') })).error;
  await remove();
  await age('ann', '40 minutes');
  expect([await remove(), await remove()]).toEqual([undefined, undefined]);
  expect(await remove()).toEqual({
    code: 'limit_reached',
    message: expect.stringMatching(/at most 3 notes records in 1 hour.* in 20 minutes, at 2\d{3}-/),
  });
  await age('ann', '21 minutes');
  expect([await remove(), (await remove()).message]).toEqual([undefined, expect.stringContaining('in 39 minutes')]);
});

test('a budget goes by the user, whatever the client, and binds no person', async () => {
  const through = (clientId: string) =>
    callerOf(core, 'bea', { caller: { type: 'user', id: 'bea', role: 'member', clientId } });
  const answers = [];
  for (const client of ['a', 'b', 'c', 'd'])
    answers.push(await through(client)('delete', 'notes', { id: await add('notes') }));
  expect(answers.map(({ error }) => error?.code)).toEqual([undefined, undefined, undefined, 'limit_reached']);
  for (const caller of [callerOf(core, 'cat'), callerOf(core, 'bea', { origin: { surface: 'api' } })])
    expect(await caller('delete', 'notes', { id: await add('notes') })).toMatchObject({ deleted: true });
});

test('a cascade counts, and each of several limits holds', async () => {
  const dan = callerOf(core, 'dan');
  const box = await add('boxes');
  const [first] = [await add('items', { box }), await add('items', { box }), await add('items', { box })];
  expect((await dan('delete', 'boxes', { id: box })).error.message).toContain('waiting will not help');
  expect(await countOf('items where deleted_at is null')).toBe(3);
  await dan('update', 'items', { id: first, clear: ['box'] });
  expect(await dan('delete', 'boxes', { id: box })).toMatchObject({ deleted: true });
  expect((await dan('update', 'items', { id: first, data: { title: 'x' } })).error.message).toContain(
    'at most 3 items records in 1 day',
  );
});

test('a request spends when it is applied, and waits while the budget is used up', async () => {
  const ask = async (title: string) => (await stack.call('member', 'shop_refunds_create', { data: { title } })).error;
  const approve = ({ approval: { id } }: any) => stack.trpc('manager').approvals.approve.mutate({ id });
  const [first, second] = [await ask('First'), await ask('Second')];
  await approve(first);
  await expect(approve(second)).rejects.toThrow(/limit is used up, so the request still waits. Try again in 1 hour/);
  expect((await ask('Third')).code).toBe('limit_reached');
  await age('token:member', '1 hour');
  expect((await approve(second)).status).toBe('applied');
});

test("a table without rules has the statement of a person's write, and a write that passes its rules is one statement", async () => {
  const sentBy = async (surface: string, name: string) =>
    (
      await statementsOf(core, () =>
        callerOf(core, 'eve', { origin: { surface } })('create', name, { data: { title: 'x' } }),
      )
    ).sent;
  const [byAi, byPerson] = [await sentBy('mcp', 'boxes'), await sentBy('api', 'boxes')];
  expect(byAi.map(({ text }) => text)).toEqual([byPerson[0]!.text]);
  expect(await sentBy('mcp', 'orders')).toEqual([
    { text: expect.stringContaining('needs-approval'), values: expect.anything() },
  ]);
  expect(await countOf(`orders where title = 'x'`)).toBe(1);
});

test('housekeeping stores expiry, and drops old decided requests and spends', async () => {
  const ask = async (title: string) =>
    (await stack.call('admin', 'shop_payments_create', { data: { title } })).error.approval.id;
  const ids = [await ask('Overdue'), await ask('Old and overdue'), await ask('Old and pending')];
  await stack.sql('update system.approval_requests set expires_at = now() where id = any($1)', [ids.slice(0, 2)]);
  await stack.sql(`update system.approval_requests set created_at = now() - interval '31 days' where id = any($1)`, [
    ids.slice(1),
  ]);
  await age('ann', '3 days');
  await keepHouse(core);
  expect(
    await stack.sql('select id, status from system.approval_requests where id = any($1) order by id', [ids]),
  ).toEqual([
    { id: ids[0], status: 'expired' },
    { id: ids[2], status: 'pending' },
  ]);
  expect(await countOf(`system.approval_changes where request_id = '${ids[1]}'`)).toBe(0);
  expect([
    await countOf(`system.budget_spends where caller_id = 'ann'`),
    await countOf(`system.budget_spends where caller_id = 'bea'`),
  ]).toEqual([0, 3]);
});
