import { afterAll, beforeAll, expect, test } from 'vitest';
import { startStack, type Stack } from '../../../support/index.js';
import { DEALS, SALES } from './sales-app.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ app: SALES });
  await stack.sql(`${DEALS};
    create function public.peek(integer) returns bigint language sql as 'select count(*) from deals';
    create function public.lower(integer) returns bigint language sql as 'select count(*) from deals';
    create function public.has_margin(integer, text) returns boolean language sql as 'select bool_or(margin = $1) from deals';
    create operator public.= (leftarg = integer, rightarg = text, function = has_margin);
    create function public.margins(text) returns bigint language sql as 'select sum(margin) from deals';
    create operator public.- (rightarg = text, function = margins)`);
});
afterAll(() => stack?.stop());

const ask = (sql: string) => stack.call('member', 'sales_query', { sql });
const expectRefusal = async (sql: string, message: RegExp) =>
  expect((await ask(sql)).error).toMatchObject({ code: 'invalid_input', message: expect.stringMatching(message) });

test.each([
  ['select 1; delete from deals', /one SELECT/],
  ['select 1; commit; select 2', /one SELECT/],
  ['select 1\0; delete from deals', /not text|NUL/],
  ['explain analyze select * from deals', /one SELECT/],
  ['with gone as (delete from deals returning id) select * from gone', /DELETE/],
  ['select * into stolen from deals', /INTO/],
  ['select * from deals for update', /locking/],
  ['select $1', /parameter/],
  ["select set_config('transaction_read_only', 'off', false)", /set_config is not a function/],
  ["select current_setting('data_directory')", /current_setting is not a function/],
  ["select query_to_xml('select margin from deals', true, true, '')", /query_to_xml is not a function/],
  ["select * from pg_read_file('PG_VERSION')", /pg_read_file is not a function/],
  ['select (amount).pg_sleep from deals', /name after a closing bracket/],
  ['select n.pg_sleep from generate_series(0, 0) n', /not a column/],
  ['select d.row_to_json from deals d', /not a field/],
  ['select (d).margin from deals d', /not a field/],
  ['select peek(1)', /peek is not a function/],
  ['select public.lower(1)', /public.lower is not a function/],
  ['select lower(1)', /does not exist/],
  ['select 1 operator(public.+) 1', /operator public.\+/],
  ['select 7 = title from deals', /operator does not exist/],
  ['select 7 in (title) from deals', /operator does not exist/],
  ['select 7 is distinct from title from deals', /operator does not exist/],
  ['select nullif(7, title) from deals', /operator does not exist/],
  ['select case 7 when title then 1 end from deals', /operator does not exist/],
  ['select 1 from (select 7 as title) a join deals using (title)', /operator does not exist/],
  ['select - title from deals', /operator does not exist/],
  ["select 'payroll'::regclass", /type regclass/],
  ['select null::deals', /type deals/],
  ["select * from jsonb_to_record('{}') as r (d deals)", /type deals/],
  ['select ctid, xmin from deals', /not a field/],
  ['select current_user', /database's own/],
  ['select * from pg_class', /not a table/],
  ['select * from pg_catalog.pg_stats', /not a table/],
  ['select * from information_schema.columns', /not a table/],
  ['select * from system.ai_tool_calls', /not a table/],
  ['select * from (with payroll as (select 1) select * from payroll) a, payroll', /not a table/],
  ['with payroll as (select * from payroll) select * from payroll', /not a table/],
  ['with a as (select * from pg_class), pg_class as (select 1) select * from a', /not a table/],
  ['with payroll as (select 1) select * from public.payroll', /not a table/],
  ['(with payroll as (select 1) table payroll) union select 1 from payroll', /not a table/],
])('%j is refused', expectRefusal);

test.each([
  'select 1 from _',
  'select 1 from rows from (generate_series(1, 2), _)',
  'select 1 from unnest(array[1], array[_])',
  'select 1 from deals a join deals b on _',
  'select 1 group by grouping sets ((), rollup (_))',
  'select 1 having _',
  'select array_agg(1 order by _)',
  'select count(*) filter (where _)',
  'select mode() within group (order by _)',
  'select rank() over (partition by _)',
  'select rank() over w window w as (order by _)',
  'select count(*) over (rows _ preceding)',
  'select distinct on (_) 1',
  'select 1 limit _',
  'select 1 union select 2 offset _',
  'values (_)',
  'select (array[1])[1:_]',
  'select make_interval(days => _)',
  'select to_json((1, _))',
  'with unused as (select _) select 1',
  'select exists (select _)',
])('a function is checked in %s', (form) => expectRefusal(form.replace(/\b_\b/, 'pg_sleep(0)'), /pg_sleep is not/));

test('a whole row holds only what the caller sees', async () => {
  const { rows } = await ask('select row_to_json(d) from deals d order by id');
  expect(rows.map(([row]: any) => row.title)).toEqual(['Alder', 'Birch']);
  expect(rows[0][0]).not.toHaveProperty('margin');
});

test("a name or a text of the caller's stays one", async () => {
  const name = 'a" from deals; --';
  const { rows } = await ask(`select to_json(t) from (select '\\''; --' as "${name.replace('"', '""')}") t`);
  expect(rows).toEqual([[{ [name]: "\\'; --" }]]);
});

test.each([
  ["'a'::text", 's || s'],
  ["'a'::text", 'concat(s, s)'],
  ["'aaaa'::text", "(select string_agg(s, x) from (values (''), ('')) v (x))"],
  ["'[1]'::json", '(select json_agg(s) over () from generate_series(1, 2) limit 1)'],
  ["'a'::text", "format('%s%s', s, s)"],
  ["'a'::text", "replace(s, 'a', 'aa')"],
  ["'a'::text", "regexp_replace(s, '.+', '\\&\\&')"],
  ["'a'::text", 'overlay(s placing s from 1 for 0)'],
  ["''''::text", 'quote_literal(s)'],
  ["'\"'::text", 'to_json(s)::text'],
  ["'\"'::text", 'array[s]::text'],
  ["'\"'::text", 'row_to_json((s, s))::text'],
  ['array[1]', 's || s'],
  ['array[1]', 'array_cat(s, s)'],
  ['array[1]', 'array(select unnest(s) union all select unnest(s))'],
  ["'[1]'::jsonb", 's || s'],
  ["'[1]'::jsonb", 'jsonb_build_array(s, s)'],
  ["'[1]'::jsonb", "jsonb_insert(s, '{0}', s)"],
])('%s cannot keep growing by %s', (start, step) =>
  expectRefusal(
    `with recursive r (s, n) as (select ${start}, 1 union all select ${step}, n + 1 from r where n < 24) select count(s) from r`,
    /grew past/,
  ),
);

test.each([
  ["select lpad('a', 1000000000)", /at most 10000/],
  ["select rpad('a', seats * 5000) from deals", /at most 10000/],
  ["select repeat(repeat('a', 10000), 10000)", /at most 100 bytes/],
  ["select format('%1000000000s', 'a')", /widths under/],
  ["select format('%*s', 1000000000, 'a')", /widths under/],
  ["select (('[' || repeat('1e100000,', 50) || '1]')::jsonb #>> '{}')::int", /very long value/],
  ["select 'a'::char(10000000)", /char of this length/],
  ['select array_fill(1, array[100000000])', /array_fill is not/],
  ['select row(row(1))', /row of values/],
  [`select '${'a'.repeat(21_000)}'`, /20 KB/],
])('size limit %#', expectRefusal);
