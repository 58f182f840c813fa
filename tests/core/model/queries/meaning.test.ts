import pg from 'pg';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openWorld } from '../expressions/world.js';
import { statementFor } from './run.js';

let world: Awaited<ReturnType<typeof openWorld>>;
let client: pg.Client;
beforeAll(async () => {
  world = await openWorld();
  client = new pg.Client({
    connectionString: world.core.config.DATABASE_URL,
    types: { getTypeParser: () => String } as any,
  });
  await client.connect();
  // Real tables, since PostgreSQL knows what depends on a key only in those.
  await client.query(`create schema copy; set search_path = copy`);
  for (const table of ['teams', 'labels', 'things']) {
    await client.query(`create table ${table} as select * from public.${table} where deleted_at is null;
      alter table ${table} add primary key (id)`);
  }
});
afterAll(async () => {
  await client.end();
  await world.core.database.close();
});

const run = (text: string, values: unknown[] = []) => client.query({ text, values, rowMode: 'array' });

const QUERIES = String.raw`
  select id, title, (done or n > 0) is null, -n ^ 2, n::text, 1, 'a', null, case when done then 1 end from things order by 1
  select id, name from teams t where t.open is not false and name between symmetric 'z' and 'a' order by name desc
  select t.name, count(x.id), sum(x.price * x.n) filter (where x.done) from teams t left join things x on x.team = t.id group by t.id order by t.id
  select t.id, t.name || '!' from teams t group by 1 having length(t.name) > 3 order by t.parent
  select date_trunc('month', at) as month, count(*) from things group by month order by month nulls first
  select extract(year from day) + 1, count(*) from things where 10 / nullif(n, 0) <> 5 group by extract(year from day) order by 1
  select status, done, grouping(status, done), count(*) from things group by cube (status, done) order by 3, 1, 2
  select status, done, count(*) from things group by grouping sets ((status, done), rollup (1), ()) order by 1, 2, 3
  select status, count(*) from things group by distinct rollup (status), rollup (status) order by 1, 2
  select percentile_cont(0.5) within group (order by n), mode() within group (order by status), rank(1) within group (order by n) from things
  select percentile_disc(array[0.25, 0.75]) within group (order by price desc), corr(n, price), stddev(n) from things
  select id, rank() over (partition by done order by n desc), lag(n, 1, 0) over w, sum(n) over (w rows between 1 preceding and current row) from things window w as (order by id) order by id
  select id, sum(n) over (order by id range between unbounded preceding and 1 following exclude current row), count(*) over (order by done groups 1 preceding exclude ties), avg(n) over (order by id rows between current row and unbounded following), max(n) over () from things order by id
  select status, sum(count(*)) over (order by status) from things group by status order by status
  select distinct on (done is null) id from things order by done is null, id desc
  select distinct status from things order by status
  select id from things order by done is null fetch first 1 row with ties
  select id from things order by id offset 1 limit 2
  select id from things order by id limit all
  select id, l.name from teams join labels l using (id) order by id
  select id, name from teams natural full join labels order by 1, 2
  select * from (select id, n from things) a join (select id, name from teams) b using (id) order by 1
  select t.id, l.* from teams t cross join lateral (select max(n), t.name from things where team = t.id) l order by 1
  select t.id, x.id from teams t right join things x on x.team = t.id and 1 / t.id > 0 order by 2
  select x.id, coalesce(1 / t.id, -1) from things x left join teams t on t.id = x.team where 1 / coalesce(t.id, 1) >= 0 order by 1
  with recursive up (id, depth, path) as (select id, 0, name::text from teams where parent is null union all select t.id, depth + 1, path || '/' || name from teams t join up on t.parent = up.id) select * from up order by id
  with teams as materialized (select id from teams where open), more as not materialized (select * from teams) select * from more
  (select id from teams order by id desc limit 1) union all (select n from things intersect select 7) except select 0 order by id
  select * from (values (1, 'a'), (2, null)) v (k, s) order by k desc
  values (2), (1) order by 1
  select d::date, i from generate_series(date '2024-01-01', '2024-01-03', '1 day') d, generate_series(1, 2) i order by 1, 2
  select id, tag, place from things, unnest(tags) with ordinality u (tag, place) order by 1, 3
  select key, value from things, jsonb_each_text(data) where id = 1 order by key
  select e, e.value from things, jsonb_array_elements(data -> 'k') e where id = 1
  select id from things where (n, done) in ((7, true), (0, null)) or (id, n) > (3, 0) or (id, team) in (select 2, 3) order by 1
  select id from things x where n > (select avg(n) from things) or exists (select * from teams where id = x.team and not open) or team not in (select id from teams) order by 1
  select id from things where title ilike any (array['ann%', 'b%']) and 'a' = any ((select tags from things where id = 1)::text[]) order by 1
  select id from things where at > now() - interval '100 years' and day < current_date + 1 and title similar to '%' order by 1
  select string_agg(title, ', ' order by id desc), array_agg(distinct n), jsonb_object_agg(id, n), (array_agg(id order by id))[2:3] from things
  select format('%s: %5s', id, title), repeat('*', id), lpad(n::text, 4, '0'), replace(title, 'n', 'NN'), cast(price as float), array[]::int[], (array[[1, 2], [3, 4]])[2][1] from things order by id
  select title collate "C", trim(leading 'A' from title), overlay(title placing 'x' from 1), at at time zone 'UTC', (day, day + 2) overlaps (day + 1, day + 3), interval '2' hour from things order by id
  select (select name from teams limit 1) is null, (select max(n) as top from things), exists (select), greatest(1, 2), nullif(1, 2), 1::bigint, current_date > '2020-01-01'
  select count(*) from (select from things) nothing
  select * from (select 1 as k) z, (select id, n from things) a join (select id, name from teams) b using (id) join (select id from labels) c on c.id = a.id order by 2
  select * from (select n, id from things) a join ((select id, name from teams) b join (select name, id as label from labels) c using (name)) using (id)
  select n, n / 2 from (select n from things) a join (select price as n from things) b using (n) order by 1
  select json_agg(t order by id), count(distinct (name, open)) from (select id, name, open, 1 as t1, 2 as t2, 3 as t3 from teams) t
  select t.id, row_to_json(x), to_jsonb(x.*) - 'id', x is null, (x).n from teams t left join (select id, n, team from things) x on x.team = t.id order by 1, x.id
  select t.id, count(x), count(x.*), to_jsonb(t) ->> 'name' from teams t left join things x on x.team = t.id group by t.id order by 1
  select t.id from teams t left join things x on x.team = t.id where x is null or (x.n, x.done) is not null order by 1
  select t.id, l.* from (select id from teams) t, lateral (select t.*) l order by 1
  select * from unnest(array[1, 2], array['a']) with ordinality, rows from (generate_series(1, 2), jsonb_each('{"k": 1}')) r (n) order by 3, n
  select * from jsonb_to_recordset('[{"a": 1, "B c": "2024-01-01"}]') as r (a int, "B c" date)
  select (select name from teams union select 'x' order by 1 limit 1), (values (1)), (select 1)::text, @ -3, |/ 16.0, ~ 5
  select id from things where n = (select max(n) from things where 10 / id > 0) and title ~ '.' and title not like '\_%'
`
  .trim()
  .split(/\s*\n\s*/);

test.each(QUERIES)('%s', async (query) => {
  const { text, values, names } = statementFor(world.core, query);
  const [ours, theirs] = [await run(text, values), await run(query)];
  const ordered = (rows: unknown[]) => (query.includes('with ties') ? rows.toSorted() : rows);
  expect(ordered(ours.rows)).toEqual(ordered(theirs.rows));
  const sealed = statementFor(world.core, query, { sealsAll: true });
  expect(ordered((await run(sealed.text, sealed.values)).rows)).toEqual(ordered(theirs.rows));
  expect(names).toEqual(theirs.fields.map(({ name }) => name));
  expect(ours.fields.map(({ dataTypeID }) => dataTypeID)).toEqual(theirs.fields.map(({ dataTypeID }) => dataTypeID));
});

test('paths and many-to-many relations can be named too', async () => {
  const { text, values } = statementFor(
    world.core,
    'select team.name, labels.name from things where id < 3 order by id',
  );
  expect((await run(text, values)).rows).toEqual([
    ['all', '{red,blue}'],
    ['emea', '{}'],
  ]);
});
