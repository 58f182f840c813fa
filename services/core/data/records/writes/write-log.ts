import type { Transaction } from '../../../database/database.js';
import type { ApprovalRule, Table, WriteAction } from '../../../model/app.js';
import { approvalRulesOn, isOverseen } from '../../../model/guards.js';
import type { CallContext, TransactionContext } from '../../context.js';
import { isCausedByAi } from '../../origin.js';
import type { LostLink, WriteLog } from '../../oversight.js';
import { hasCondition } from './guards/in-force.js';
import type { WriteShape, Written } from './write.js';

// A write commits in one of two ways. As a lone statement, it must pass `mayCommitAlone`. In a transaction it is logged
// here, and `inTransaction` shows the log to the call's oversight before the commit.

const logs = new WeakMap<Transaction, WriteLog>();

export function openWriteLog(transaction: Transaction): WriteLog {
  const log = { writes: [], verdicts: [], lostLinks: [] };
  logs.set(transaction, log);
  return log;
}

/** One row is never over a rule's `overRows`. */
export const bindsOneRow = ({ requirement }: ApprovalRule): boolean => requirement.overRows === undefined;

/** True if nothing is to be decided at the commit, or the statement itself stops when something is. */
export function mayCommitAlone(context: CallContext, table: Table, action: WriteAction, shape: WriteShape): boolean {
  if (!isCausedByAi(context.origin)) return true;
  if (context.oversight?.seesEveryWrite) return false;
  if (!isOverseen(table, action)) return true;
  const rules = approvalRulesOn(table, action).filter(bindsOneRow);
  const isBudgeted = table.budgets.some(({ operations }) => operations.includes(action));
  return !isBudgeted && rules.every((rule) => hasCondition(rule) && shape.checksGuards);
}

/** `judged` gives, for each record, whether each of the rules passes it. */
export function logVerdicts(
  { transaction }: TransactionContext,
  rules: readonly ApprovalRule[],
  judged: readonly Pick<Written, 'id' | 'passes'>[],
): void {
  const log = logs.get(transaction);
  for (const { id, passes } of judged) {
    passes?.forEach((passed, index) => log?.verdicts.push({ rule: rules[index]!, id, passes: passed }));
  }
}

export function logLostLinks({ transaction }: TransactionContext, links: readonly LostLink[]): void {
  const log = logs.get(transaction);
  for (const link of links) log?.lostLinks.push(link);
}

export function logWrite(
  context: TransactionContext,
  table: Table,
  action: WriteAction,
  { kind, fields = [], wasPermitted }: WriteShape,
  written: readonly Written[],
): void {
  if (kind === 'lock' || written.length === 0 || !isCausedByAi(context.origin)) return;
  const log = logs.get(context.transaction);
  if (!log && isOverseen(table, action)) throw new TypeError(`A write to ${table.name} by an AI has no oversight`);
  const [{ callId }, ids] = [context, written.map(({ id }) => id)];
  log?.writes.push({
    callId,
    table,
    action,
    fields,
    ids,
    isDetachment: kind === 'update' && wasPermitted === true,
    change: written[0]!.change,
  });
  logVerdicts(context, approvalRulesOn(table, action).filter(hasCondition), written);
}
