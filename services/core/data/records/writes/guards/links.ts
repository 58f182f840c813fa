import type { Guard, Relation } from '../../../../model/app.js';
import { lookupsOf } from '../../../../model/guards.js';
import { linksOf } from '../../../../model/references.js';
import { live } from '../../../../model/tree/all-rows.js';
import { allEqual, and, exists, fieldsOf, rowOf, select, stored } from '../../../../model/tree/build.js';
import { relate } from '../../../../model/tree/relations.js';
import type { CallContext, TransactionContext } from '../../../context.js';
import { visible } from '../../../policy/rows.js';
import type { TableAccess } from '../../../policy/table-access.js';
import { hasAnyKey, idText, type Key } from '../../record-id.js';
import { runTree } from '../../run.js';
import { startCheck, type FinishCheck } from './around.js';
import { approvalRulesInForce, guardsInForce } from './in-force.js';
import { lockForGuards } from './locks.js';

/**
 * The guards that a record at the other end must pass when it gains or loses a link. If its table declares the relation,
 * that is an update like any other. If not, only the guards that read these links have a say.
 */
export function guardsAtOtherEnd(context: CallContext, access: TableAccess, relation: Relation): Guard[] {
  const { table } = access.access.known(relation.target);
  // Such a record may get no change row, so even an approval rule without `when` must be asked.
  const guards = [
    ...new Set([...guardsInForce(context, table, 'update'), ...approvalRulesInForce(context, table, 'update')]),
  ];
  if (access.declaringEnd(relation)) return guards;
  return guards.filter(({ allow }) => lookupsOf(allow).names.has(relation.junction!.sqlName));
}

/** `ids` are of the records that are about to gain or lose a link. */
export function startCheckAtOtherEnd(
  context: TransactionContext,
  access: TableAccess,
  relation: Relation,
  ids: readonly string[],
): Promise<FinishCheck> {
  const writing = { context, access: access.access.known(relation.target), shape: { kind: 'update' } } as const;
  return startCheck(
    writing,
    ids.map((id) => ({ key: [id] })),
    guardsAtOtherEnd(context, access, relation),
  );
}

/** Takes the locks of `startCheckAtOtherEnd`, for a write that must look at these records again before it starts. */
export async function lockAtOtherEnd(
  context: TransactionContext,
  access: TableAccess,
  relation: Relation,
  ids: readonly string[],
): Promise<void> {
  const writing = { context, access: access.access.known(relation.target), shape: { kind: 'update' } } as const;
  const writes = ids.map((id) => ({ key: [id], context, caller: context.caller }));
  await lockForGuards(writing, guardsAtOtherEnd(context, access, relation), writes);
}

/** The relations across which a guard has a say when one of this table's records is deleted, and its links with it. */
export function guardedLinks(context: CallContext, access: TableAccess): Relation[] {
  return linksOf(context.app, access.table).filter(
    (relation) => guardsAtOtherEnd(context, access, relation).length > 0,
  );
}

interface Linked {
  readonly id: string;
  readonly isVisible: boolean | null;
}

/** The live records that are linked to any of these, hidden ones too. */
export function linkedRecords(
  context: TransactionContext,
  access: TableAccess,
  relation: Relation,
  keys: readonly Key[],
  limit: number,
): Promise<Linked[]> {
  const { table } = access.access.known(relation.target);
  const [own, across, other] = [rowOf(access.table), rowOf(table), rowOf(table)];
  const { on, through } = relate(own, relation, across);
  // PostgreSQL makes a join of this only while the outer row stays out of its `on` clauses.
  const isLinked = exists({
    from: stored(across),
    joins: [through!, { type: 'inner', source: stored(own), on }],
    where: and(hasAnyKey(own, keys), allEqual(fieldsOf(across, relation.to), fieldsOf(other, relation.to))),
  });
  const linked = select({
    columns: { id: idText(other), isVisible: visible(access.access, other) },
    from: stored(other),
    where: and(isLinked, live(other)),
    orderBy: fieldsOf(other, relation.to).map((node) => ({ node })),
    limit,
  });
  return runTree<Linked>(context, access, linked);
}
