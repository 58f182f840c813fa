import { expect, onTestFinished, test } from 'vitest';
import { text } from '../../../support/fields.js';
import { startStack } from '../../../support/index.js';
import { existingDatabase } from '../../features/adopt/port.js';

const people = {
  name: 'people',
  source: { table: 'people' },
  fields: [
    { name: 'id', type: 'integer' },
    { ...text('email'), sqlType: 'public.citext' },
  ],
  permissions: { read: 'all', delete: 'all' },
  aiAccess: { operations: ['list', 'delete'], bulk: { maxRows: 5 } },
};

async function askWithOperatorIn(schema: string) {
  const { url } = await existingDatabase(`
    create extension citext;
    create schema own;
    do $$ begin execute format('alter database %I set search_path = public, own', current_database()); end $$;
    create table people (id int primary key, email citext);
    insert into people values (1, 'Ann@example.com');
    create function always(integer, text) returns boolean language sql as 'select true';
    create operator ${schema}.= (leftarg = integer, rightarg = text, function = always)`);
  const stack = await startStack({ app: { name: 'club', tables: [people] }, env: { DATABASE_URL: url } });
  onTestFinished(() => stack.stop());
  const bulk = { table: 'people', operation: 'delete', dryRun: true };
  return {
    ask: (sql: string) => stack.call('member', 'club_query', { sql }),
    match: (where: string) => stack.call('member', 'club_bulk', { ...bulk, where }),
  };
}

const BY_EMAIL = "select id from people where email = 'ann@example.com'";

test("an extension's operators work, and the database's own stay out of reach", async () => {
  const { ask, match } = await askWithOperatorIn('own');
  expect((await ask(BY_EMAIL)).rows).toEqual([['1']]);
  expect((await ask('select id = email::text from people')).error.message).toContain('operator does not exist');
  expect((await match("email = 'ann@example.com'")).count).toBe(1);
  expect((await match('id is not distinct from email::text')).error.message).toContain('operator does not exist');
});

test('where the two share a schema, the field is refused and not compared as plain text', async () => {
  const { ask, match } = await askWithOperatorIn('public');
  expect((await ask(BY_EMAIL)).error).toEqual({ code: 'failed', message: expect.stringContaining('cannot use email') });
  expect((await match("email = 'ann@example.com'")).error.message).toContain('cannot use email');
  expect((await ask('select id from people')).rows).toEqual([['1']]);
});
