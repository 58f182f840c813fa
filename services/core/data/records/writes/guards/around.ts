import memoize from 'memoize';
import type { Transaction } from '../../../../database/database.js';
import type { Guard } from '../../../../model/app.js';
import { everyGuard, isApprovalRule } from '../../../../model/guards.js';
import { name, sql } from '../../../../model/tree/build.js';
import type { Node } from '../../../../model/tree/nodes.js';
import type { TransactionContext } from '../../../context.js';
import type { TableAccess } from '../../../policy/table-access.js';
import { keyOf, type Key } from '../../record-id.js';
import { rollBack, send, type Writing } from '../snapshot.js';
import { actionOf } from '../statement.js';
import { logVerdicts } from '../write-log.js';
import { writesOf, type RowToWrite, type Write, type Written } from '../write.js';
import { guardsInForce, whereGuarded } from './in-force.js';
import { judgementQuery, keepNewValues, newFields, type Judged, type Judgement } from './judgement.js';
import { lockForGuards } from './locks.js';

// A guard may read two moments at once: what it reaches from `new` is as the write leaves it, and all else is as it
// was before. So its query is declared as a cursor before the write, which fixes the rows that it sees, and is fetched
// afterwards, once the values of `new` have been kept for it.

/** Refuses the write unless its guards pass. Give it what was written, in order, if ids may be new. */
export type FinishCheck = (written?: readonly Written[]) => Promise<void>;

const openCursors = memoize((_transaction: Transaction) => new Set<string>(), { cache: new WeakMap() });

/** Names are used again, since each makes another statement to prepare. */
function freeCursor(transaction: Transaction): string {
  const open = openCursors(transaction);
  let number = 1;
  while (open.has(`guards_${number}`)) number++;
  open.add(`guards_${number}`);
  return `guards_${number}`;
}

const stepName = (step: string, { table, guards }: Judgement): string =>
  `${step} ${guards.map((guard) => everyGuard(table).indexOf(guard))}`;

async function keepWritten(
  writing: Writing,
  judgement: Judgement,
  writes: readonly Write[],
  written?: readonly Written[],
): Promise<void> {
  // A row that the database hides may have no id.
  if (written?.some(({ id }) => !id)) await rollBack(writing, 'guard-unreadable');
  const stored = written?.map(({ id }, index) => ({ ...writes[index]!, key: keyOf(judgement.table, id) })) ?? writes;
  const [kept] = await send<{ count: number }>(
    writing,
    stepName('keep', judgement),
    () => keepNewValues(judgement),
    stored,
  );
  if (kept!.count !== writes.length) await rollBack(writing, 'guard-unreadable');
}

/** Call it before a write, and call what it gives once the write is made and has passed its row rules. */
export async function startCheck(
  { context, access, shape: { kind, fields } }: Writing,
  rows: readonly RowToWrite[],
  guards: readonly Guard[] = guardsInForce(context, access.table, actionOf({ kind })),
): Promise<FinishCheck> {
  if (guards.length === 0 || rows.length === 0) return async () => {};
  const { transaction } = context;
  const writing: Writing = { context, access, shape: { kind, fields } };
  const judgement: Judgement = { table: access.table, action: actionOf({ kind }), guards };
  const writes = writesOf(context, rows);
  // The write will fail for want of a record, unless one has appeared meanwhile, which is not locked.
  if ((await lockForGuards(writing, guards, writes)) < writes.length)
    return () => rollBack(writing, 'changed-meanwhile');
  const cursor = freeCursor(transaction);
  const declare = (): Node => sql`declare ${name(cursor)} no scroll cursor for ${judgementQuery(judgement)}`;
  await send(writing, stepName(cursor, judgement), declare, writes);
  return async (written) => {
    if (newFields(judgement).length > 0) await keepWritten(writing, judgement, writes, written);
    // If the fetch fails, the rollback closes it.
    openCursors(transaction).delete(cursor);
    const rules = guards.filter(isApprovalRule);
    if (rules.length === 0) return void (await transaction.query(`fetch all from ${cursor}; close ${cursor}`));
    const judged = await transaction.query<Judged>(`fetch all from ${cursor}`);
    await transaction.query(`close ${cursor}`);
    logVerdicts(
      context,
      rules,
      judged.map(({ n, id, passes }) => ({ id: written?.[n - 1]?.id ?? id, passes })),
    );
  };
}

function deletion(
  context: TransactionContext,
  access: TableAccess,
  keys: readonly Key[],
): { writing: Writing; guards: Guard[]; writes: Write[] } {
  const rows = keys.map((key) => ({ key }));
  return {
    writing: { context, access, shape: { kind: 'delete' } },
    guards: guardsInForce(context, access.table, 'delete'),
    writes: writesOf(context, rows),
  };
}

/** Locks what the guards on deleting these records depend on. False if that finds one of them missing. */
export async function lockForDelete(
  context: TransactionContext,
  access: TableAccess,
  keys: readonly Key[],
): Promise<boolean> {
  if (whereGuarded(context, access.table, 'delete') !== 'around') return true;
  const { writing, guards, writes } = deletion(context, access, keys);
  return (await lockForGuards(writing, guards, writes)) >= keys.length;
}

/** A delete has no `new`, so it can be judged at once: when its records are locked and have passed their row rules. */
export async function checkDelete(
  context: TransactionContext,
  access: TableAccess,
  keys: readonly Key[],
): Promise<void> {
  if (!whereGuarded(context, access.table, 'delete')) return;
  const { writing, guards, writes } = deletion(context, access, keys);
  const judgement: Judgement = { table: access.table, action: 'delete', guards };
  const judged = await send<Judged>(writing, 'judge', () => judgementQuery(judgement), writes);
  logVerdicts(context, guards.filter(isApprovalRule), judged);
}
