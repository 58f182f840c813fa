import { afterAll, beforeAll, expect, test } from 'vitest';
import { executeQuery } from '../../../../services/core/data/queries/execute.js';
import { newCallId } from '../../../../shared/call-id.js';
import { text } from '../../../support/fields.js';
import { openCore } from '../../../support/index.js';
import { existingDatabase } from '../../features/adopt/port.js';

const uuid = (digit: string) => `${digit.repeat(8)}-0000-4000-8000-000000000000`;

/** By type, two stored keys, and other spellings that may or may not find one. */
const KEYS = {
  uuid: [uuid('a'), uuid('b'), uuid('A'), 'x'],
  text: ['a', 'b', 'A', 'a '],
  'character(3)': ['a', 'b', 'a ', 'abcd'],
  'character varying(1)': ['a', 'b', 'a ', 'ab'],
  'public.citext': ['a', 'b', 'A', 'a '],
  integer: ['1', '2', ' 1', '3000000000'],
};
const TYPES = Object.entries(KEYS).map(([type, keys], index) => ({ type, keys, name: `things${index}` }));

const SCHEMA = TYPES.map(
  ({ type, keys, name }) => `create table ${name} (id ${type} primary key, title text);
    insert into ${name} values ('${keys[0]}', 'first'), ('${keys[1]}', 'second');
    create view ${name}_view as select * from ${name};`,
).join('');

let core: any;
let sql: any;
beforeAll(async () => {
  const database = await existingDatabase(`create extension citext; ${SCHEMA}`);
  ({ sql } = database);
  const tables = TYPES.flatMap(({ type, name }) =>
    [name, `${name}_view`].map((table) => ({
      name: table,
      source: { table },
      readOnly: true,
      fields: [type === 'integer' ? { name: 'id', type } : { ...text('id'), sqlType: type }, text('title')],
      permissions: { read: 'all' },
    })),
  );
  core = await openCore({ name: 'shop', tables }, { DATABASE_URL: database.url, DATABASE_POOL_SIZE: '2' });
});
afterAll(() => core?.database.close());

function ask(query: string) {
  const caller = { type: 'user', id: 'ann', role: 'member' };
  const context: any = { core, app: core.app, caller, origin: { surface: 'api' }, callId: newCallId() };
  return executeQuery(context, { kind: 'query', args: { sql: query } }).then(
    ({ json }) => JSON.parse(json).rows.flat(),
    ({ code }) => code,
  );
}

const askPostgres = (query: string) =>
  sql(query).then(
    (rows: any[]) => rows.flatMap(Object.values),
    () => 'invalid_input',
  );

test.each(TYPES)("a kept look-up by $type gives PostgreSQL's answer, from a view too", async ({ name, keys }) => {
  for (const table of [name, `${name}_view`]) {
    for (const key of [...keys, ...keys, ...keys]) {
      const query = `select substr(title, 2) from ${table} where id = '${key}'`;
      expect(await ask(query), query).toEqual(await askPostgres(query));
    }
  }
});

test('a kept look-up that can no longer be parsed fails alone, and works once it can', async () => {
  const lookUp = () => ask("select title from things1 where id = 'a'");
  await lookUp();
  await sql('alter table things1 rename title to heading');
  for (let round = 0; round < 5; round++) expect([await lookUp(), await ask('select 1')]).toEqual(['failed', [1]]);
  await sql('alter table things1 rename heading to title');
  for (let round = 0; round < 5; round++) expect(await lookUp()).toEqual(['first']);
});
