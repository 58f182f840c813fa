import type { TransactionContext } from '../../data/context.js';
import type { LoggedWrite, WriteLog } from '../../data/oversight.js';
import type { ApprovalRule, Requirement } from '../../model/app.js';
import { approvalRulesOn } from '../../model/guards.js';

/** Leaves out those that a savepoint took back. */
export async function standingWrites(
  { core, transaction }: TransactionContext,
  writes: readonly LoggedWrite[],
): Promise<LoggedWrite[]> {
  const rows = await transaction.query<{ id: string }>(
    `select id::text from ${core.database.system}.record_changes where id = any($1::bigint[])`,
    [writes.map(({ change }) => change)],
  );
  const standing = new Set(rows.map(({ id }) => id));
  return writes.filter(({ change }) => standing.has(change));
}

function setIn<Key>(sets: Map<Key, Set<string>>, key: Key): Set<string> {
  return sets.get(key) ?? sets.set(key, new Set()).get(key)!;
}

/** A written record matches a rule unless that was judged and passed, so a write that nothing judged needs approval. */
export function matchedRequirements({ writes, verdicts }: WriteLog): Requirement[] {
  const [passed, matched] = [new Map<ApprovalRule, Set<string>>(), new Map<ApprovalRule, Set<string>>()];
  for (const { rule, id, passes } of verdicts) setIn(passes ? passed : matched, rule).add(id);
  const deleted = new Map<string, Set<string>>();
  for (const { table, action, ids, isDetachment } of writes.toReversed()) {
    if (action === 'delete') for (const id of ids) setIn(deleted, table.name).add(id);
    // A cascade may clear a reference in a record that it then deletes, and judges only the delete.
    const judgeable = isDetachment ? ids.filter((id) => !deleted.get(table.name)?.has(id)) : ids;
    for (const rule of approvalRulesOn(table, action)) {
      for (const id of judgeable) if (!passed.get(rule)?.has(id)) setIn(matched, rule).add(id);
    }
  }
  return [...matched].flatMap(([{ requirement }, ids]) => (ids.size > (requirement.overRows ?? 0) ? requirement : []));
}

const approversOf = ({ source, by }: Requirement): string => JSON.stringify([source, by.toSorted()]);

/** Whether each of the requirements is among those that were approved. */
export function areCovered(requirements: readonly Requirement[], approved: readonly Requirement[]): boolean {
  return requirements.every((each) => approved.some((other) => approversOf(other) === approversOf(each)));
}
