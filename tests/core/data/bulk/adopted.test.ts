import { afterAll, beforeAll, expect, test } from 'vitest';
import { link } from '../../../support/fields.js';
import { freshDatabase, openCore, sqlOn } from '../../../support/index.js';
import { bulkOn, inBulk } from './shop.js';

const SCHEMA = `
  create table bins (id int primary key, n int, total int);
  create table marks (like bins including all);
  create table plain (like bins including all);
  insert into bins select id, id from generate_series(1, 3) id;
  insert into marks table bins;
  insert into plain table bins;
  create table staff (id int primary key, n int, total int, boss int references staff);
  insert into staff (id, boss) values (1, null), (2, 1), (3, 1);
  create function add_up() returns trigger language plpgsql as $$ begin
    if new.n > 99 then raise exception 'Too many'; end if;
    update bins set total = (select sum(n) from bins) where id = new.id;
    return null;
  end $$;
  create trigger add_up after update of n on bins for each row execute function add_up();
  create function mark() returns trigger language plpgsql as
    $$ begin update marks set n = 0 where id = old.id; return null; end $$;
  create trigger mark before delete on marks for each row execute function mark()`;

const adopted = (name: string, more: object) => ({
  name,
  source: { table: name },
  fields: ['id', 'n', 'total'].map((field) => ({ name: field, type: 'integer' })),
  ...more,
});

let core: any;
let sql: ReturnType<typeof sqlOn>;
beforeAll(async () => {
  const DATABASE_URL = await freshDatabase();
  await (sql = sqlOn(DATABASE_URL))(SCHEMA);
  const tables = [
    adopted('bins', { aiAccess: inBulk(3) }),
    adopted('marks', { aiAccess: inBulk(3) }),
    adopted('plain', { aiAccess: true }),
    adopted('staff', {
      fields: [{ name: 'id', type: 'integer' }, link('boss', 'staff')],
      aiAccess: inBulk(3),
    }),
  ];
  core = await openCore({ name: 'old', tables }, { DATABASE_URL });
});
afterAll(() => core?.database.close());

const change = (table: string, set?: object, more?: object) =>
  bulkOn(core, { table, operation: set ? 'update' : 'delete', where: 'true', set, expectRows: 3 }, more);
const logged = (table: string, field: string) =>
  sql(
    `select operation, after -> '${field}' as value from system.record_changes where table_name = '${table}' order by id`,
  );

test("each record's trigger runs before the next is written, and its work is logged", async () => {
  expect((await change('bins', { n: 'n * 50' })).error.message).toMatch(/^Record "2".*A rule in the database refused/);
  await change('bins', { n: 'n * 10' });
  expect(await logged('bins', 'total')).toEqual([15, 33, 60].map((value) => ({ operation: 'update', value })));
});

test('a delete that a trigger turns into a mark is logged as an update', async () => {
  expect(await change('marks')).toMatchObject({ count: 3 });
  expect(await logged('marks', 'n')).toEqual(Array.from({ length: 3 }, () => ({ operation: 'update', value: 0 })));
});

test('a foreign key without onDelete stops the delete of a record that a later match points at', async () => {
  expect((await change('staff')).error.message).toMatch(/^Record "1".*still in use/);
});

test('a role whose rights come from aiAccess needs bulk there, on a frontend too', async () => {
  expect((await change('plain')).error.code).toBe('forbidden');
  expect(await change('plain', undefined, { caller: { type: 'user', id: 'root', role: 'admin' } })).toMatchObject({
    count: 3,
  });
});
