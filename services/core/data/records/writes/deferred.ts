import type { Transaction } from '../../../database/database.js';
import type { Table } from '../../../model/app.js';
import { literal, sql, SYSTEM, value } from '../../../model/tree/build.js';
import { toPosternError } from '../database-errors.js';
import { keyOf } from '../record-id.js';
import { JSON_NULLS } from '../record-json.js';
import { runTree } from '../run.js';
import type { Hooks } from './hooks.js';
import { readBack, rollBack, type Snapshot, type Writing } from './snapshot.js';
import { actionOf } from './statement.js';
import { logWrite } from './write-log.js';
import type { Written } from './write.js';

/** A record that a transaction has created or updated. */
interface Saved extends Writing {
  readonly id: string;
}

interface Pending {
  /** The creates and updates, in order. */
  readonly saves: { readonly writing: Writing; readonly ids: readonly string[] }[];
  /** By table, a write that may have set off a deferred trigger. */
  readonly causes: Map<Table, Writing>;
}

/** The record, as the caller may see it, if a deferred trigger changed it. */
export type Amended = (table: string, id: string | undefined) => string | undefined;

const pendingIn = new WeakMap<Transaction, Pending>();
const recordName = (table: string, id: string | undefined): string => `${table}\0${id}`;

/** Every write in a transaction is noted, since one table's deferred trigger may change another table's row. */
export function noteWrite(writing: Writing, hooks: Hooks | undefined, written: readonly Written[]): void {
  const { context, access, shape } = writing;
  logWrite(context, access.table, actionOf(shape), shape, written);
  const pending: Pending = pendingIn.get(context.transaction) ?? { saves: [], causes: new Map() };
  pendingIn.set(context.transaction, pending);
  if (hooks?.mayDefer) pending.causes.set(access.table, writing);
  if (actionOf(shape) !== 'delete') pending.saves.push({ writing, ids: written.map(({ id }) => id) });
}

/** Each record once, with its latest write. */
function savedRecords({ saves }: Pending): Saved[] {
  const records = new Map<string, Saved>();
  for (const { writing, ids } of saves) {
    for (const id of ids) if (id) records.set(recordName(writing.access.table.name, id), { ...writing, id });
  }
  return [...records.values()];
}

async function snapshotsOf(records: readonly Saved[]): Promise<Map<Saved, Snapshot | undefined>> {
  const groups = new Map<string, Saved[]>();
  for (const record of records) {
    const name = `${record.access.serial} ${record.shape.kind}`;
    if (!groups.get(name)?.push(record)) groups.set(name, [record]);
  }
  const snapshots = new Map<Saved, Snapshot | undefined>();
  for (const group of groups.values()) {
    const [first] = group as [Saved];
    const writes = group.map(({ context, access, id }) => {
      return { context, caller: context.caller, key: keyOf(access.table, id) };
    });
    const found = await readBack({ ...first, shape: { kind: first.shape.kind } }, writes);
    for (const [index, record] of group.entries()) snapshots.set(record, found[index]);
  }
  return snapshots;
}

/** The image replaces the fields of the record's last change row, which keeps its links. */
async function amendChange({ context, access, id }: Saved, image: string): Promise<void> {
  const update = sql`update ${SYSTEM}.record_changes set after = after - ${literal(JSON_NULLS)} || ${value(image, 'jsonb')}
    where id = (select max(id + 0) from ${SYSTEM}.record_changes
      where call_id = ${value(context.callId, 'uuid')} and table_name = ${literal(access.table.name)} and record_id = ${value(id, 'text')})`;
  await runTree(context, access, update);
}

/** Gives a failure the error that it would have had during this write. */
function failAs({ context, access, shape }: Writing): (error: unknown) => never {
  return (error) => {
    throw toPosternError(error, context.callId, { access, verb: actionOf(shape) });
  };
}

/**
 * Runs the triggers that would wait for the commit. Each record that they change is checked against its row rule again,
 * and its change row is brought up to date. Call it once the transaction has made its last write of a record.
 */
export async function runDeferred(transaction: Transaction): Promise<Amended> {
  const pending = pendingIn.get(transaction);
  pendingIn.delete(transaction);
  if (!pending?.causes.size) return () => undefined;
  const saved = savedRecords(pending);
  const before = await snapshotsOf(saved);
  const [cause, another] = pending.causes.values();
  // With several tables, nothing tells whose trigger failed.
  await transaction.query('set constraints all immediate').catch(another ? undefined : failAs(cause!));
  const amended = new Map<string, string>();
  for (const [record, now] of await snapshotsOf(saved)) {
    if (!now?.live) continue;
    const earlier = before.get(record);
    // A rollup changes with other rows, while its own stays the same.
    if (now.image !== earlier?.image || now.json !== earlier.json) {
      amended.set(recordName(record.access.table.name, record.id), now.json);
    }
    if (now.image === earlier?.image) continue;
    if (!now.obeysRule) await rollBack(record, 'result-rule').catch(failAs(record));
    await amendChange(record, now.image);
  }
  return (table, id) => amended.get(recordName(table, id));
}
