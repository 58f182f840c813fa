import { afterAll, beforeAll, expect, test } from 'vitest';
import { rowOf, select, view } from '../../../services/core/model/tree/build.js';
import { flatten } from '../../../services/core/sql/print.js';
import { callerOf, oneLine, statementsOf } from '../../support/calls.js';
import { link, text } from '../../support/fields.js';
import { freshDatabase, openCore, sqlOn } from '../../support/index.js';

const id = { name: 'id', type: 'integer', sequence: true };
const ownedBy = (field: string) => ({ read: { when: { field, operator: 'eq', value: '$currentUser.id' } } });
const APP = {
  name: 'desk',
  tables: [
    { name: 'teams', fields: [id, text('lead')], rowLevelPermissions: ownedBy('lead') },
    { name: 'notes', fields: [id, text('owner'), link('team_id', 'teams')], rowLevelPermissions: ownedBy('owner') },
  ].map((table) => ({ ...table, source: {}, aiAccess: true })),
};

let core: any;
let call: ReturnType<typeof callerOf>;

beforeAll(async () => {
  const url = await freshDatabase();
  await sqlOn(url)(`
    create table teams (id serial primary key, lead varchar(255));
    create table notes (id serial primary key, owner varchar(255), team_id int);
    insert into teams (lead) values ('ann'), ('bo');
    insert into notes (owner, team_id) values ('ann', 1), ('ann', 2), ('bo', 1)`);
  core = await openCore(APP, { DATABASE_URL: url });
  call = callerOf(core);
});
afterAll(() => core.database.close());

const CALLS = 'select m, n::int from jsonb_array_elements($1::jsonb) with ordinality calls(m, n) where sign(n) = 1';
const idOf = (row: string) => `'{"id":', coalesce(('"' || ${row}."id"::text || '"'), 'null')`;
const idOnly = (row: string) => `concat(${idOf(row)}, '}')`;
const note = (row: string) => `concat(${idOf(row)}, ',"owner":', coalesce(to_json(${row}."owner")::text, 'null'),
  ',"team_id":', coalesce(('"' || ${row}."team_id"::text || '"'), 'null'), '}')`;

/** Checks that the work sends just these statements, and gives its result and the first one's values. */
async function expectStatement(work: () => Promise<unknown>, ...expected: string[]) {
  const { result, sent } = await statementsOf(core, work);
  expect(sent.map((each) => each.text)).toEqual(expected.map(oneLine));
  return { result, values: sent[0]!.values };
}

test('a read holds the row rule', async () => {
  const sent = await expectStatement(
    () => call('read', 'notes', { id: 1 }),
    `select ${note('t1')} as "json" from "public"."notes" t1
     where ((t1."owner" = $1::text) and (t1."id" = $2::integer)) offset 0`,
  );
  expect(sent).toEqual({ values: ['ann', '1'], result: { record: { id: '1', owner: 'ann', team_id: '1' } } });
});

test('reads of several callers are the same select, once for each', async () => {
  const args = { id: 3, fields: ['id'] };
  const sent = await expectStatement(
    () => Promise.all([call('read', 'notes', args), callerOf(core, 'bo')('read', 'notes', args)]),
    `select case when (("system".refuse(
         case when ((octet_length(found.json)) > 262144) then 'run-alone' end
       )) is null) then input.n end as "#n", found.*
     from (select n, (m->>0)::text as v0, (m->>1)::integer as v1 from (${CALLS}) calls offset 0) input,
       lateral (select ${idOnly('t1')} as "json" from "public"."notes" t1
         where ((t1."owner" = input.v0) and (t1."id" = input.v1)) offset 0) found`,
    // For the audit trail of the one that found nothing.
    `select from "public"."notes" t1
      where exists (select from unnest($1::text[]) wanted ("k0") where (t1."id" = (wanted."k0")::integer)) limit 1`,
  );
  expect(sent).toMatchObject({
    values: ['[["ann","3"],["bo","3"]]'],
    result: [{ error: { code: 'not_found' } }, { record: { id: '3' } }],
  });
});

test('a path in a filter is a join that holds its table’s rule', async () => {
  const sent = await expectStatement(
    () => call('list', 'notes', { filter: [{ field: 'team.lead', op: 'ne', value: 'bo' }], fields: ['id'] }),
    `select string_agg(json, chr(30)) as json, count(*)::int from (
     select ${idOnly('t1')} as "json", null as "position"
     from "public"."notes" t1 left join "public"."teams" t2 on ((t1."team_id" = t2."id") and (t2."lead" = $1::text))
     where ((t1."owner" = $2::text) and ((t2."lead" = $3::text) is not true)) order by t1."id" limit 21) page`,
  );
  expect(sent).toEqual({ values: ['ann', 'ann', 'bo'], result: { records: [{ id: '1' }, { id: '2' }] } });
});

test('totals are taken over the visible rows', async () => {
  const sent = await expectStatement(
    () => call('list', 'notes', { groupBy: ['owner'] }),
    `select concat('{"owner":', coalesce(to_json(grouped."c0")::text, 'null'),
       ',"count":', coalesce((grouped."c1")::text, 'null'), '}') as "json", null as "total"
     from (select "c0" as "c0", count(*) as "c1"
       from (select t1."owner" as "c0", true as "c1" from "public"."notes" t1 where (t1."owner" = $1::text)) matching
       group by "c0") grouped
     order by grouped."c0" limit 201 offset $2::bigint`,
  );
  expect(sent.result).toEqual({ groups: [{ owner: 'ann', count: 2 }] });
});

/** The end of every write. `first` is the position of the first of the author's values. */
const hasHooks = (event: number, unseenOnly: boolean) =>
  `"system".has_write_hooks('"public"."notes"', ${event}, ${unseenOnly})`;
const logged = (operation: string, first: number, event: number) => `
  logged as (
    insert into "system".record_changes
      ("call_id", "caused_by", "surface", "client_id", "caller_type", "caller_id", "caller_role", "agent", undoes,
        indirect, table_name, record_id, operation, before, after)
    select ${['uuid', 'uuid[]', 'text', 'text', 'text', 'text', 'text', 'text', 'bigint'].map((type, at) => `(input.m->>${first + at})::${type}`).join(', ')},
      false, 'notes', id, '${operation}', before, after from result input
    returning id)
  select n as "#n", id, json, (select max(id) from logged)::text as change from result
  where ((select "system".refuse(case
      when (((select count(*) from written) = jsonb_array_length($1::jsonb) or not ${hasHooks(event, false)}) is not true) then 'has-hooks'
      ${operation === 'create' ? '' : `when (((select count(*) from written) = (select count(*) from locked)) is not true) then 'shared-id'`} end) is null)
    and (select count(*) < 2
      or ((("system".refuse(case when ((max(octet_length(json))) > 262144) then 'run-alone' end)) is null)
        and (("system".refuse(case when exists (select from pg_constraint
          where conrelid = '"public"."notes"'::regclass and condeferrable and contype <> 'f') then 'run-alone' end)) is null))
      from result))`;
const writtenRows = (row: string) =>
  `from written ${row}, lateral (select ${row}."#n" as n, $1::jsonb -> (${row}."#n" - 1) as m offset 0) input`;
const result = (row: string, caller: string) => `
  result as materialized (
    select input.n, input.m, ${row}."id"::text as id, ${row}."#before" as before, ${note(row)}::jsonb as after,
      case when (${row}."owner" = ${caller}) then ${note(row)} else ${idOnly(row)} end as json
    ${writtenRows(row)}
    where "system".refuse(case when ((${row}."owner" = ${caller}) is not true) then 'result-rule' end) is null)`;
const noHooks = (event: number) =>
  `(select "system".refuse(case when ${hasHooks(event, event !== 8)} then 'has-hooks' end) is null)`;
const locked = (lock: string, checks: string, key: number, event: number) => `
  locked as materialized (
    select input.*, found.* from (${CALLS}) input, lateral (
      select t1."id" as "k0", ${note('t1')}::jsonb as "before",
        case when ((t1."owner" = (input.m->>0)::text) is not true) then 'row-rule' ${checks} end as "failure"
      from "public"."notes" t1 where ((t1."owner" = (input.m->>0)::text) and (t1."id" = (input.m->>${key})::integer))
      for ${lock} of t1) found where ${noHooks(event)})`;
const lockedRows = (
  row: string,
) => `locked input where (${row}."id" = (input."k0")) and "system".refuse(coalesce(input.failure,
    case when ((select count(*) = count(distinct n) from locked) is not true) then 'shared-id' end)) is null
  returning input.n as "#n", input.before as "#before", ${row}."id", ${row}."owner", ${row}."team_id"`;

test('a create inserts, checks its rule and logs', async () => {
  const sent = await expectStatement(
    () => call('create', 'notes', { data: { owner: 'ann' } }),
    `with inserted as (
       insert into "public"."notes" as t1 ("owner") overriding system value
       select (input.m->>0)::text from (${CALLS}) input where "system".refuse(null::text) is null and ${noHooks(4)}
       returning t1."id", t1."owner", t1."team_id"),
     written as (select (row_number() over ())::int as "#n", null::jsonb as "#before", * from inserted),
     ${result('t2', '(input.m->>1)::text')}, ${logged('create', 2, 4)}`,
  );
  expect(sent.result).toEqual({ record: { id: '4', owner: 'ann', team_id: null } });
});

test('an update locks its row, and checks its rule before and after, and what it points at', async () => {
  const team = '(input.m->>1)::integer';
  const unchanged = `((t1."team_id" = ${team}) or ((t1."team_id" is null) and (${team} is null)))`;
  const target = `when ((${unchanged} or ((${team} is null) or (exists (
    select from "public"."teams" t2 where ((t2."lead" = (input.m->>2)::text) and (t2."id" = ${team}))
  )))) is not true) then case when exists (select from "public"."teams" t3 where (t3."id" = ${team}))
    then 'hidden-target:team' else 'target:team' end`;
  const sent = await expectStatement(
    () => call('update', 'notes', { id: 2, data: { team_id: 1 } }),
    `with ${locked('no key update', target, 3, 16)},
     written as (update "public"."notes" t4 set "team_id" = ${team} from ${lockedRows('t4')}),
     ${result('t5', '(input.m->>0)::text')}, ${logged('update', 4, 16)}`,
  );
  expect(sent.result).toEqual({ record: { id: '2', owner: 'ann', team_id: '1' } });
});

test('a delete locks its row, checks its rule and logs', async () => {
  const sent = await expectStatement(
    () => call('delete', 'notes', { id: 2 }),
    `with ${locked('update', '', 1, 8)},
     written as (delete from "public"."notes" t2 using ${lockedRows('t2')}),
     result as materialized (
       select input.n, input.m, t3."id"::text as id, t3."#before" as before, null::jsonb as after, '' as json
       ${writtenRows('t3')} where "system".refuse(null::text) is null),
     ${logged('delete', 2, 8)}`,
  );
  expect(sent.result).toEqual({ id: '2', deleted: true });
});

test('a tree that has not been through the policy cannot be printed', () => {
  expect(() => flatten(select({ from: view(rowOf(core.app.tables.get('notes'))) }))).toThrow('before the policy');
});
