import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { freshDatabase, openCore, sqlOn, startStack, type Stack } from '../../../support/index.js';
import { trigger } from '../adopt/hooks.js';
import { introspected } from '../adopt/port.js';

const SCHEMA = `
  create type zone as enum ('north', 'south');
  create table sites (
    id uuid primary key default gen_random_uuid(), name text, zone zone not null default 'north', codes int[], extra jsonb,
    serial uuid default gen_random_uuid(), touched timestamptz);
  create table racks (site_id uuid references sites on delete cascade, slot int, label text, primary key (site_id, slot));
  ${trigger('touch', 'before update on sites', 'new.touched = clock_timestamp(); new.serial = gen_random_uuid(); return new')}
  ${trigger('idle', 'before delete on sites', 'return old')}
  create table cables (id serial primary key, is_gone boolean not null default false);
  ${trigger('mark', 'before delete on cables', 'update cables set is_gone = true where id = old.id; return null')}
  insert into cables (is_gone) values (false), (false)`;

const permissions = { read: 'authenticated', create: ['member'], update: ['member'], delete: ['member'] };
const EDITS: Record<string, object> = {
  sites: {
    aiAccess: {
      approval: [
        { operations: ['create', 'update'], when: 'new.touched is not null or new.codes is not null', by: ['manager'] },
      ],
    },
    rowLevelPermissions: { read: { when: "zone = 'north' or caller.role = 'member'" } },
  },
  racks: { aiAccess: { approval: [{ operations: ['delete'], by: ['manager'] }] } },
  cables: { aiAccess: { limits: [{ operations: ['delete'], rows: 1, per: '1h' }] } },
};

let stack: Stack;
let tables: any[];
beforeAll(async () => {
  const DATABASE_URL = await freshDatabase();
  await sqlOn(DATABASE_URL)(SCHEMA);
  const file = parse((await introspected(DATABASE_URL, '--expose', 'all')).text);
  tables = file.tables.map((table: any) => ({ ...table, permissions, ...EDITS[table.name] }));
  stack = await startStack({ app: { name: 'a', tables }, env: { DATABASE_URL } });
});
afterAll(() => stack?.stop());

const held = async (tool: string, args: object): Promise<string> =>
  (await stack.call('member', tool, args)).error.approval.id;
const changesOf = async (id: string) => (await stack.trpc('manager').approvals.get.query({ id })).fromModel.changes;
const approve = async (id: string) => (await stack.trpc('manager').approvals.approve.mutate({ id })).status;
const addSite = async () => (await stack.sql(`insert into sites (name) values ('Old') returning id`))[0].id;

test('what a default generates does not make a request stale, not even within the key of another new record', async () => {
  const calls = (zone: string) => [
    { tool: 'a_sites_create', arguments: { data: { zone, codes: [1, 2], extra: { a: [1] } } } },
    { tool: 'a_racks_create', arguments: { data: { site_id: { $result: 0 }, slot: 1 } } },
  ];
  await expect(approve(await held('a_batch', { calls: calls('south') }))).rejects.toThrow('may not read');
  const id = await held('a_batch', { calls: calls('north') });
  expect((await changesOf(id))[0].fields).toEqual([
    { field: 'zone', after: 'north' },
    { field: 'codes', after: [1, 2] },
    { field: 'extra', after: { a: [1] } },
    { field: 'serial', after: expect.any(String), generated: true },
  ]);
  expect(await approve(id)).toBe('applied');
});

test('a rule sees what a trigger did, and the approver sees it marked as generated', async () => {
  const id = await held('a_sites_update', { id: await addSite(), data: { name: 'New' } });
  expect((await changesOf(id))[0].fields).toMatchObject([
    { field: 'name', before: 'Old', after: 'New' },
    { field: 'serial', generated: true },
    { field: 'touched', generated: true },
  ]);
  expect(await approve(id)).toBe('applied');
});

test('a cascade that PostgreSQL runs is held', async () => {
  const site = await addSite();
  await stack.sql('insert into racks values ($1, 1)', [site]);
  const id = await held('a_sites_delete', { id: site });
  expect(await changesOf(id)).toMatchObject([{ table: 'racks', operation: 'delete' }, { table: 'sites' }]);
  expect(await approve(id)).toBe('applied');
});

test('a delete that a trigger turns into a mark counts as a delete', async () => {
  expect(await stack.call('member', 'a_cables_delete', { id: '1' })).toMatchObject({ deleted: true });
  expect((await stack.call('member', 'a_cables_delete', { id: '2' })).error.code).toBe('limit_reached');
});

test('a foreign key that would pass a rule unseen stops the start', async () => {
  const DATABASE_URL = await freshDatabase();
  await sqlOn(DATABASE_URL)(SCHEMA);
  const racks = tables.find(({ name }) => name === 'racks');
  const unlinked = racks.fields.map((field: any) =>
    field.type === 'relationship' ? { name: 'site_id', type: 'long-text' } : field,
  );
  const app = { name: 'a', tables: [tables.find(({ name }) => name === 'sites'), { ...racks, fields: unlinked }] };
  await expect(openCore(app, { DATABASE_URL })).rejects.toThrow('past its approval rules and limits');
});
