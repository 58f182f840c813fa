import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually, startStack, type Stack } from '../../../support/index.js';
import { DEALS, SALES } from './sales-app.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ app: SALES });
  await stack.sql(DEALS);
});
afterAll(() => stack?.stop());

const ask = (sql: string, more = {}, role = 'member') => stack.call(role, 'sales_query', { sql, ...more });

async function pagesOf(sql: string) {
  const pages = [await ask(sql)];
  while (pages.at(-1).nextCursor) pages.push(await ask(sql, { cursor: pages.at(-1).nextCursor }));
  return pages;
}

test('each role gets the answer for its own rows, on both surfaces', async () => {
  const sql = 'select count(*), sum(amount) as total from deals';
  const columns = [
    { name: 'count', type: 'bigint' },
    { name: 'total', type: 'numeric' },
  ];
  expect(await ask(sql)).toEqual({ columns, rows: [[2, '30.50']] });
  expect(await stack.trpc('admin').query.query({ sql })).toEqual({ columns, rows: [[3, '129.50']] });
});

describe('values', () => {
  test('of fields are those that the read tool gives', async () => {
    const { record } = await stack.call('member', 'sales_deals_read', { id: '1' });
    const { columns, rows } = await ask('select * from deals where id = 1');
    expect(Object.fromEntries(columns.map(({ name }: any, index: number) => [name, rows[0][index]]))).toEqual(record);
  });

  test.each([
    ['1 + 1', 'integer', 2],
    ['3000000000', 'bigint', 3000000000],
    ['9007199254740993', 'bigint', '9007199254740993'],
    ['1.50', 'numeric', '1.50'],
    ["'NaN'::float8", 'double precision', 'NaN'],
    ['0.1::float8', 'double precision', 0.1],
    ["'a\"b'", 'text', 'a"b'],
    ['null', 'text', null],
    ['1 = 1', 'boolean', true],
    ["date '2026-02-01'", 'date', '2026-02-01'],
    ["timestamptz '2026-02-01'", 'timestamp with time zone', '2026-01-31T23:00:00Z'],
    ["timestamp '2026-02-01'", 'timestamp without time zone', '2026-02-01T00:00:00'],
    ["interval '36 hours'", 'interval', '36:00:00'],
    ['array[1.5, null]', 'numeric[]', ['1.5', null]],
    ['array[count(*), 9007199254740993]', 'bigint[]', [1, '9007199254740993']],
    ["json_build_object('n', 1e30::numeric + 1)", 'json', { n: `1${'0'.repeat(29)}1` }],
  ])('%s is %s', async (term, type, value) => {
    expect(await ask(`select ${term} as v`)).toEqual({ columns: [{ name: 'v', type }], rows: [[value]] });
  });

  test('that are long are cut, and the result says so', async () => {
    const { rows, _truncated, note } = await ask("select 1 as n, repeat('é', 9000) as long");
    expect(rows).toEqual([[1, `${'é'.repeat(4000)}…[cut: not the whole value]`]]);
    expect([_truncated, note]).toEqual([['long'], expect.stringContaining('substr')]);
  });

  test('give way until a wide row fits', async () => {
    const result = await ask(`select ${Array.from({ length: 100 }, () => "repeat('€', 190)")}`);
    expect(result.rows[0][99]).toMatch(/^€+…\[cut/);
    expect(Buffer.byteLength(JSON.stringify(result))).toBeLessThan(32 * 1024);
  });
});

describe('a month', () => {
  const sql = "select to_char(closed_at, 'MM') from deals where id = 1";
  test("is that of the call's zone, or else the app's", async () => {
    expect((await ask(sql, { timeZone: 'America/Lima' })).rows).toEqual([['01']]);
    expect((await ask(sql)).rows).toEqual([['02']]);
  });
  test('needs a zone that exists', async () => {
    expect((await ask(sql, { timeZone: 'Mars/Base' })).error).toMatchObject({ field: 'timeZone' });
  });
});

describe('pages', () => {
  test('hold 1,000 rows, and give each row once although the order has ties', async () => {
    const pages = await pagesOf('select n from generate_series(1, 3000) n order by n % 3');
    expect(pages.map(({ rows }) => rows.length)).toEqual([1000, 1000, 1000]);
    expect(new Set(pages.flatMap(({ rows }) => rows.flat())).size).toBe(3000);
    expect(pages[0].note).toContain('more rows');
  });

  test('stay under the size limit', async () => {
    const pages = await pagesOf("select n, repeat('€', 5000) from generate_series(1, 7) n");
    expect(pages.flatMap(({ rows }) => rows.map(([n]: any) => n))).toEqual([1, 2, 3, 4, 5, 6, 7]);
    for (const page of pages) expect(Buffer.byteLength(JSON.stringify(page))).toBeLessThan(32 * 1024);
  });

  test('are read from a result that has no end', async () => {
    const { rows } = await ask('with recursive up as (select 1 as n union all select n + 1 from up) select n from up');
    expect(rows).toHaveLength(1000);
  });

  test('stop when earlier rows have changed', async () => {
    const sql = 'select title, n from deals, generate_series(1, 900) n order by title, n';
    const { nextCursor: cursor } = await ask(sql);
    await stack.sql("insert into deals (title, stage) values ('Acacia', 'won')");
    const { error } = await ask(sql, { cursor });
    await stack.sql("delete from deals where title = 'Acacia'");
    expect(error.message).toContain('lose or repeat');
    expect((await ask(sql, { cursor })).rows).toHaveLength(800);
  });

  test('have a cursor that belongs to its query, zone and caller', async () => {
    const sql = 'select generate_series(1, 1001)';
    const { nextCursor: cursor } = await ask(sql);
    const others = [
      ask(`${sql} as n`, { cursor }),
      ask(sql, { cursor, timeZone: 'UTC' }),
      ask(sql, { cursor }, 'viewer'),
      ask(sql, { cursor: 'next' }),
    ];
    for (const { error } of await Promise.all(others)) expect(error.message).toContain('does not belong');
  });
});

test.each([
  ['select titel from deals', /position 8 .*Did you mean "title"/],
  ['select seats * 2 as twice from deals where twice > 1', /position 44 .*column of the result\. Repeat/],
  ['select year(closed_at) from deals', /In PostgreSQL, write extract\(year from/],
  ['select 1 from deal', /position 15 .*Did you mean "deals"/],
  ["select 'é', from deals", /position 13 .*syntax error/],
  ['delete from deals', /must be one SELECT/],
  ['select from deals', /at least one column/],
  ['select d.title, count(*) from deals d', /position 8 .*: d\.title must be in the group by/],
  ['select *, count(*) from deals', /each selected column must be in the group by/],
  ['select 1 from deals where title > seats', /position 33 .*operator does not exist: .* > \w+\. Check/],
  ['select round(seats::float8, 2) from deals', /position 8 .*round\(double precision, integer\) does not exist/],
  ["select 1 from deals where closed_at > 'c1'", /position 39 .*invalid input syntax .*"c1"/],
  ['select 1 from deals where count(*) > 1', /position 27 .*not allowed in WHERE/],
  ['select distinct title from deals order by seats', /must appear in select list/],
  ['select 1 / seats from deals', /^sql: division by zero.*nullif/],
  ['select title::int from deals', /^sql: a text could not be cast(?!.*Alder)/],
  ['select (select id from deals)', /gave several rows/],
  ["select date_trunc('mnth', closed_at) from deals", /unknown unit/],
  ["select repeat('a', 10001)", /at most 10000/],
  ["select repeat('a', 1.5)", /Cast a count/],
  [`select ${Array.from({ length: 900 }, () => 1)}`, /too many columns/],
])('%s is refused with what to change', async (sql, message) => {
  const { error } = await ask(sql);
  expect(error).toEqual({ code: 'invalid_input', field: 'sql', message: expect.stringMatching(message) });
  expect(error.message.replace(/["']c1["']/g, '')).not.toMatch(/\b[tcf]\d+\b|pg_catalog|system/);
});

test.each([
  ['text', 'select 1'.padEnd(20 * 1024 + 1), 'sql: is over 20 KB.'],
  ['sums', `select ${'1 + '.repeat(3000)} 1`, 'sql: is nested more than 100 deep.'],
  ['brackets', `select ${'('.repeat(10_000)}1${')'.repeat(10_000)}`, 'sql: is nested more than 100 deep.'],
])('too much in %s is refused', async (_what, sql, message) => {
  expect((await ask(sql)).error).toEqual({ code: 'invalid_input', field: 'sql', message });
});

describe('what is left out', () => {
  test.each([
    ['select margin from deals', 'margin', 'mangle'],
    ['select 1 from payroll', 'payroll', 'payment'],
    ['select 1 from contracts', 'contracts', 'continent'],
    ['select 1 from system_activity', 'system_activity', 'system_velocity'],
    ['select contract.clause from deals', 'clause', 'clouds'],
  ])('fails as what is missing does: %s', async (sql, hidden, missing) => {
    const [{ error }, other] = await Promise.all([ask(sql), ask(sql.replace(hidden, missing))]);
    expect(error.message.replaceAll(hidden, missing)).toBe(other.error.message);
  });

  test('for want of confirmation is there for a frontend', async () => {
    const { rows } = await stack.trpc('member').query.query({ sql: 'select clause from contracts' });
    expect(rows).toEqual([['exclusive']]);
  });

  test("for an admin's AI client is the payload of Postern's own tables", async () => {
    const sql = 'select input from system_ai_tool_calls limit 0';
    expect((await ask(sql.replace('input', 'outcome'), {}, 'admin')).rows).toEqual([]);
    expect((await ask(sql, {}, 'admin')).error.code).toBe('invalid_input');
    expect((await stack.trpc('admin').query.query({ sql })).rows).toEqual([]);
  });
});

test('the audit row has the whole text and the tables, also of a query that failed', async () => {
  const long = `select 'audited' from deals /* ${'-'.repeat(19_000)} */ where id = 1`;
  const failing = "select 'audited', 1 / seats from deals";
  const joined = "select 'audited' from deals join contracts on true";
  await ask(long);
  await ask(failing);
  await stack.trpc('member').query.query({ sql: joined });
  await eventually(async () =>
    expect(
      await stack.sql(`select tool_name, input ->> 'sql' as sql, table_names, outcome from system.ai_tool_calls
        where input::text like '%audited%' order by created_at`),
    ).toEqual([
      { tool_name: 'sales_query', sql: long, table_names: ['deals'], outcome: 'success' },
      { tool_name: 'sales_query', sql: failing, table_names: ['deals'], outcome: 'error' },
      { tool_name: 'query', sql: joined, table_names: ['contracts', 'deals'], outcome: 'success' },
    ]),
  );
});
