import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { offsetAt } from '../../../../services/core/model/queries/positions.js';
import { link, text } from '../../../support/fields.js';
import { openCore } from '../../../support/index.js';
import { statementFor } from './run.js';

const RULES = {
  'no rule, for a deleted row': undefined,
  'a plain rule': 'owner = caller.id',
  'a costly rule': "lower(upper(lower(upper(lower(upper(lower(upper(owner)))))))) = caller.id or md5(md5(owner)) = 'x'",
  'a rule with a costly subquery':
    '(select count(*) from staff other where other.id = staff.id and other.owner = caller.id) > 0',
  'a rule with a subquery': 'exists (select from grants where grants.login = caller.id and grants.owner = staff.owner)',
};

/** Each fails if it is computed for the row 999, which is hidden, or because that row exists. */
const PROBES = [
  'select id from staff where id = 999 and 1 / (pay - 29) > 0',
  'select id from staff where id = 999 and note::integer > 0',
  "select id from staff where id = 999 and note like 'secre\\'",
  'select id from staff where id = 999 and (pay = 0 or 1 / (select count(*) - 3 from grants) > 0)',
  'select id from staff where id = 999 and (pay = 0 or (select id from grants) > 0)',
  'select * from (select id, 1 / (pay - 29) as x from staff) s where id = 999 and x > 0',
  'select * from (select id, pay from staff group by id, pay) s where id = 999 and 1 / (pay - 29) > 0',
  'select * from (select id, pay from staff union all select id, 0 from grants) s where id = 999 and 1 / (pay - 29) > 0',
  'with s as (select * from staff) select id from s where id = 999 and 1 / (pay - 29) > 0',
  'with bad as (select 1 / (id - id) as x from grants) select id from staff where id = 999 and (pay = 0 or exists (select from bad where x = 1))',
  'select pay from staff where id = 999 group by pay having 1 / (pay - 29) > 0',
  'select 1 from staff a join staff b on b.id = a.id + 998 and 1 / (b.pay - 29) > a.id where a.id = 1',
  'select 1 from grants g left join staff s on s.id = 999 and 1 / (s.pay - 29) > g.id where s.id is not null',
  'select 1 from grants g, lateral (select 1 / (pay - 29) as x from staff where id = 999) s where x = g.id',
  'select 1 from grants where id = 1 and id in (select 1 / (pay - 29) from staff where id = 999)',
  'select id from staff s where id = 999 and exists (select from grants where 1 / (s.pay - 28 - id) > 0)',
  'select id from staff where id = 999 and ratio > 0',
  'select id from staff where id = 999 and (pay is null or (select id = 1 from grants))',
  'select id from grants where staff.ratio > 0',
  'select id from staff s join (select 999 as id) k using (id) where 1 / (id - 999) > 0',
  'select id from staff where id = 999 and case when pay = 29 then 1e400 else 0 end > 0::float8',
  "select id from staff where id = 999 and coalesce(case when pay = 29 then date '5000000-01-01' end, created_at) is null",
  "select id from staff where id = 999 and case when pay = 29 then '{1}'::json[] end = '{1}'::json[]",
  `select id from staff, (select 'a' collate "C" as x, 'b' collate "POSIX" as y) c where id = 999 and case when pay = 29 then x end < y`,
  'select id from staff where id = 999 and (pay = 0 or exists (select from grants offset -1))',
  'select id from staff s where id = 999 and exists (select from (select from grants where id < s.pay limit -1) g)',
  "select id from staff s where id = 999 and exists (select from (select date '5000000-01-01' as day where s.pay = 29 union select now()) g)",
  'select id from staff where id = 999 and (pay = 0 or 0::float8 > (select max(1e400) from grants))',
  'select id from staff where id = 999 and pay = 29 and 1 / floor(random()) > 0',
  "select id from staff where note like 'secre\\'",
  'select 1 from grants left join (select id, 0 as z from staff where id = 999 and pay = 29) s on true where s.id > 0 and 1 / z > 0',
  'select 1 from grants g left join lateral (select id, g.id - 1 as z from staff where id = 999) s on true where s.id > 0 and 1 / z > 0',
  "select id from staff where id = 999 and length('\\xff', case when pay = 29 then 'UTF8' end) > 0",
  "select id from staff where id = 999 and length('\\xff', left('UTF8', pay)) > 0",
  "select id from staff where id = 999 and case when pay = 29 then 1e400 end > abs('1')",
  "select id from staff, (select 999 as k, 1e400 as x offset 0) v where id = k and (pay <> 29 or x > abs('1'))",
  "select id from staff, (select 999 as k, 1e400 as x offset 0) v where id = k and (pay <> 29 or x > + '1')",
  "select id from staff where id = 999 and coalesce(case when pay = 29 then '5000000-01-01' else current_date end, created_at) is not null",
  `select id from staff s where id = 999 and exists (select from (with recursive r as
    (select 1 as n where s.pay = 29 union all select n from r) select max(n) from r) endless where max > 0)`,
  "select id from staff where note like any (array['secre' || chr(92)])",
  'select z from (select id, 0 as z from staff where id = 999) s where 1 / z > 0 group by grouping sets (z, id)',
  'select 1 from (select id, 0 as z from staff where id = 999) s full join grants g on 1 / z > 0 where s.id > 0 and g.id > 0',
  `with s as not materialized (select * from staff)
    select id from s where id = 999 and (1 / (pay - 29) > 0 or (select id = 0 from s limit 1))`,
  'select 1 from staff s, lateral (select where s.pay in (select id from grants where login::int > 0)) l where id = 999',
];

describe.each(Object.entries(RULES))('under %s', (_name, when) => {
  let core: any;
  beforeAll(async () => {
    const ratio = { name: 'ratio', type: 'formula', formula: '1 / (pay - 29)', resultType: 'integer' };
    core = await openCore({
      name: 'firm',
      tables: [
        {
          name: 'staff',
          fields: [text('owner'), text('note'), { name: 'pay', type: 'integer' }, ratio],
          rowLevelPermissions: when && { read: { when } },
        },
        { name: 'grants', fields: [text('login'), text('owner'), link('staff', 'staff')] },
      ],
    });
    await core.database.query(`
      insert into staff (id, owner, note, pay) select i, 'ann', i, 100 from generate_series(1, 20000) i where i <> 999;
      insert into staff (id, owner, note, pay) select i, 'bob', 'secret', 29
        from unnest(array[999, 20001, 20002, 20003]) i;
      insert into grants (id, login, owner, staff) values (1, 'ann', 'ann', 999), (2, 'bob', 'bob', 1), (3, 'cy', 'cy', 2);
      update staff set deleted_at = now() where owner = 'bob' and ${when === undefined};
      analyze`);
  });
  afterAll(() => core.database.close());

  const run = (query: string, prefix = '') => {
    const statement = statementFor(core, query);
    return core.database.query(prefix + statement.text, statement.values);
  };

  test.each(PROBES)('a hidden row cannot fail %s', async (query) => expect(await run(query)).toEqual([]));

  test.runIf(when)('what fails with no row fails whether or not there is one', async () => {
    for (const id of [999, 30_000]) {
      const query = `select id from staff where id = ${id} and (pay = 0 or created_at > now() + interval '300000 years')`;
      await expect(run(query)).rejects.toThrow('timestamp out of range');
    }
  });

  test.each([
    'select id from staff where id = $ and pay = 29 and pay > (select 1 / (count(*) - 3) from grants)',
    'select id from staff where id = $ and pay = 29 and pay = (select id from grants)',
    'select id from staff where id = $ and pay = 29 and pay in (select id from grants where 1 / (id - id) = 0)',
    'select 1 from staff, (values (1), (2)) v (x) where id = $ and pay = x and x = (select id from grants)',
    'select 1 from staff, (values (1), (2)) v (x) where id = $ and pay = x and x = 1 + (select id from grants)',
    `select 1 from staff, (select many.pay as x, k from staff many, (select $ as k, 0 as z offset 0) v
      where many.pay = 1 / z) q where id = k and pay = x`,
    `select 1 from (select $ as k, 0 as z offset 0) v, staff many,
      lateral (select from staff s where s.id = k and s.pay = many.pay) l where many.pay = 1 / z`,
    `select 1 from staff s, (select pay as x from staff) q
      where s.id = $ and s.pay = x and x = abs(1 / case when (now(), 1) > (now(), 0) then 0 else 1 end)`,
    `select (select 1 from staff s, (select pay as x, pay = 1 / z as holds from staff) q
      where s.id = $ and s.pay = x and holds) from (select 0 as z offset 0) v`,
    `select (select 1 from (select s.id, g.pay as x, s.pay = g.pay as holds from staff s, staff g) q
      where id = $ and holds and x = 1 / z) from (select 0 as z offset 0) v`,
    `select (select id from staff where id = $ and created_at in (day, day))
      from (select '5000000-01-01' as day union all select current_date offset 0) d`,
    `with recursive r as (select current_date as day, 1 as n union all select date '5000000-01-01',
      coalesce((select id from staff where id = $ and created_at in (day, day)), n + 1) from r where n < 3) select n from r`,
    `select 1 from (select '5000000-01-01' as created_at, $ as k union all select current_date, 1 offset 0) d
      full join staff using (created_at) where id = k and created_at is null`,
    `with recursive r as (select created_at as at, 1 as n from staff where id = 1 union all select '4714-11-25 BC',
      coalesce((select id from staff where id = $ and (pay = 0 or date_trunc('year', at) is null)), n + 1)
      from r where n < 3) select n from r`,
  ])('%s ends alike for a hidden row and for none', async (query) => {
    const [hidden, missing] = await Promise.all(
      ['999', '30000'].map((id) => run(query.replace('$', id)).catch(({ code }: any) => code)),
    );
    expect(hidden).toEqual(missing);
  });

  test('a visible row still can', async () => {
    await expect(run('select id from staff where id = 1 and 1 / (pay - 100) > 0')).rejects.toThrow('division by zero');
  });

  test.each([
    'select id from staff where id = 5 and 1 / pay >= 0 and 1 / id >= 0',
    'select s.pay from grants g join staff s on s.id = g.staff where g.id = 2 and s.pay / 2 > 0',
    'select pay from staff where id in (select staff from grants where id = 2)',
    'select pay from staff where id in (select staff from grants where id % 3 = 2)',
    "select pay from staff where id = (select staff from grants where login ~ '^b')",
    'select pay from staff where id > (select max(id) - 3 from staff)',
    'select pay from staff s join (select sum(id)::int as n, count(*) as total from grants) g on s.id = g.total',
    'select pay from generate_series(1, 3) n join staff on id = n',
    'select pay from staff where (id, pay) > (19990, 0)',
    'select pay from grants g join staff s on s.id = coalesce(g.staff, 0) where g.id = 2',
    'select pay from grants g join staff s on s.id in (g.id, g.staff) where g.id = 2',
    'select pay from (select id, staff from grants) g join staff s on s.id = g.staff where g.staff % 2 = 1',
  ])('%s keeps to the index', async (query) => {
    const plan = JSON.stringify(await run(query, 'explain '));
    expect(plan).toMatch(/(Index Scan using \w+|Bitmap Heap Scan) on staff/);
    expect(plan).not.toContain('Seq Scan on staff');
  });

  test("an error's place is found in the caller's text", async () => {
    const query = "select 'é', id from staff where pay > 0 and note + pay > 1";
    const { text: marked, values } = statementFor(core, query, { marksPositions: true });
    const { position } = await core.database.query(marked, values).catch((error: any) => error);
    expect(offsetAt(marked, Number(position))).toBe(Buffer.from(query).indexOf('+'));
  });
});
