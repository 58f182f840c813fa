import { quoteTable } from '../../../database/sql-text.js';
import type { Action, ApprovalRule, Field, Row, Table } from '../../../model/app.js';
import { holdsJson } from '../../../model/fields/value-type.js';
import { live } from '../../../model/tree/all-rows.js';
import {
  allEqual,
  and,
  cast,
  exists,
  FALSE,
  fieldOf,
  fieldsOf,
  ifElse,
  input,
  isNotTrue,
  isNull,
  literal,
  name,
  NULL,
  rowOf,
  select,
  sql,
  stored,
  SYSTEM,
  TRUE,
} from '../../../model/tree/build.js';
import type { Node } from '../../../model/tree/nodes.js';
import { tableName } from '../../../sql/print.js';
import { CALLS, isSmallEnough, refuse } from '../../../sql/statement.js';
import { readsOtherRows, showsOtherRows } from '../../policy/dependencies.js';
import { permitted, visible } from '../../policy/rows.js';
import type { TableAccess } from '../../policy/table-access.js';
import { filterOn } from '../filter.js';
import { hasKey, idText } from '../record-id.js';
import { imageOf, writtenJson } from '../record-json.js';
import { AUTHOR_COLUMNS, AUTHOR_OF_ALL, AUTHOR_OF_EACH } from './author.js';
import { firstFailure, targetChecks, type Check } from './checks.js';
import { carriedValues, guardsWithin, NO_GUARDS, oldValues, type GuardsWithin } from './guards/within.js';
import { hasHooks, needsReadBack } from './hooks.js';
import { moveSequences } from './sequences.js';
import type { Write, WriteShape } from './write.js';

// A write is one statement for any number of calls, in up to four parts:
//   locked   locks each call's row, and takes its image and the first check that it fails (not for a create)
//   written  inserts, updates or deletes
//   result   checks each row against its rule again and its guards, and takes its new image and the caller's record
//   logged   inserts the change rows
// A failed check calls `refuse`, which rolls all of it back. So does a hook whose work the statement could miss, or one
// that may have skipped a row: `hooked-write.ts` then runs the same parts one at a time.

const FILLS: Record<WriteShape['kind'], Field['fill'][]> = {
  create: ['created-at', 'updated-at', 'created-by', 'updated-by'],
  update: ['updated-at', 'updated-by'],
  restore: ['updated-at', 'updated-by'],
  delete: ['deleted-at', 'deleted-by'],
  lock: [],
};

const CALLER_ID = input<Write>('text', ({ caller }) => caller.id);
const UNDOES = input<Write>('bigint', ({ undoes }) => undoes ?? null);

const passes = (...checks: readonly Check[]): Node => sql`${refuse(firstFailure(...checks))} is null`;

const isIndirect = ({ silent, isDirect }: WriteShape): boolean => Boolean(silent) && !isDirect;

/** A subquery, so that it is asked once and before anything else. */
const fitsOneStatement = (table: Table, { kind }: WriteShape): Node =>
  sql`(select ${refuse(ifElse(needsReadBack(table, kind), literal('has-hooks')))} is null)`;

/** Whose row rule the write is under, and what the change log calls it. */
export function actionOf({ kind }: WriteShape): Exclude<Action, 'read'> {
  return kind === 'restore' ? 'create' : kind === 'lock' ? 'delete' : kind;
}

/** True if the row, as the write left it, is one that the caller may write. */
export function obeysRule(access: TableAccess, shape: WriteShape, row: Row): Node {
  const action = actionOf(shape);
  return action === 'delete' || shape.awaitsLinks ? TRUE : permitted(access.access, action, row);
}

/** The JSON that the write gives its caller. */
export function recordFor(access: TableAccess, shape: WriteShape, row: Row): Node {
  return actionOf(shape) === 'delete' || shape.silent ? literal('') : writtenJson(access, row);
}

/** The value of each column that the write sets: the caller's own, then those that Postern fills. */
export function assignments({ table }: TableAccess, { kind, fields = [] }: WriteShape): Map<Field, Node> {
  const assigned = new Map(
    fields.map((field) => [field, input<Write>(field.type.castType, ({ values }) => values?.get(field) ?? null)]),
  );
  for (const field of table.fields.values()) {
    if (assigned.has(field) || !field.fill || !FILLS[kind].includes(field.fill)) continue;
    assigned.set(field, field.fill.endsWith('-at') ? sql`now()` : CALLER_ID);
  }
  return assigned;
}

function everyColumn(row: Row): Node[] {
  return fieldsOf(row, [...new Map([...row.table.fields.values()].map((field) => [field.column, field])).values()]);
}

/** True for the rows that exist for the caller, or did when their cascade began. */
function isFindable(access: TableAccess, { kind, wasPermitted }: WriteShape, row: Row): Node {
  if (kind === 'restore') return isNotTrue(live(row));
  if (!readsOtherRows(access, 'read')) return visible(access.access, row);
  // As a join, the rule of a row that changed during the wait for its lock would be tried on the old partner alone.
  return wasPermitted ? live(row) : sql`(${visible(access.access, row)}) is true`;
}

/** Reads from the locked version of the row, so nothing is stale. A row that the caller cannot see yields nothing. */
function found(
  access: TableAccess,
  shape: WriteShape,
  assigned: ReadonlyMap<Field, Node>,
  { locks, identify }: { locks: boolean; identify: (row: Row) => Record<string, Node> },
): Node {
  const row = rowOf(access.table);
  const [deletes, restores] = [actionOf(shape) === 'delete', shape.kind === 'restore'];
  const action = deletes ? 'delete' : 'update';
  const failure = firstFailure(
    [shape.wasPermitted && readsOtherRows(access, action) ? TRUE : permitted(access.access, action, row), 'row-rule'],
    [filterOn(access, row, shape.onlyIf ?? []), 'only-if'],
    ...targetChecks(access, assigned, row),
  );
  const rows = select({
    columns: { ...identify(row), before: restores ? cast(NULL, 'jsonb') : imageOf(row), failure },
    from: stored(row),
    where: and(isFindable(access, shape, row), hasKey(row)),
    lock: locks ? (deletes ? 'update' : 'no key update') : undefined,
  });
  return sql`select input.*, found.* from (${CALLS}) input, lateral ${rows} found`;
}

/** True if the row `input` of `locked` passed its checks. */
function passedChecks(table: Table): Node {
  // A primary key does not cover the tables that inherit from its own.
  const oneRowEach = table.origin === 'adopted' ? sql`select count(*) = count(distinct n) from locked` : TRUE;
  return sql`${refuse(sql`coalesce(input.failure, ${firstFailure([oneRowEach, 'shared-id'])})`)} is null`;
}

/** Finds and checks each call's row as its write would, and changes nothing. */
export function lockTree(access: TableAccess, shape: WriteShape, { locks }: { locks: boolean }): Node {
  const rows = found(access, shape, assignments(access, shape), { locks, identify: (row) => ({ id: idText(row) }) });
  const before = shape.kind === 'lock' && shape.silent ? NULL : sql`before::text`;
  return sql`with locked as materialized (${rows})
    select n as "#n", id, ${before} from locked input where ${passedChecks(access.table)}`;
}

function setClause(target: Row, { fields = [], toDefault }: WriteShape, [field, value]: [Field, Node]): Node {
  const [column, current] = [name(field.column), fieldOf(target, field)];
  if (toDefault && fields.includes(field)) return sql`${column} = default`;
  if (!holdsJson(field.type)) return sql`${column} = ${value}`;
  // A JSON value that comes back equal keeps its stored spelling, such as `1.50`, a `json` column's layout, or which null an array holds.
  return sql`${column} = case when to_jsonb(${current}) = to_jsonb(${value}) then ${current} else ${cast(value, field.type.columnType)} end`;
}

/** An update or a delete, up to the name of what it is joined with. */
export function modification(target: Row, shape: WriteShape, assigned: ReadonlyMap<Field, Node>): Node {
  const { table } = target;
  const isHardDelete = shape.kind === 'delete' && ![...assigned.keys()].some(({ fill }) => fill === 'deleted-at');
  if (isHardDelete) return sql`delete from ${stored(target)} using`;
  // A change of links alone may set no column, and must still lock and log its row.
  const idle = [...table.fields.values()].find(({ fill }) => !fill) ?? table.key[0]!;
  const entries: [Field, Node][] = assigned.size > 0 ? [...assigned] : [[idle, fieldOf(target, idle)]];
  return sql`update ${stored(target)} set ${entries.map((entry) => setClause(target, shape, entry))} from`;
}

function changed(
  access: TableAccess,
  shape: WriteShape,
  assigned: ReadonlyMap<Field, Node>,
  guards: GuardsWithin,
): Node {
  const { table } = access;
  const target = rowOf(table);
  const identify = (row: Row): Record<string, Node> => ({
    ...Object.fromEntries(table.key.map((field, index) => [`k${index}`, fieldOf(row, field)])),
    ...oldValues(guards, row),
  });
  const lockedKey = table.key.map((_, index) => sql`input.${name(`k${index}`)}`);
  return sql`locked as materialized (
      ${found(access, shape, assigned, { locks: true, identify })} where ${fitsOneStatement(table, shape)}
    ),
    written as (
      ${modification(target, shape, assigned)} locked input
      where ${allEqual(fieldsOf(target, table.key), lockedKey)} and ${passedChecks(table)}
      returning input.n as "#n", input.before as "#before", ${[...everyColumn(target), ...carriedValues(guards)]}
    )`;
}

/** An insert of each call's row, up to the end of its `where`. */
export function insertion(access: TableAccess, assigned: ReadonlyMap<Field, Node>, target: Row): Node {
  const columns = [...assigned.keys()].map(({ column }) => name(column));
  return sql`insert into ${tableName(access.table)} as ${target} ${columns.length > 0 ? sql`(${columns}) overriding system value` : []}
      select ${[...assigned.values()]} from (${CALLS}) input where ${passes(...targetChecks(access, assigned))}`;
}

/** Rows come back in the order in which they went in, which tells whose each is. */
function inserted(access: TableAccess, shape: WriteShape, assigned: ReadonlyMap<Field, Node>): Node {
  const target = rowOf(access.table);
  return sql`inserted as (
      ${insertion(access, assigned, target)} and ${fitsOneStatement(access.table, shape)}
      returning ${everyColumn(target)}
    ),
    written as (select (row_number() over ())::int as "#n", null::jsonb as "#before", * from inserted)`;
}

/** A deferrable unique constraint would let two calls swap values that neither could take alone. */
function checksEachRow(table: Table): Node | undefined {
  if (table.origin !== 'adopted') return undefined;
  const where = sql`conrelid = ${literal(quoteTable(table))}::regclass and condeferrable and contype <> 'f'`;
  return isNull(refuse(ifElse(exists({ from: sql`pg_constraint`, where }), literal('run-alone'))));
}

/** Inserts a change row for each row of `result`, which has a call's `m`, and the `id`, `before` and `after` of its record. */
export function logged(
  { table }: TableAccess,
  shape: WriteShape,
  operation: Node,
  author: readonly Node[] = AUTHOR_OF_EACH,
): Node {
  return sql`logged as (
      insert into ${SYSTEM}.record_changes
        (${AUTHOR_COLUMNS}, undoes, indirect, table_name, record_id, operation, before, after)
      select ${author}, ${UNDOES}, ${isIndirect(shape) ? isNull(UNDOES) : FALSE}, ${literal(table.name)}, id, ${operation}, before, after
      from result input
      returning id
    )`;
}

/** Of a row of `written`. For many rows it pays to spell only the fields that were set, where no other can have changed. */
function imageAfter(access: TableAccess, shape: WriteShape, row: Row): Node {
  const { table } = access;
  if (actionOf(shape) === 'delete') return cast(NULL, 'jsonb');
  const set = [...assignments(access, shape).keys()];
  // An adopted table may have generated columns, and the note of JSON nulls is about all fields.
  const isPlain = table.origin === 'managed' && set.every(({ type }) => type.kind !== 'json');
  if (!shape.silent || shape.kind !== 'update' || !isPlain) return imageOf(row);
  return ifElse(
    sql`(select ${hasHooks(table, 'update')})`,
    imageOf(row),
    sql`${row}."#before" || ${imageOf(row, set)}`,
  );
}

/** The approval rules whose `when` a statement judges. */
export interface Judging {
  readonly rules: readonly ApprovalRule[];
  /** It commits by itself, so it rolls back unless they all pass. Otherwise it gives their verdicts. */
  readonly isAlone: boolean;
}

/** Gives a `Written` for each call. If it is `silent`, it gives one row with the `ids`, `changes` and any `passes` of them all, in order. */
export function writeTree(access: TableAccess, shape: WriteShape, { rules, isAlone }: Judging): Node {
  const { table } = access;
  const { kind, fields = [] } = shape;
  if (kind === 'lock') return lockTree(access, shape, { locks: true });
  const [row, assigned, action] = [rowOf(table), assignments(access, shape), actionOf(shape)];
  // `saveRecord` reads such a record back. Only an adopted table's row can be out of its reach by then.
  const json = table.origin === 'managed' && showsOtherRows(access) ? literal('') : recordFor(access, shape, row);
  const guards = shape.checksGuards ? guardsWithin(table, action, row, rules) : NO_GUARDS;
  const unapproved: Check[] = guards.passes && isAlone ? [[sql`true = all(${guards.passes})`, 'needs-approval']] : [];
  const [verdicts, verdictsColumn] =
    guards.passes && !isAlone
      ? [sql`, ${guards.passes} as passes`, shape.silent ? sql`, json_agg(passes) as passes` : sql`, passes`]
      : [[], []];
  const written = sql`(select count(*) from written)`;
  const allWritten = passes(
    [sql`${written} = jsonb_array_length($1::jsonb) or not ${hasHooks(table, kind)}`, 'has-hooks'],
    // They differ if two calls name one row, or if a hidden row of a child table has the same key.
    [kind === 'create' ? TRUE : sql`${written} = (select count(*) from locked)`, 'shared-id'],
  );
  const small = isSmallEnough(sql`max(octet_length(json))`);
  const mayBeShared = sql`select count(*) < 2 or ${and(small, isIndirect(shape) ? undefined : checksEachRow(table))} from result`;
  const records = shape.silent
    ? sql`json_agg(id) as ids, (select json_agg(id::text order by id) from logged) as changes`
    : sql`n as "#n", id, json, (select max(id) from logged)::text as change`;
  return sql`with ${kind === 'create' ? inserted(access, shape, assigned) : changed(access, shape, assigned, guards)},
    result as materialized (
      select input.n, input.m, ${table.key.length > 0 ? idText(row) : literal('')} as id, ${row}."#before" as before,
        ${imageAfter(access, shape, row)} as after, ${json} as json${verdicts}
      from written ${row}, lateral (select ${row}."#n" as n, $1::jsonb -> (${row}."#n" - 1) as m offset 0) input
      where ${passes([obeysRule(access, shape, row), 'result-rule'], ...guards.checks, ...unapproved)}
    ),
    ${logged(access, shape, literal(action), shape.silent ? AUTHOR_OF_ALL : AUTHOR_OF_EACH)}
    select ${records}${verdictsColumn} from result
    where ${and(sql`select ${allWritten}`, mayBeShared, kind === 'create' ? moveSequences(table, fields) : undefined)}`;
}
