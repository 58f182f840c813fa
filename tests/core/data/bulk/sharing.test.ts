import pg from 'pg';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { link } from '../../../support/fields.js';
import { eventually, freshDatabase, openCore, sqlOn } from '../../../support/index.js';
import { bulkOn } from './shop.js';

const number = { name: 'n', type: 'integer' };
const guard = (operation: string, allow: string) => ({ operations: [operation], allow, message: 'Refused.' });
const many = { relationType: 'many-to-many' };
const TABLES = [
  {
    name: 'orders',
    fields: [number],
    guards: [guard('delete', 'not exists (select from lines l where l."order" = old.id and l.n = 13)')],
  },
  {
    name: 'lines',
    fields: [number, link('order', 'orders', { onDelete: 'cascade' })],
    rowLevelPermissions: { read: { when: '"order".n >= 0' } },
    guards: [guard('delete', 'old."order".n <> 7'), guard('update', 'new.n <= new."order".n')],
  },
  {
    name: 'notes',
    fields: [number, link('order', 'orders', { onDelete: 'cascade' })],
    rowLevelPermissions: { follow: 'order' },
  },
  { name: 'labels', fields: [number] },
  {
    name: 'posts',
    fields: [number, link('labels', 'labels', many)],
    guards: [guard('update', 'cardinality(old.labels) > 1')],
  },
  { name: 'pages', fields: [number, link('cites', 'pages', many)], guards: [guard('update', 'old.n > 0')] },
];

let core: any;
let sql: ReturnType<typeof sqlOn>;
let other: pg.Client;
beforeAll(async () => {
  const DATABASE_URL = await freshDatabase();
  sql = sqlOn(DATABASE_URL);
  core = await openCore({ name: 'sharing', tables: TABLES }, { DATABASE_URL });
  await (other = new pg.Client(DATABASE_URL)).connect();
});
beforeEach(async () => {
  await sql(`truncate orders, labels, posts, pages restart identity cascade;
    insert into orders (n) select 0 from generate_series(1, 400);
    insert into lines (n, "order") select 0, id from orders order by id desc;
    insert into notes (n, "order") select 0, id from orders order by id desc; analyze`);
});
afterAll(() => Promise.all([other?.end(), core?.database.close()]));

const change = (table: string, set?: object, where = 'true') =>
  bulkOn(core, { table, operation: set ? 'update' : 'delete', where, set, dryRun: true });

describe('it takes fewer statements than it has records', () => {
  async function counted(call: () => Promise<any>) {
    const query = vi.spyOn(pg.Client.prototype, 'query');
    onTestFinished(() => query.mockRestore());
    const result = await call();
    expect(query.mock.calls.length).toBeGreaterThan(5);
    expect(query.mock.calls.length).toBeLessThan(400);
    return result;
  }

  test("where a delete's checks read only the parents and children that go with each match", async () => {
    expect(await counted(() => change('orders'))).toMatchObject({ count: 400 });
  });

  test('to find the record that fails', async () => {
    const { error } = await counted(() => change('notes', { order: 'case when id = 399 then 0 else 1 end' }));
    expect(error.message).toMatch(/^Record "399"/);
  });
});

test.each(['update orders set n = 7 where id = 9', 'update lines set n = 13 where "order" = 9'])(
  'deletes that share statements face their guards: %s',
  async (write) => {
    await sql(write);
    expect((await change('orders')).error.message).toBe('Record "9" failed, so the call wrote nothing. Refused.');
  },
);

test('a linked record loses its links one at a time', async () => {
  await sql(`insert into labels (n) values (1), (2); insert into posts (n) values (1);
    insert into posts_labels (posts_id, labels_id) values (1, 1), (1, 2)`);
  expect((await change('labels')).error.message).toMatch(/^Record "2".*Refused/);
});

test('a later match faces its guards when it loses its link to an earlier one', async () => {
  await sql('insert into pages (n) values (1), (0); insert into pages_cites values (1, 2), (2, 1)');
  expect((await change('pages')).error.message).toMatch(/^Record "1".*Refused/);
});

test('a change row shows what a trigger has done to a field that the call did not set', async () => {
  await sql(`create function move() returns trigger language plpgsql as 'begin new."order" = 5; return new; end';
    create trigger move before update on notes for each row execute function move()`);
  onTestFinished(async () => void (await sql('drop function move cascade')));
  const args = { table: 'notes', operation: 'update', where: 'id < 3', set: { n: '1' }, expectRows: 2 };
  await bulkOn(core, args, { caller: { type: 'user', id: 'root', role: 'admin' } });
  const images = await sql(`select after from system.record_changes where table_name = 'notes'`);
  expect(images).toMatchObject(Array(2).fill({ after: { n: 1, order: '5' } }));
});

describe('it locks in the order of other writes', () => {
  /** While the call waits for `held`, the holder goes on to `wanted`, which the call must not have taken. */
  async function crossing(held: string, call: () => Promise<any>, wanted: string) {
    await other.query(`begin; ${held} for update`);
    const result = call();
    const waiting = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
    await eventually(async () => (await sql(waiting)).length > 0);
    await other.query(`${wanted} for update nowait`).finally(() => other.query('rollback'));
    return result;
  }

  test.each([
    ['lines', 'a guard'],
    ['notes', 'follow'],
  ])('for %s, the parents that %s needs come first, in key order', async (table) => {
    const wanted = `select from ${table}, orders where "order" = orders.id and orders.id > 1`;
    const result = await crossing('select from orders where id = 1', () => change(table, { n: '0' }), wanted);
    expect(result).toMatchObject({ count: 400 });
  });

  test('a cascade takes the children in key order', async () => {
    const [held, wanted] = ['select from notes where id = 399', 'select from notes where id = 400'];
    await sql('update notes set n = 1 where id = 399');
    expect(await crossing(held, () => change('orders', undefined, 'id < 3'), wanted)).toMatchObject({ count: 2 });
  });
});
