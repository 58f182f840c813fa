import { isDeepStrictEqual } from 'node:util';
import { quoteTable } from '../../../../database/sql-text.js';
import type { Field, Guard, Row, Table } from '../../../../model/app.js';
import { lookupsOf } from '../../../../model/guards.js';
import {
  allEqual,
  and,
  fieldOf,
  fieldsOf,
  ifElse,
  isNull,
  literal,
  NULL,
  or,
  rowOf,
  select,
  sql,
  stored,
  view,
  ZERO,
} from '../../../../model/tree/build.js';
import type { Join, Node, Select } from '../../../../model/tree/nodes.js';
import { relate } from '../../../../model/tree/relations.js';
import { CALLS } from '../../../../sql/statement.js';
import type { TransactionContext } from '../../../context.js';
import { visible } from '../../../policy/rows.js';
import { hasKey } from '../../record-id.js';
import { tablesLockedAlone } from '../row-locks.js';
import { send, type Writing } from '../snapshot.js';
import { actionOf, assignments } from '../statement.js';
import type { Write } from '../write.js';
import { parentsOf, type Parent } from './parents.js';

export interface ParentLock extends Parent {
  readonly lock: Select['lock'];
}

interface Locks {
  /** The farthest first, which is the order in which a cascade locks them. */
  readonly parents: readonly ParentLock[];
  readonly own: Select['lock'];
  /** A guard reads other records of its table, and no parent can be locked to stand for them. */
  readonly wholeTable: boolean;
}

/** To lock a row takes the right to update it, and row security may pass over it. Gives the tables with that right. */
async function lockable(
  { transaction }: TransactionContext,
  tables: readonly Table[],
): Promise<Map<Table, { everyRow: boolean }>> {
  const writable = [...new Set(tables)].filter(({ readOnly }) => !readOnly);
  const found = new Map(writable.map((table) => [table, { everyRow: true }]));
  for (const table of writable.filter(({ origin }) => origin === 'adopted')) {
    const [rights] = await transaction.query<{ everyRow: boolean }>(
      `select not row_security_active($1::regclass) as "everyRow" where has_any_column_privilege($1::regclass, 'update')`,
      [quoteTable(table)],
    );
    if (rights) found.set(table, rights);
    else found.delete(table);
  }
  return found;
}

export async function locksFor(
  { context, access: { table }, shape }: Writing,
  guards: readonly Guard[],
): Promise<Locks> {
  const parentsByGuard = guards.map((guard) => parentsOf(context.app, table, guard));
  const rights = await lockable(context, [table, ...parentsByGuard.flat().map((parent) => parent.table)]);
  const parents = new Map<string, ParentLock>();
  for (const parent of parentsByGuard.flat().filter((each) => rights.has(each.table))) {
    const path = parent.path.map(({ name }) => name).join();
    const isExclusive = parent.groupsSiblings || tablesLockedAlone(context).includes(parent.table.name);
    if (parent.groupsSiblings || !parents.has(path))
      parents.set(path, { ...parent, lock: isExclusive ? 'no key update' : 'share' });
  }
  const coversSiblings = (parent: Parent): boolean | undefined =>
    parent.groupsSiblings && rights.get(parent.table)?.everyRow;
  return {
    parents: [...parents.values()].sort((first, second) => second.path.length - first.path.length),
    own: rights.has(table) ? (actionOf(shape) === 'delete' ? 'update' : 'no key update') : undefined,
    wholeTable: guards.some(
      ({ allow }, index) => lookupsOf(allow).tables.has(table) && !parentsByGuard[index]!.some(coversSiblings),
    ),
  };
}

/** Locks the parent that the record has, and the one that the write gives it. Gives their ids. */
function lockParent({ context, access, shape }: Writing, record: Row | undefined, { path, lock }: ParentLock): Node {
  const rows = path.map(({ target }) => rowOf(context.app.tables.get(target)!));
  const [nearest, farthest, { from, to }] = [rows[0]!, rows.at(-1)!, path[0]!];
  const joins = rows.slice(0, -1).map((row, index): Join => ({
    type: 'inner',
    source: stored(row),
    on: relate(row, path[index + 1]!, rows[index + 1]!).on,
  }));
  const assigned = assignments(access, shape);
  const valueOf = (field: Field): Node | undefined => assigned.get(field) ?? (record && fieldOf(record, field));
  const given = from.some((field) => assigned.has(field)) ? from.flatMap((field) => valueOf(field) ?? []) : [];
  // The write is refused if it names a hidden parent, and a wait for that one's lock would show that it exists.
  const isNew =
    given.length === from.length
      ? and(allEqual(fieldsOf(nearest, to), given), visible(access.access, nearest))
      : undefined;
  const where = or(record && relate(record, path[0]!, nearest).on, isNew);
  const orderBy = fieldsOf(farthest, path.at(-1)!.to).map((node) => ({ node }));
  const id = sql`row(${orderBy.map(({ node }) => node)})::text`;
  return sql`array${select({ columns: { id }, from: stored(farthest), joins: joins.toReversed(), where, orderBy, lock })}::text`;
}

/** Records with no parent are siblings too, and no row stands for them. Nor is one known where a default chooses it. */
function lockOrphans({ access, shape }: Writing, record: Row | undefined, parents: readonly Parent[]): Node {
  const assigned = assignments(access, shape);
  const keys = parents.flatMap(({ path, groupsSiblings }) => (groupsSiblings ? path[0]!.from : []));
  if (keys.length === 0) return NULL;
  const before = record ? fieldsOf(record, keys) : [];
  const after = keys.flatMap((field) => assigned.get(field) ?? (record ? [] : NULL));
  const lock = sql`pg_advisory_xact_lock(hashtextextended(${literal(`orphans ${access.table.name}`)}, 0))::text`;
  return ifElse(or(...[...before, ...after].map(isNull)), lock);
}

/** What one write's locks found. */
interface Locked {
  /** Their ids. */
  readonly parents: readonly string[];
  /** While the statement waited, the record was pointed at another parent. Null if no record was locked. */
  readonly moved: boolean | null;
}

function lockTree(writing: Writing, { parents, own }: Locks): Node {
  const { table } = writing.access;
  const record = writing.shape.kind === 'create' ? undefined : rowOf(table);
  const row = rowOf(table);
  const pointers = [...new Set(parents.flatMap(({ path }) => path[0]!.from))];
  const pointersOf = (of: Row): Node => sql`row(${fieldsOf(of, pointers)})::text`;
  // A row that is locked is read as it is by then, and `record` as it was when the statement began.
  const itself = select({ columns: { pointers: pointersOf(row) }, from: stored(row), where: hasKey(row), lock: own });
  // PostgreSQL evaluates columns, and an array's elements, in order.
  const found = select({
    columns: {
      parents: sql`array[${parents.map((parent) => lockParent(writing, record, parent))}]::text[]`,
      orphans: lockOrphans(writing, record, parents),
      moved:
        record && own ? sql`(select bool_and(locked.pointers <> ${pointersOf(record)}) from ${itself} locked)` : NULL,
    },
    ...(record && { from: view(record), where: hasKey(record) }),
    offset: ZERO,
  });
  return sql`select found.* from (${CALLS}) input, lateral ${found} found`;
}

export async function lockWholeTable({ context, access }: Writing): Promise<void> {
  const name = `guards ${access.table.name}`;
  await context.transaction.query('select pg_advisory_xact_lock(hashtextextended($1, 0))', [name]);
}

class Moved extends Error {}

/** Takes the locks, or throws `Moved` if they turn out to be those of parents that a record no longer has. */
async function tryLocks(writing: Writing, locks: Locks, writes: readonly Write[]): Promise<number> {
  const { own, parents } = locks;
  const step = `lock ${own} ${parents.map(({ path, lock, groupsSiblings }) => `${path.map(({ name }) => name)} ${lock} ${groupsSiblings}`)}`;
  const lock = (): Promise<Locked[]> => send(writing, step, () => lockTree(writing, locks), writes);
  const rows = await lock();
  if (rows.some(({ moved }) => moved)) throw new Moved();
  // Only a second look shows the move of a parent, or of a record that was not locked.
  const isUnlocked = writing.shape.kind !== 'create' && rows.some(({ moved }) => moved === null);
  const looksAgain = isUnlocked || parents.some(({ path }) => path.length > 1);
  if (looksAgain && !isDeepStrictEqual(rows, await lock())) throw new Moved();
  return rows.length;
}

/**
 * Locks the records, and before them the rows that their guards depend on. A statement that starts afterwards sees all
 * that the earlier holders of those locks wrote. Gives how many of the records exist for the caller.
 */
export async function lockForGuards(
  writing: Writing,
  guards: readonly Guard[],
  writes: readonly Write[],
): Promise<number> {
  const { context, shape } = writing;
  const locks = await locksFor(writing, guards);
  if (locks.wholeTable) await lockWholeTable(writing);
  if (shape.kind === 'create' && locks.parents.length === 0) return writes.length;
  const attempt = (): Promise<number> => tryLocks(writing, locks, writes);
  // To wait for a new parent while holding the record would be out of order, so a failed attempt gives its locks back.
  const givesBack = shape.kind !== 'create' && locks.parents.some(({ lock }) => lock !== 'share');
  for (;;) {
    try {
      return await (givesBack ? context.transaction.savepoint(attempt) : attempt());
    } catch (error) {
      if (!(error instanceof Moved)) throw error;
    }
  }
}
