import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startStack, type Stack } from '../../../support/index.js';
import { BILLING, changing, clientsOf } from './billing.js';

let stack: Stack;
let { call, ask, approve, add, edit, admin, inbox } = {} as ReturnType<typeof clientsOf>;
beforeAll(async () => {
  stack = await startStack({ app: BILLING });
  ({ call, ask, approve, add, edit, admin, inbox } = clientsOf(stack));
});
afterAll(() => stack?.stop());

const askedYesterday = (id: string) =>
  stack.sql(`update system.approval_requests set created_at = created_at - interval '24 hours' where id = $1`, [id]);

describe('a request is applied', () => {
  test.each(['quote-number', 'keep-id', 'stamp'])('although %s writes what the server generates', async (name) => {
    const id = await ask(`automation_${name}`);
    await sleep(1100);
    expect(await approve(id)).toBe('applied');
  });

  test('on the next day, with that day for today', async () => {
    const id = await ask('bulk', changing(`id = ${await add('invoices')}`, 1, { due: 'current_date' }));
    await askedYesterday(id);
    const [{ after }] = await stack.sql('select after from system.approval_changes where request_id = $1', [id]);
    const due = JSON.stringify(new Date(Date.parse(JSON.parse(after.due)) - 86_400_000).toISOString().slice(0, 10));
    await stack.sql('update system.approval_changes set after = after || $2 where request_id = $1', [id, { due }]);
    expect(await approve(id)).toBe('applied');
  });
});

describe('a request is stale', () => {
  test('when its run would choose another key for a new record', async () => {
    const customer = await add('customers', { code: '1001' });
    const id = await ask('automation_open-account', { id: customer });
    await edit('customers', customer, { code: '2002' });
    expect(await approve(id)).toBe('stale');
  });

  test("when an amount has moved just as the new record's id has", async () => {
    const seats = Number(await add('invoices')) + 1;
    const customer = await add('customers', { seats });
    const id = await ask('automation_bill-seats', { id: customer });
    expect((await inbox.get.query({ id })).fromModel.changes[0].recordId).toBe(String(seats));
    await edit('customers', customer, { seats: seats + 1 });
    expect(await approve(id)).toBe('stale');
  });

  test('when a date that it copies was put off by a day overnight', async () => {
    const invoice = await add('invoices', { delivery: '2030-05-01' });
    const id = await ask('bulk', changing(`id = ${invoice}`, 1, { due: 'delivery + 30' }));
    await askedYesterday(id);
    await edit('invoices', invoice, { delivery: '2030-05-02' });
    expect(await approve(id)).toBe('stale');
  });
});

describe('a delete that is held for the links that it takes', () => {
  test('shows them, and is stale once there are more', async () => {
    const label = await add('labels');
    const invoice = await add('invoices', { memo: 'Chairs', labels: [label, await add('labels')] });
    const id = await ask('labels_delete', { id: label });
    expect((await inbox.get.query({ id })).fromModel.changes).toMatchObject([
      { table: 'labels', operation: 'delete' },
      {
        table: 'invoices',
        recordId: invoice,
        indirect: true,
        fields: [{ field: 'labels', links: true, before: [label], after: [] }],
        unchanged: { memo: 'Chairs' },
      },
    ]);
    await add('invoices', { labels: [label] });
    expect(await approve(id)).toBe('stale');
    expect(await approve(await ask('labels_delete', { id: label }))).toBe('applied');
  });

  test('needs an approver who may read their records', async () => {
    const label = await add('labels');
    await add('invoices', { region: 'south', labels: [label] });
    await expect(approve(await ask('labels_delete', { id: label }))).rejects.toThrow('may not read');
  });
});

describe('an approver gets no value from when a record was hidden', () => {
  test('though it has since come into view', async () => {
    const invoice = await add('invoices', { region: 'south', memo: 'Secret' });
    const id = await ask('invoices_update', { id: invoice, data: { amount: 4 } });
    await edit('invoices', invoice, { region: 'north', memo: 'Public' });
    await expect(inbox.get.query({ id })).rejects.toThrow('may not read');
    expect((await inbox.list.query()).items).not.toContainEqual(expect.objectContaining({ id }));
  });

  test('nor on a later page', async () => {
    await stack.sql(`insert into invoices (memo) select 'Paged' from generate_series(1, 60)`);
    const last = await add('invoices', { region: 'south', memo: 'Paged' });
    const id = await ask('bulk', changing("memo = 'Paged'", 61, { amount: '1' }));
    await edit('invoices', last, { region: 'north' });
    const { nextCursor: cursor } = await inbox.get.query({ id });
    await expect(inbox.get.query({ id, cursor })).rejects.toThrow('may not read');
  });
});

test('a client that polls gets the result together with the status', async () => {
  await stack.sql(`
    create function stall() returns trigger language plpgsql as 'begin perform pg_sleep(0.4); return new; end';
    create trigger stall before update of result on system.approval_requests for each row execute function stall()`);
  onTestFinished(async () => void (await stack.sql('drop function stall cascade')));
  const id = await ask('invoices_create', { data: { amount: 5 } });
  const approving = approve(id);
  let entry;
  do [entry] = (await call('approvals', { id })).approvals;
  while (entry.status === 'pending');
  expect(entry).toMatchObject({ status: await approving, result: { record: { amount: 5 } } });
});

test('erasing a record empties the request that created it, where it had another id', async () => {
  const id = await ask('customers_create', { data: { name: 'Zebulon Quist' } });
  await approve(id);
  const { result } = (await call('approvals', { id })).approvals[0];
  await admin.admin.erase.run.mutate({ table: 'customers', key: result.record.id });
  for (const table of ['approval_requests', 'approval_changes', 'ai_tool_calls'])
    expect(await stack.sql(`select from system.${table} kept where kept::text like '%Zebulon%'`), table).toEqual([]);
});

test('a request for 10,000 records opens quickly, before PostgreSQL has counted them', async () => {
  await stack.sql(`alter table invoices set (autovacuum_enabled = off);
    insert into invoices (memo) select 'Many' from generate_series(1, 10000)`);
  const timed = async (work: () => Promise<unknown>) => {
    const start = performance.now();
    await work();
    return performance.now() - start;
  };
  let id = '';
  const holding = await timed(async () => (id = await ask('bulk', changing("memo = 'Many'", 10_000, { amount: '1' }))));
  expect(await timed(() => inbox.get.query({ id }))).toBeLessThan(holding / 2);
  expect(await approve(id)).toBe('applied');
});
