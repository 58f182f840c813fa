import { afterAll, beforeAll, expect, test } from 'vitest';
import { link, text } from '../../../support/fields.js';
import { openCore } from '../../../support/index.js';
import { existingDatabase } from '../../features/adopt/port.js';
import { statementFor } from './run.js';

// The order 999 is bob's, and the member is ann.
const SCHEMA = `
  create table buyers (id int primary key, rep text);
  create table orders (id int primary key, buyer int references buyers, total int);
  insert into buyers select i, case when i = 999 then 'bob' else 'ann' end from generate_series(1, 20000) i;
  insert into orders select i, i, case when i = 999 then 29 else 100 end from generate_series(1, 20000) i;
  create view ruled as select o.id, total, rep from orders o join buyers b on b.id = buyer;
  create view narrow as select * from ruled where rep = 'ann';
  create table notes (id int primary key, buyer int, rep text);
  insert into notes select id, id, rep from buyers;
  create view twice as select id, 0 as total, rep from buyers union all select 999, 0, '';
  analyze`;

const COSTLY_RULE =
  '(select count(*) from notes other where other.id >= notes.id and other.id <= notes.id and other.rep = caller.id) > 0';

const adopted = (name: string, more = {}) => ({
  name,
  source: { table: name },
  readOnly: true,
  fields: [{ name: 'id', type: 'integer' }, { name: 'total', type: 'integer' }, text('rep')],
  permissions: { read: 'all' },
  ...more,
});

let core: any;
beforeAll(async () => {
  const { url } = await existingDatabase(SCHEMA);
  const ruled = adopted('ruled', { rowLevelPermissions: { read: { when: 'rep = caller.id' } } });
  const notes = adopted('notes', {
    readOnly: false,
    fields: [{ name: 'id', type: 'integer' }, link('buyer', 'twice'), text('rep')],
    rowLevelPermissions: { read: { when: COSTLY_RULE } },
  });
  const tables = [ruled, adopted('narrow'), adopted('twice'), notes];
  core = await openCore({ name: 'shop', tables }, { DATABASE_URL: url });
});
afterAll(() => core.database.close());

function run(query: string, prefix = '') {
  const { text: statement, values } = statementFor(core, query);
  return core.database.query(prefix + statement, values);
}

const onBoth = (queries: string[]) =>
  queries.flatMap((query) => ['ruled', 'narrow'].map((view) => query.replace('$', view)));

test.each(
  onBoth([
    'select id from $ where 1 / (total - 29) = 1',
    'select x from generate_series(1, 2000) id left join (select id, coalesce(1 / (total - 29), 0) as x from $) s using (id) order by x offset 2000',
    'select 1 from $, lateral (select 1 / (total - 29) as x offset 0) l where x = 1',
    'select 1 from $, generate_series(1, 2, total - 29) n where n = total',
  ]),
)("a row that a view's join drops cannot fail %s", async (query) => expect(await run(query)).toEqual([]));

test('a hidden row cannot fail a path to a view whose key repeats', async () => {
  expect(await run('select id from notes where id = 999 and buyer.total = 0')).toEqual([]);
});

test('a condition on a view that can fail does not pass to the table that it is joined to', async () => {
  const query = `select (select 1 from notes n, narrow where n.id = 999 and n.buyer = total and total = 1 / z)
    from (select 0 as z offset 0) v`;
  const [hidden, missing] = await Promise.all(
    [query, query.replace('999', '30000')].map((each) => run(each).catch(({ code }: any) => code)),
  );
  expect(hidden).toEqual(missing);
});

test('a condition narrows a view only where it narrows the result', async () => {
  const query = `select k.id / 1 from (values (1), (999)) k (id) left join narrow n on n.id = k.id where n.total is null`;
  expect(await run(query)).toEqual([{ c0: 999 }]);
});

test.each(
  onBoth([
    'select total / 2 from $ where id = 5 and 100 / total > 0',
    'select (select total / 2 from $ where id = n) from generate_series(1, 3) n',
    'select sum(total) from (select 5 as id limit 1) k join $ using (id)',
  ]),
)('%s keeps to the index', async (query) => {
  expect(JSON.stringify(await run(query, 'explain '))).not.toContain('Seq Scan');
});
