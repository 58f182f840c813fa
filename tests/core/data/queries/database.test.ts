import { afterAll, beforeAll, expect, test } from 'vitest';
import { text } from '../../../support/fields.js';
import { eventually, startStack, type Stack } from '../../../support/index.js';
import { existingDatabase } from '../../features/adopt/port.js';

const SCHEMA = `
  create schema books;
  create table books.invoices (id int primary key, tenant text);
  insert into books.invoices values (1, 'ours'), (2, 'theirs'), (3, 'ours');
  alter table books.invoices enable row level security;
  create policy own on books.invoices using (tenant = 'ours');
  create table books.visits (at timestamptz);
  create function books.visit() returns text language sql as $$ insert into books.visits values (now()) returning 'seen' $$;
  create view books.counted as select 1 as id, books.visit() as tenant;
  create view books.slow as select 1 as id, pg_sleep(60)::text as tenant`;

const adopted = (name: string) => ({
  name,
  source: { schema: 'books', table: name },
  readOnly: true,
  fields: [{ name: 'id', type: 'integer' }, text('tenant')],
  permissions: { read: 'all' },
  aiAccess: { operations: ['list'] },
});

let stack: Stack;
let sql: Stack['sql'];
beforeAll(async () => {
  const database = await existingDatabase(SCHEMA);
  const { name, url } = database;
  ({ sql } = database);
  await sql(`create role ${name} login; grant create on database ${name} to ${name};
    grant usage on schema books to ${name}; grant select, insert on all tables in schema books to ${name}`);
  const app = { name: 'books', tables: ['invoices', 'counted', 'slow'].map(adopted) };
  stack = await startStack({ app, env: { DATABASE_URL: Object.assign(new URL(url), { username: name }).href } });
});
afterAll(() => stack?.stop());

const ask = (query: string, role = 'member') => stack.call(role, 'books_query', { sql: query });

test("PostgreSQL's row security holds too, and its hidden rows cause no error", async () => {
  const { rows } = await ask('select id from books.invoices where 1 / (id - 2) <> 0 order by id');
  expect(rows).toEqual([['1'], ['3']]);
});

test('a view that writes as it is read is refused, and the connection goes on writing', async () => {
  const { error } = await ask('select tenant from counted');
  expect(error).toEqual({ code: 'failed', message: expect.stringContaining('writes when it is read') });
  expect(await sql('select from books.visits')).toEqual([]);
  await eventually(async () =>
    expect(await sql(`select from system.ai_tool_calls where outcome = 'error'`)).toHaveLength(1),
  );
});

test("one caller's slow queries keep to its share, and end at the statement limit", async () => {
  const sleeping = `select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'`;
  const slow = Promise.all(Array.from({ length: 12 }, () => ask('select tenant from slow')));
  await eventually(async () => expect(await sql(sleeping)).toHaveLength(3));
  expect((await ask('select count(*) from invoices', 'viewer')).rows).toEqual([[2]]);
  const errors = (await slow).map(({ error }) => `${error.code}: ${error.message}`).sort();
  expect(errors).toEqual([
    ...Array(3).fill(expect.stringMatching(/^failed: .*longer than 10 seconds/)),
    ...Array(9).fill(expect.stringMatching(/^unavailable: The database is busy/)),
  ]);
  expect(await sql(sleeping)).toEqual([]);
});

test('a caller whose overdue statement the database cannot stop gets no other until it has ended', async () => {
  const overdue = ask('select tenant from slow');
  const { pid } = await eventually(async () => {
    const [found] = await sql(
      `select pid from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'`,
    );
    expect(found).toBeDefined();
    return found;
  });
  process.kill(pid, 'SIGSTOP');
  try {
    expect((await overdue).error.message).toContain('longer than 10 seconds');
    expect((await ask('select 1')).error).toEqual({
      code: 'unavailable',
      message: expect.stringContaining('earlier query'),
    });
    expect((await ask('select 1', 'viewer')).rows).toEqual([[1]]);
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  await eventually(async () => expect((await ask('select 1')).rows).toEqual([[1]]));
});
