import pg from 'pg';
import type { Transaction } from '../../../database/database.js';
import type { CallContext, TransactionContext } from '../../context.js';
import type { TableAccess } from '../../policy/table-access.js';
import { REFUSED } from '../../schema/system-migrations.js';
import { isDeadlock } from '../deadlocks.js';
import { idOf, type Key } from '../record-id.js';
import { run } from '../run.js';
import { inTransaction } from '../transaction.js';
import { authorOf } from './author.js';
import { noteWrite, runDeferred } from './deferred.js';
import { startCheck } from './guards/around.js';
import { approvalRulesInForce, hasCondition } from './guards/in-force.js';
import { writeInSteps } from './hooked-write.js';
import { hooksOf, neededReadBack, type Hooks } from './hooks.js';
import { compileStep, rollBack, type Writing } from './snapshot.js';
import { actionOf, writeTree } from './statement.js';
import { bindsOneRow, mayCommitAlone } from './write-log.js';
import {
  FEATURE_NOT_SUPPORTED,
  INSUFFICIENT_PRIVILEGE,
  type RollbackReason,
  type RowToWrite,
  type Write,
  type WriteShape,
  type Written,
  writesOf,
} from './write.js';

function statementFor(
  context: CallContext,
  access: TableAccess,
  shape: WriteShape,
): ReturnType<typeof compileStep<Write>> {
  const isAlone = !context.transaction;
  const rules = approvalRulesInForce(context, access.table, actionOf(shape)).filter(
    (rule) => hasCondition(rule) && (!isAlone || bindsOneRow(rule)),
  );
  const step = rules.length > 0 ? `whole, judging ${isAlone}` : 'whole';
  return compileStep({ context, access, shape }, step, () => writeTree(access, shape, { rules, isAlone }));
}

function isRefusedFor(error: unknown, ...reasons: readonly RollbackReason[]): boolean {
  return error instanceof pg.DatabaseError && error.code === REFUSED && reasons.includes(error.message as never);
}

/** PostgreSQL refuses rules, and a lock that the user has no right to, before the statement can look for hooks. */
function mayBeDueToHooks(error: unknown): boolean {
  const code = error instanceof pg.DatabaseError && error.code;
  return code === FEATURE_NOT_SUPPORTED || code === INSUFFICIENT_PRIVILEGE || isRefusedFor(error, 'has-hooks');
}

/** True unless a trigger may have given another id to a record that an undo brings back. */
function keptTheirIds({ access, shape }: Writing, writes: readonly Write[], written: readonly Written[]): boolean {
  if (shape.kind !== 'create' || !writes[0]!.undoes) return true;
  const ids = new Set(written.map(({ id }) => id));
  return writes.every(({ values }) => ids.has(idOf(access.table.key.map((field) => values?.get(field) ?? ''))));
}

/** No one of the steps holds both the old row and the new, so the guards go around them. */
async function inGuardedSteps(writing: Writing, hooks: Hooks, writes: readonly Write[]): Promise<Written[]> {
  const finishCheck = writing.shape.checksGuards ? await startCheck(writing, writes) : undefined;
  const written = await writeInSteps(writing, hooks, writes);
  if (written.length > 0) await finishCheck?.(written);
  return written;
}

/** For hooks that `returning` shows, unless they skip a row. */
async function tryOneStatement(
  writing: Writing,
  hooks: Hooks,
  writes: readonly Write[],
  inOneStatement: () => Promise<Written[]>,
): Promise<Written[]> {
  try {
    return await writing.context.transaction.savepoint(async () => {
      const written = await inOneStatement();
      return keptTheirIds(writing, writes, written) ? written : rollBack(writing, 'has-hooks');
    });
  } catch (error) {
    if (!mayBeDueToHooks(error)) throw error;
    return inGuardedSteps(writing, hooks, writes);
  }
}

const underWay = new WeakMap<Transaction, Promise<unknown>>();

/** Work that starts together takes turns, until one fails. */
async function inTurn<Result>(transaction: Transaction, work: () => Promise<Result>): Promise<Result> {
  const own = Promise.resolve(underWay.get(transaction)).then(work);
  underWay.set(transaction, own);
  try {
    return await own;
  } finally {
    if (underWay.get(transaction) === own) underWay.delete(transaction);
  }
}

/** A refused statement would spoil the transaction, so here the catalog says beforehand which form the write takes. */
async function writeWithin(
  writing: Writing,
  writes: readonly Write[],
  inOneStatement: () => Promise<Written[]>,
  wasRefused = false,
): Promise<Written[]> {
  const { context, access, shape } = writing;
  const hooks = await hooksOf(context, access.table, shape.kind);
  const written = await (hooks
    ? inTurn(context.transaction, () =>
        hooks.needsReadBack || wasRefused
          ? inGuardedSteps(writing, hooks, writes)
          : tryOneStatement(writing, hooks, writes, inOneStatement),
      )
    : inOneStatement());
  noteWrite(writing, hooks, written);
  return written;
}

/** As `inTransaction`, for work that gives a record. In a transaction of its own, that is the record as committed. */
export function writeInTransaction<Result extends Written | undefined>(
  context: CallContext,
  { table }: TableAccess,
  key: Key,
  work: (context: TransactionContext) => Promise<Result>,
): Promise<Result> {
  async function asCommitted(inner: TransactionContext): Promise<Result> {
    const written = await work(inner);
    const json = (await runDeferred(inner.transaction))(table.name, written?.id);
    return json ? { ...written, json } : written;
  }
  return inTransaction(context, context.transaction ? work : asCommitted, key.length > 0 ? idOf(key) : undefined);
}

/** Writes one row. Gives nothing when the row to change does not exist for the caller. */
export async function writeRow(
  context: CallContext,
  access: TableAccess,
  asked: WriteShape,
  { key, values, undoes }: RowToWrite,
): Promise<Written | undefined> {
  // Sorted, so that callers who order their fields differently get the same statement.
  const shape = { ...asked, fields: asked.fields?.toSorted((first, second) => (first.name < second.name ? -1 : 1)) };
  const target = { lane: 'write', table: access.table, record: key.length > 0 ? idOf(key) : undefined } as const;
  const write = { context, caller: context.caller, key, values, undoes };
  const inOneStatement = (within: CallContext): Promise<Written[]> =>
    run<Written, Write>(within, target, statementFor(within, access, shape), write);
  const triesAlone =
    !context.transaction &&
    !neededReadBack(access.table, shape.kind) &&
    mayCommitAlone(context, access.table, actionOf(shape), shape);
  if (triesAlone) {
    try {
      return (await inOneStatement(context))[0];
    } catch (error) {
      if (!mayBeDueToHooks(error) && !isDeadlock(error) && !isRefusedFor(error, 'needs-approval')) throw error;
    }
  }
  return writeInTransaction(context, access, key, async (inner) => {
    return (await writeWithin({ context: inner, access, shape }, [write], () => inOneStatement(inner), triesAlone))[0];
  });
}

/** What a silent statement gives. Its lists are null if it wrote nothing. */
interface WrittenTogether extends Record<'ids' | 'changes', string[] | null> {
  readonly passes?: boolean[][] | null;
}

/** Makes writes of one shape to different rows, and gives only their ids. It leaves out those that do not exist for the caller. */
export function writeEach(
  context: TransactionContext,
  access: TableAccess,
  asked: WriteShape,
  rows: readonly RowToWrite[],
): Promise<Written[]> {
  const shape = { ...asked, silent: true };
  const writes = writesOf(context, rows);
  async function inOneStatement(): Promise<Written[]> {
    const { shared, valuesFor } = statementFor(context, access, shape);
    const values = [JSON.stringify(writes.map(valuesFor)), authorOf(context)];
    const [all] = await context.transaction.query<WrittenTogether>(shared(), values);
    return (all!.ids ?? []).map((id, index) => ({
      id,
      json: '',
      change: all!.changes![index]!,
      passes: all!.passes?.[index],
    }));
  }
  return writeWithin({ context, access, shape }, writes, inOneStatement);
}

/**
 * Makes the same change to many rows, with null for each of its fields. Gives those that exist for the caller. The call
 * did not name these rows, so a row rule's own message would mislead, and `forbidden` gives the error in its place.
 */
export function writeRows(
  context: TransactionContext,
  access: TableAccess,
  shape: WriteShape,
  keys: readonly Key[],
  forbidden: () => Error,
): Promise<Written[]> {
  const rows = keys.map((key) => ({ key }));
  return writeEach(context, access, shape, rows).catch((error: unknown) => {
    throw isRefusedFor(error, 'row-rule', 'result-rule', 'row-security') ? forbidden() : error;
  });
}
