import { describe, expect, test } from 'vitest';
import { statementsOf } from '../../../support/calls.js';
import { clientOf, refused, SHOP, useCores } from './shop.js';

const triggers = (timing: string) => `
  create function idle() returns trigger language plpgsql as $$ begin return coalesce(new, old); end $$;
  ${SHOP.tables.map(({ name }) => `create trigger idle ${timing} insert or update or delete on ${name} for each row execute function idle();`).join('')}`;

describe.each([
  ['no triggers', ''],
  ['BEFORE triggers', triggers('before')],
  ['AFTER triggers', triggers('after')],
])('with %s', (_name, after) => {
  const { ann, cores, sql } = useCores(SHOP, { after });
  const admin = clientOf(() => cores[0], 'root', 'admin');
  const system = clientOf(() => cores[0], 'bo', 'member', { origin: { surface: 'api', step: 'system' } });
  const changes = async () => (await sql('select count(*)::int from system.record_changes'))[0].count;
  async function order(status: string, data = {}, lines = 0) {
    const id = await ann.add('orders', data);
    const lineIds = [];
    while (lineIds.length < lines) lineIds.push(await ann.add('lines', { order: id }));
    await ann.update('orders', id, { status });
    return [id, ...lineIds] as [string, string, ...string[]];
  }

  test('new has defaults and filled fields, and the caller is the real one under runAs: system', async () => {
    expect(await system.create('orders', {})).toMatchObject({ record: { status: 'draft', owner: 'bo' } });
    expect(await ann.create('orders', { status: 'shipped' })).toEqual({
      ...refused('Starts as a draft.'),
      reason: "The guard tables[orders].guards[0] refuses it: status = 'draft' and new.owner = caller.id",
    });
  });

  test('null refuses', async () => {
    expect(await ann.create('orders', { status: null })).toMatchObject(refused('Starts as a draft.'));
  });

  test('a guard binds members, admins and the system, and a refusal stores nothing', async () => {
    const [id] = await order('shipped');
    const logged = await changes();
    for (const client of [ann, admin, system]) {
      expect(await client.update('orders', id, { status: 'draft' })).toMatchObject(refused('It has shipped.'));
      expect(await client.remove('orders', id)).toMatchObject(refused('It has shipped.'));
    }
    expect(await sql(`select status, deleted_at from orders where id = ${id}`)).toEqual([
      { status: 'shipped', deleted_at: null },
    ]);
    expect(await changes()).toBe(logged);
  });

  test('a missing record is not found', async () => {
    for (const table of ['orders', 'lines']) {
      expect((await ann.update(table, '9999', table === 'lines' ? { quantity: 1 } : { note: 'x' })).error.code).toBe(
        'not_found',
      );
      expect((await ann.remove(table, '9999')).error.code).toBe('not_found');
    }
  });

  test('a path from old reads the parent that the record had', async () => {
    const [[, packedLine], [draft, draftLine]] = [await order('packed', {}, 1), await order('draft', {}, 2)];
    expect(await ann.update('lines', packedLine, { order: draft })).toMatchObject(refused('Its order is packed.'));
    expect(await ann.remove('lines', packedLine)).toMatchObject(refused('Its order is packed.'));
    expect(await ann.update('lines', draftLine, { quantity: 2 })).toMatchObject({ record: { quantity: 2 } });
    expect(await ann.remove('lines', draftLine)).toMatchObject({ deleted: true });
  });

  test('a path from new counts the record that is written, once', async () => {
    const [[full, line], [, stray]] = [await order('draft', {}, 3), await order('draft', {}, 1)];
    expect(await ann.create('lines', { order: full })).toMatchObject(refused('At most 3 lines.'));
    expect(await ann.update('lines', stray, { order: full })).toMatchObject(refused('At most 3 lines.'));
    expect(await ann.update('lines', line, { quantity: 5 })).toMatchObject({ record: { quantity: 5 } });
  });

  test('a subquery sees the live rows from before the write', async () => {
    const id = await ann.add('slots', { name: 'noon' });
    expect(await ann.create('slots', { name: 'noon' })).toMatchObject(refused('Taken.'));
    await ann.remove('slots', id);
    expect(await ann.create('slots', { name: 'noon' })).toHaveProperty('record');
  });

  test.each([false, true])('each write of a batch sees those before it (dry run: %s)', async (dryRun) => {
    const lines = (count: number): any[] => [
      ['create', 'orders', { data: {} }],
      ...Array(count).fill(['create', 'lines', { data: { order: { $result: 0 } } }]),
    ];
    expect((await ann.batch(lines(3), dryRun)).results).toHaveLength(4);
    expect(await ann.batch(lines(5), dryRun)).toMatchObject(
      refused('Call 4 failed, so the batch wrote nothing. At most 3 lines.'),
    );
    const twice = Array(2).fill(['create', 'slots', { data: { name: 'dusk' } }]);
    expect(await ann.batch(twice, dryRun)).toMatchObject(refused('Call 1 failed, so the batch wrote nothing. Taken.'));
    const orders: any[] = ['draft', 'shipped', 'draft'].map((status) => ['create', 'orders', { data: { status } }]);
    expect(await ann.batch(orders, dryRun)).toMatchObject(
      refused('Call 1 failed, so the batch wrote nothing. Starts as a draft.'),
    );
  });

  test("a cascade faces the children's guards, which still see their parent", async () => {
    const [[packed], [draft]] = [await order('packed', {}, 2), await order('draft', {}, 2)];
    const live = (id: string) => sql(`select from lines where "order" = ${id} and deleted_at is null`);
    expect(await admin.remove('orders', packed)).toMatchObject(refused('Its order is packed.'));
    expect(await live(packed)).toHaveLength(2);
    expect(await admin.remove('orders', draft)).toMatchObject({ deleted: true });
    expect(await live(draft)).toHaveLength(0);
  });

  test('clearing a relation is an update, by onDelete and by onUpdate', async () => {
    const [used, spare] = [await ann.add('coupons', { code: 'used' }), await ann.add('coupons', { code: 'spare' })];
    await order('shipped', { coupon: 'used' });
    const [draft] = await order('draft', { coupon: 'spare' });
    expect(await ann.remove('coupons', used)).toMatchObject(refused('It has shipped.'));
    expect(await ann.update('coupons', used, { code: 'other' })).toMatchObject(refused('It has shipped.'));
    expect(await ann.remove('coupons', spare)).toMatchObject({ deleted: true });
    expect(await sql(`select coupon from orders where id = ${draft}`)).toEqual([{ coupon: null }]);
  });

  test('a link faces the guards of the declaring record, from either end', async () => {
    const [kept, other] = [await ann.add('tags', { name: 'a' }), await ann.add('tags', { name: 'b' })];
    const [id] = await order('shipped', { tags: [kept] });
    expect(await ann.update('orders', id, { tags: [] })).toMatchObject(refused('It has shipped.'));
    expect(await ann.update('tags', kept, { orders: [] })).toMatchObject(refused('It has shipped.'));
    expect(await ann.update('tags', other, { orders: [id] })).toMatchObject(refused('It has shipped.'));
    expect(await ann.create('tags', { name: 'c', orders: [id] })).toMatchObject(refused('It has shipped.'));
    const [draft] = await order('draft');
    expect(await ann.update('tags', kept, { orders: [id, draft] })).toHaveProperty('record');
  });

  test('deleting a linked record faces the guards of the one that loses the link', async () => {
    const [used, spare] = [await ann.add('tags', { name: 'a' }), await ann.add('tags', { name: 'b' })];
    const [shipped] = await order('shipped', { tags: [used] });
    const [draft] = await order('draft', { tags: [used, spare] });
    const logged = await changes();
    expect(await admin.remove('tags', used)).toMatchObject(refused('It has shipped.'));
    expect(await changes()).toBe(logged);
    expect(await ann.remove('tags', spare)).toMatchObject({ deleted: true });
    expect(await ann.remove('orders', draft)).toMatchObject({ deleted: true });
    expect(await admin.update('tags', used, { orders: [shipped] })).toHaveProperty('record');
  });

  test('at the other end, only the guards that read the links have a say', async () => {
    // With no name, this tag fails "old.name = new.name" on any update of its own.
    const tag = await ann.add('tags');
    await ann.add('orders', { tags: [tag] });
    await ann.add('orders', { tags: [tag] });
    expect(await ann.create('orders', { tags: [tag] })).toMatchObject(refused('On 2 orders at most.'));
    expect(await ann.update('orders', await ann.add('orders'), { tags: [tag] })).toMatchObject(
      refused('On 2 orders at most.'),
    );
  });

  if (after.includes('idle after')) return;

  test('a guard over the record alone adds no statement', async () => {
    const id = await ann.add('orders');
    const { sent, result } = await statementsOf(cores[0], () => ann.update('orders', id, { note: 'x' }));
    expect(result.record.note).toBe('x');
    expect(sent.map(({ text }) => text.includes('guard:1:orders'))).toEqual([true]);
  });
});
