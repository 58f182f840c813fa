import { afterAll, beforeAll, expect, test } from 'vitest';
import { accessFor } from '../../../../services/core/data/policy/access.js';
import { executeQuery } from '../../../../services/core/data/queries/execute.js';
import { findLookUp } from '../../../../services/core/data/queries/look-ups.js';
import { visibleTo } from '../../../../services/core/data/queries/visible.js';
import { newCallId } from '../../../../shared/call-id.js';
import { text } from '../../../support/fields.js';
import { openCore } from '../../../support/index.js';

const POST = {
  name: 'post',
  tables: [
    {
      name: 'letters',
      rowLevelPermissions: { read: { when: 'owner = caller.id' } },
      fields: [text('owner'), text('subject'), { name: 'sent_at', type: 'datetime' }],
    },
  ],
};

let core: any;
beforeAll(async () => {
  core = await openCore(POST, { DATABASE_POOL_SIZE: '2' });
  await core.database.query(`insert into letters (owner, subject, sent_at) values
    ('ann', 'één', '2026-01-31T23:30:00Z'), ('bob', 'two', null), ('ann', 'three', null)`);
});
afterAll(() => core?.database.close());

const contextOf = (id: string, role = 'member'): any => ({
  core,
  app: core.app,
  caller: { type: 'user', id, role },
  origin: { surface: 'api' },
  callId: newCallId(),
});

async function ask(sql: string, { id = 'ann', role = 'member', timeZone = 'UTC' } = {}) {
  const asked = executeQuery(contextOf(id, role), { kind: 'query', args: { sql, timeZone } });
  return asked.then(({ json }) => JSON.parse(json).rows).catch(({ message }) => message);
}

const isKept = (sql: string) => findLookUp(contextOf('ann'), visibleTo(accessFor(contextOf('ann'))), sql) !== undefined;

test.each([(id: number) => `${id}`, (id: number) => `'${id}'`])(
  'a kept look-up gives each caller their own record for each key (%#)',
  async (spelt) => {
    const sql = (id: number) => `select subject /* é */ from letters where id = ${spelt(id)} and 1 < 2`;
    expect(await ask(sql(1))).toEqual([['één']]);
    expect(isKept(sql(2))).toBe(true);
    for (let round = 0; round < 10; round++) {
      expect([await ask(sql(2)), await ask(sql(3)), await ask(sql(9))]).toEqual([[], [['three']], []]);
      expect([await ask(sql(1), { id: 'bob' }), await ask(sql(2), { id: 'bob' })]).toEqual([[], [['two']]]);
      expect(await ask(sql(2), { role: 'admin' })).toEqual([['two']]);
    }
  },
);

test('a look-up that recurs is prepared', async () => {
  for (let round = 0; round < 5; round++) await ask(`select sent_at, owner from letters where id = ${round}`);
  const prepared = await core.database.query(
    `select from pg_prepared_statements where statement like '%"sent_at"%"owner"%'`,
  );
  expect(prepared).not.toEqual([]);
});

test('a text that differs in more than its key is compiled for itself', async () => {
  await ask('select 1, subject from letters where id = 1 limit 1');
  expect(await ask('select 2, subject from letters where id = 3 limit 1')).toEqual([[2, 'three']]);
  expect(await ask('select 2, subject from letters where id = 3 limit 0')).toEqual([]);
  await ask(`select owner from letters where id = '1'`);
  expect(await ask(`select owner from letters where id = '9' or id = '3'`)).toEqual([['ann']]);
});

test.each(['id = 0x0', 'id = 1_0', 'id = -1', 'id = 1.0', `id = e'1'`, 'id = 1 or false', 'id <> 1', `owner = 'ann'`])(
  '%s is not kept',
  async (condition) => {
    const sql = `select id from letters where ${condition}`;
    expect(await ask(sql)).toBeInstanceOf(Array);
    expect(isKept(sql)).toBe(false);
  },
);

test('a key of the wrong type gets the error that it gets the first time', async () => {
  const sql = (id: string) => `select owner, subject from letters where id = '${id}'`;
  const first = await ask(sql('x'));
  expect(first).toMatch(/at position 47.*"x"/);
  await ask(sql('1'));
  expect([isKept(sql('x')), await ask(sql('x'))]).toEqual([true, first]);
});

test("a kept look-up goes by each call's zone", async () => {
  const days = [`select sent_at < '2026-02-01'`, 'select extract(day from sent_at) > 1'];
  for (const sql of days.map((start) => `${start} from letters where id = 1`)) {
    for (let round = 0; round < 10; round++) expect(await ask(sql)).toEqual([[true]]);
    expect(await ask(sql, { timeZone: 'Asia/Tokyo' })).toEqual([[false]]);
  }
});
