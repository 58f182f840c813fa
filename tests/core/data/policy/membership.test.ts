import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { link, text } from '../../../support/fields.js';
import { startStack, type Stack } from '../../../support/index.js';

const isMember = (org: string) => `${org} in (select m.org from members m where m.login = caller.id)`;
const ofOrg = link('org', 'orgs', { required: true, onDelete: 'cascade' });
const many = (name: string, table: string, reciprocalField?: string) =>
  link(name, table, { relationType: 'many-to-many', reciprocalField });
const table = (name: string, fields: object[], rowLevelPermissions?: object) => ({
  name,
  aiAccess: true,
  fields,
  ...(rowLevelPermissions && { rowLevelPermissions }),
});
const tables = [
  table('orgs', [text('name'), { name: 'founder', type: 'created-by' }], {
    read: { when: `founder = caller.id or ${isMember('id')}` },
  }),
  table('members', [text('login'), ofOrg], { follow: 'org' }),
  table('invoices', [text('title'), ofOrg], { read: { when: isMember('org') } }),
  table('seats', [text('club'), text('login')], {
    read: { when: 'club in (select s.club from seats s where s.login = caller.id)' },
    create: { when: "club = 'public' or club in (select s.club from seats s where s.login = caller.id)" },
  }),
  table('votes', [text('poll'), text('choice')], {
    create: { when: 'not exists (select from votes v where v.poll = votes.poll)' },
  }),
  table('people', [text('login')]),
  table('plans', [text('title'), many('editors', 'people', 'plans')], {
    read: { when: 'caller.id = any(editors.login)' },
  }),
  table('notes', [text('title'), text('owner')], {
    read: {
      when: {
        logic: 'and',
        conditions: [{ field: 'title', operator: 'neq', value: 'x' }, "owner = caller.id or owner = 'all'"],
      },
    },
  }),
];
const create = (name: string, table: string, data: object) => ({
  name,
  type: 'record',
  operator: 'create',
  props: { table, data },
});
const found = {
  name: 'found',
  aiAccess: true,
  trigger: { type: 'manual', requiredRole: 'member' },
  actions: [
    create('org', 'orgs', { name: 'by a run' }),
    create('join', 'members', { org: '{{org.record.id}}', login: '{{caller.id}}' }),
    create('bill', 'invoices', { org: '{{org.record.id}}', title: 'first of a run' }),
  ],
};
const ME = 'token:member';
/** An `after` trigger makes a write take its parts one at a time, and read its row back. */
const TRIGGERS = `
  create function idle() returns trigger language plpgsql as 'begin return null; end';
  ${tables.map(({ name }) => `create trigger idle after insert or update or delete on ${name} for each row execute function idle();`).join('')}`;

describe.each([
  ['in one statement', 'select'],
  ['on tables with triggers', TRIGGERS],
])('writes %s', (_, setUp) => {
  let stack: Stack;
  beforeAll(async () => {
    stack = await startStack({ app: { name: 'saas', tables, automations: [found] } });
    await stack.sql(setUp);
  });
  afterAll(() => stack?.stop());

  const call = (tool: string, args: object) => stack.call('member', `saas_${tool}`, args);
  const codeOf = async (tool: string, args: object) => (await call(tool, args)).error?.code ?? 'ok';
  const add = async (name: string, data: object) =>
    (await stack.trpc('admin').tables[name].create.mutate({ data })).record.id;
  const creates = (...calls: [string, object][]) => ({
    calls: calls.map(([name, data]) => ({ tool: `saas_${name}_create`, arguments: { data } })),
  });

  test('whoever creates an organisation joins it and bills in the same batch', async () => {
    const org = { $result: 0 };
    const { results } = await call('batch', {
      ...creates(['orgs', { name: 'Acme' }], ['members', { org, login: ME }], ['invoices', { org, title: 'first' }]),
      returnRecords: true,
    });
    expect(results.map(({ record }: any) => record)).toMatchObject([
      { name: 'Acme' },
      { login: ME },
      { title: 'first' },
    ]);
    expect(await codeOf('batch', creates(['orgs', {}], ['invoices', { org }]))).toBe('forbidden');
  });

  test('or in the same automation', async () => {
    expect(await codeOf('automation_found', {})).toBe('ok');
    expect((await call('invoices_list', {})).records).toContainEqual(
      expect.objectContaining({ title: 'first of a run' }),
    );
  });

  test('nobody joins an organisation unasked, and a new row does not vouch for itself', async () => {
    expect(await codeOf('members_create', { data: { org: await add('orgs', {}), login: ME } })).toBe('invalid_input');
    expect(await codeOf('seats_create', { data: { club: 'private', login: ME } })).toBe('forbidden');
  });

  test('nor does a changed one', async () => {
    const id = await add('seats', { club: 'chess', login: ME });
    expect(await codeOf('seats_update', { id, data: { club: 'private' } })).toBe('forbidden');
  });

  test('a write gives its record exactly when the caller can read it afterwards', async () => {
    const { record } = await call('seats_create', { data: { club: 'public', login: ME } });
    expect(record).toMatchObject({ club: 'public' });
    expect(await call('seats_update', { id: record.id, data: { login: 'heir' } })).toEqual({
      record: { id: record.id },
    });
  });

  test('each create of a batch sees the ones before it', async () => {
    const { error } = await call('batch', creates(['votes', { poll: 'a' }], ['votes', { poll: 'a' }]));
    expect(error).toMatchObject({ code: 'forbidden', message: expect.stringContaining('Call 1 failed') });
    expect(await codeOf('batch', creates(['votes', { poll: 'a' }], ['votes', { poll: 'b' }]))).toBe('ok');
  });

  test('a member deletes an organisation, although the cascade takes the membership first', async () => {
    const org = await add('orgs', {});
    await add('members', { org, login: ME });
    const invoice = await add('invoices', { org });
    expect(await codeOf('orgs_delete', { id: org })).toBe('ok');
    expect(await stack.sql('select from invoices where id = $1 and deleted_at is null', [invoice])).toEqual([]);

    const [deletion] = await stack.sql(
      'select call_id as "callId" from system.record_changes order by id desc limit 1',
    );
    await stack.trpc('admin').admin.undo.run.mutate(deletion);
    expect(await codeOf('invoices_read', { id: invoice })).toBe('ok');
  });

  test('a rule over links is checked with the links that the write sets, from either end', async () => {
    const [me, other] = [await add('people', { login: ME }), await add('people', { login: 'other' })];
    expect(await codeOf('plans_create', { data: { editors: [other] } })).toBe('forbidden');
    const { record } = await call('plans_create', { data: { title: 'ours', editors: [me, other] } });
    expect(record).toMatchObject({ title: 'ours' });
    expect(await codeOf('plans_update', { id: record.id, data: { editors: [other] } })).toBe('forbidden');
    expect(await codeOf('people_update', { id: me, data: { plans: [] } })).toBe('forbidden');
    expect(await codeOf('people_update', { id: other, data: { plans: [] } })).toBe('ok');
  });

  test('an expression can be one of an object’s conditions, and each keeps its own nulls', async () => {
    const rows = [{ owner: ME }, { owner: 'all', title: 'x' }, { owner: 'all', title: 'y' }, { title: 'z' }];
    for (const data of rows) await add('notes', data);
    expect((await call('notes_list', {})).records.map(({ title }: any) => title)).toEqual([null, 'y']);
  });
});
