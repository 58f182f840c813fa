import { afterAll, beforeAll, expect, test } from 'vitest';
import { text } from '../../../support/fields.js';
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
  analyze`;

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
  core = await openCore({ name: 'shop', tables: [ruled, adopted('narrow')] }, { DATABASE_URL: url });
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
