import type { Relation, Row } from '../../model/app.js';
import {
  and,
  equalsAny,
  exists,
  fieldOf,
  fieldsOf,
  rowOf,
  select,
  sql,
  stored,
  valueList,
} from '../../model/tree/build.js';
import type { Node, Select } from '../../model/tree/nodes.js';
import { relate } from '../../model/tree/relations.js';
import type { TransactionContext } from '../context.js';
import { parentOf } from '../policy/follow.js';
import type { TableAccess } from '../policy/table-access.js';
import { hasAnyKey, idOf, type Key } from '../records/record-id.js';
import { runTree } from '../records/run.js';
import { guardsInForce, whereGuarded } from '../records/writes/guards/in-force.js';
import { lockForGuards, locksFor, lockWholeTable, type ParentLock } from '../records/writes/guards/locks.js';
import { hooksOf } from '../records/writes/hooks.js';
import { writesOf } from '../records/writes/write.js';
import type { BulkRequest } from './request.js';

// A single write locks its parents and then its record. Many such writes would take the parents in no order, and some
// only after the records. So a bulk change first takes them all: the farthest table first, and each in key order.

/** The parents that a write's rule locks, where its table follows one. */
function followedBy(access: TableAccess, before: readonly Relation[] = []): ParentLock[] {
  const parent = parentOf(access);
  if (!parent) return [];
  const { table } = parent;
  const path = [...before, access.table.follow!];
  const own: ParentLock = { table, path, groupsSiblings: false, lock: 'share' };
  return [...(table.origin === 'managed' ? [own] : []), ...followedBy(parent, path)];
}

/** True for the rows that the path leads to from one of the records. */
function isReached({ table, access }: TableAccess, keys: readonly Key[], path: readonly Relation[], row: Row): Node {
  const last = path.at(-1);
  if (!last) return hasAnyKey(row, keys);
  const before = path.slice(0, -1);
  const child = rowOf(before.length > 0 ? access.known(before.at(-1)!.target).table : table);
  const where = and(relate(child, last, row).on, isReached(access.on(table), keys, before, child));
  return exists({ from: stored(child), where });
}

/** As `hasAnyKey`. Where the key is sure to have an index, this form reads that alone and in order, in half the time. */
function isAmong(row: Row, keys: readonly Key[]): Node {
  const { origin, key } = row.table;
  if (origin !== 'managed' || key.length > 1) return hasAnyKey(row, keys);
  const ids = valueList(keys.map(idOf), key[0]!.type.castType);
  return equalsAny(fieldOf(row, key[0]!), sql`array(select unnest(${ids}))`);
}

/** Locks the records, and before them the rows that their writes would lock first. */
export async function lockRecords(
  context: TransactionContext,
  { access, verb }: BulkRequest,
  keys: readonly Key[],
): Promise<void> {
  async function inKeyOrder(row: Row, where: Node, lock: Select['lock']): Promise<void> {
    const orderBy = fieldsOf(row, row.table.key).map((node) => ({ node }));
    await runTree(
      context,
      access,
      sql`select count(*) from ${select({ from: stored(row), where, orderBy, lock })} locked`,
    );
  }
  const { table } = access;
  const writing = { context, access, shape: { kind: verb } };
  const guards = whereGuarded(context, table, verb) === 'around' ? guardsInForce(context, table, verb) : [];
  const forGuards = guards.length > 0 ? await locksFor(writing, guards) : undefined;
  if (forGuards?.wholeTable) await lockWholeTable(writing);
  // The sort keeps a guard's lock, which may be the stronger, before a rule's on the same rows.
  const parents = [...(forGuards?.parents ?? []), ...followedBy(access)];
  for (const parent of parents.sort((first, second) => second.path.length - first.path.length)) {
    const row = rowOf(parent.table);
    await inKeyOrder(row, isReached(access, keys, parent.path, row), parent.lock);
  }
  if (forGuards)
    await lockForGuards(
      writing,
      guards,
      writesOf(
        context,
        keys.map((key) => ({ key })),
      ),
    );
  // The database's user may have the right to delete rows that it cannot lock.
  if ((await hooksOf(context, table, verb))?.mayLock === false) return;
  const row = rowOf(table);
  await inKeyOrder(row, isAmong(row, keys), verb === 'delete' ? 'update' : 'no key update');
}
