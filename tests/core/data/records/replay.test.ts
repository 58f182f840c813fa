import { afterAll, beforeAll, expect, test } from 'vitest';
import { link, text } from '../../../support/fields.js';
import { eventually, startStack, type Stack } from '../../../support/index.js';

const openRows = { read: { when: { field: 'state', operator: 'eq', value: 'open' } } };

const app = (notes: object = {}) => ({
  name: 'desk',
  auth: { strategies: [{ type: 'emailAndPassword' }] },
  tables: [
    { name: 'tags', fields: [text('state')], rowLevelPermissions: openRows, aiAccess: true },
    {
      name: 'notes',
      fields: [text('state'), text('secret'), text('aside'), link('tags', 'tags', { relationType: 'many-to-many' })],
      rowLevelPermissions: openRows,
      aiAccess: true,
      ...notes,
    },
  ],
});

let stack: Stack;
beforeAll(async () => void (stack = await startStack({ app: app() })));
afterAll(() => stack?.stop());

const call = (tool: string, args: object) => stack.call('member', `desk_${tool}`, args);
const data = { state: 'open', secret: 'plans', aside: 'gossip' };

test('a replay drops a link, and then the record, that has gone out of sight', async () => {
  await stack.sql(`insert into tags (state) values ('open'), ('open')`);
  const args = { data: { ...data, tags: ['1', '2'] }, idempotencyKey: 'rows' };
  const { record } = await call('notes_create', args);
  await stack.sql(`update notes set aside = 'later'`);
  expect(await call('notes_create', args)).toEqual({ record });
  await stack.sql(`update tags set state = 'closed' where id = 1`);
  expect(await call('notes_create', args)).toEqual({ record: { ...record, tags: ['2'] } });
  await stack.sql(`update notes set state = 'closed'`);
  expect(await call('notes_create', args)).toEqual({ record: { id: record.id } });
  expect(await stack.sql('select from notes')).toHaveLength(1);
});

test('a replay drops the fields that a reload has hidden, alone, in a batch and over tRPC', async () => {
  const { id } = (await call('notes_create', { data })).record;
  const writes = [
    () => call('notes_create', { data, idempotencyKey: 'create' }),
    () => call('notes_update', { id, data, idempotencyKey: 'update' }),
    async () => {
      const calls = [{ tool: 'desk_notes_create', arguments: { data, idempotencyKey: 'batch' } }];
      return (await call('batch', { calls, returnRecords: true })).results[0];
    },
    () => stack.trpc('member').tables.notes.create.mutate({ data, idempotencyKey: 'trpc' }),
  ];
  const records = async () => (await Promise.all(writes.map((write) => write()))).map(({ record }) => record);
  const first = await records();
  expect(first).toMatchObject(writes.map(() => data));
  const changes = await stack.sql('select id from system.record_changes');

  stack.reload(
    app({
      permissions: { fields: [{ field: 'secret', read: ['admin'] }] },
      aiAccess: { fieldExposure: 'whitelist', whitelistFields: ['state', 'secret'] },
    }),
  );
  await eventually(async () => expect((await call('notes_read', { id })).record).toEqual({ id, state: 'open' }));
  const { secret: _hidden, ...overTrpc } = first[3];
  expect(await records()).toEqual([...first.slice(0, 3).map((record) => ({ id: record.id, state: 'open' })), overTrpc]);
  expect(await stack.sql('select id from system.record_changes')).toEqual(changes);
});
