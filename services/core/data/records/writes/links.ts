import type { Relation } from '../../../model/app.js';
import { keyText } from '../../../model/fields/value-type.js';
import { isApprovalRule } from '../../../model/guards.js';
import {
  and,
  cast,
  compare,
  equalsAny,
  fieldOf,
  isNotTrue,
  literal,
  name,
  rowOf,
  select,
  sql,
  SYSTEM,
  value,
  valueList,
  view,
} from '../../../model/tree/build.js';
import type { Node } from '../../../model/tree/nodes.js';
import { junctionName } from '../../../model/tree/relations.js';
import type { TransactionContext } from '../../context.js';
import type { LostLink } from '../../oversight.js';
import type { TableAccess } from '../../policy/table-access.js';
import { runTree } from '../run.js';
import { explainMissing } from '../visible-ids.js';
import { guardsAtOtherEnd } from './guards/links.js';
import { missingTarget } from './references.js';
import { tablesLockedAlone } from './row-locks.js';
import { logLostLinks } from './write-log.js';

/** The ids, in order, that the record with this id is linked to. */
function linkedIds({ table }: TableAccess, relation: Relation, id: Node): Node {
  const { fromColumn, toColumn } = relation.junction!;
  const linked = sql`link.${name(toColumn)}`;
  const { type } = relation.from[0]!;
  return select({
    columns: { id: keyText(relation.to[0]!.type, linked) },
    from: sql`${junctionName(table, relation)} link`,
    where: compare('=', sql`link.${name(fromColumn)}`, cast(id, type.castType), type),
    orderBy: [{ node: linked }],
  });
}

/** Every id that a record is linked to, whoever is asking, for the change log. */
export async function storedLinks(
  context: TransactionContext,
  access: TableAccess,
  relation: Relation,
  id: string,
): Promise<string[]> {
  const links = await runTree<{ id: string }>(context, access, linkedIds(access, relation, value(id, 'text')));
  return links.map((link) => link.id);
}

/** For approval rules at the other end, notes the links that the `staying` records lose to those that are `deleted`. */
export async function noteLostLinks(
  context: TransactionContext,
  access: TableAccess,
  relation: Relation,
  { deleted, staying }: Readonly<Record<'deleted' | 'staying', readonly string[]>>,
): Promise<void> {
  if (!guardsAtOtherEnd(context, access, relation).some(isApprovalRule)) return;
  const { sqlName, fromColumn, toColumn } = relation.junction!;
  const [from, to] = [name(fromColumn), name(toColumn)];
  const [fromType, toType] = [relation.from[0]!.type, relation.to[0]!.type];
  const links = select({
    columns: { id: keyText(toType, to), deletedId: keyText(fromType, from) },
    from: junctionName(access.table, relation),
    where: equalsAny(from, valueList(deleted, fromType.castType, true), fromType),
    orderBy: [{ node: to }, { node: from }],
  });
  const { table } = access.access.known(relation.target);
  const list = [...table.relations.values()].find(
    ({ junction }) => junction?.sqlName === sqlName && junction.fromColumn === toColumn,
  )?.name;
  const stays = new Set(staying);
  const found = await runTree<Pick<LostLink, 'id' | 'deletedId'>>(context, access, links);
  logLostLinks(
    context,
    found.flatMap((link) => (stays.has(link.id) ? { ...link, table, list } : [])),
  );
}

/** Adds to one image of each change row the links that its record has now. */
export async function logLinks(
  context: TransactionContext,
  access: TableAccess,
  relation: Relation,
  image: 'before' | 'after',
  changeIds: readonly string[],
): Promise<void> {
  const links = sql`jsonb_build_object(${literal(relation.name)}, array${linkedIds(access, relation, sql`logged.record_id`)})`;
  const update = sql`update ${SYSTEM}.record_changes logged set ${name(image)} = ${name(image)} || ${links}
    where logged.id = any(${valueList(changeIds, 'bigint')})`;
  await runTree(context, access, update);
}

/** Makes these the record's links, whoever can see them. */
export async function setLinks(
  context: TransactionContext,
  access: TableAccess,
  relation: Relation,
  id: string,
  ids: readonly string[],
): Promise<void> {
  const junction = junctionName(access.table, relation);
  const [from, to] = [name(relation.junction!.fromColumn), name(relation.junction!.toColumn)];
  const [fromType, toType] = [relation.from[0]!.type, relation.to[0]!.type];
  const owner = value(id, fromType.castType);
  const wanted = valueList(ids, toType.castType);
  const isDropped = and(compare('=', from, owner, fromType), isNotTrue(equalsAny(to, wanted, toType)));
  const replace = sql`with removed as (delete from ${junction} where ${isDropped})
    insert into ${junction} (${from}, ${to}) select ${owner}, unnest(${wanted}) on conflict do nothing`;
  await runTree(context, access, replace);
}

/** The links that a caller's list stands for: its own, which must all be visible, and the stored ones that it cannot see. */
export async function withHiddenLinks(
  context: TransactionContext,
  access: TableAccess,
  relation: Relation,
  stored: readonly string[],
  given: readonly string[],
): Promise<string[]> {
  const [row, key] = [rowOf(access.access.known(relation.target).table), relation.to[0]!];
  const node = fieldOf(row, key);
  // Two writers that shared a lock on a record would deadlock once both came to update it, or to lock it for its guards.
  const isExclusive =
    access.declaringEnd(relation) ||
    guardsAtOtherEnd(context, access, relation).length > 0 ||
    tablesLockedAlone(context).includes(relation.target);
  const targets = select({
    columns: { id: keyText(key.type, node) },
    from: view(row),
    where: equalsAny(node, valueList([...stored, ...given], key.type.castType)),
    orderBy: [{ node }],
    lock: isExclusive ? 'no key update' : 'share',
  });
  const rows = await runTree<{ id: string }>(context, access, targets);
  const visible = new Set(rows.map(({ id }) => id));
  const missing = given.filter((id) => !visible.has(id));
  if (missing.length > 0) {
    const error = missingTarget(relation.name, relation.target);
    throw await explainMissing(context, access.access.known(relation.target), missing, error);
  }
  return [...given, ...stored.filter((id) => !visible.has(id))];
}
