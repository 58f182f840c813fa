import { invalidInput } from '../../../../shared/errors.js';
import { LIMITS } from '../../../../shared/limits.js';
import type { TransactionContext } from '../../data/context.js';
import type { LoggedWrite, WriteLog } from '../../data/oversight.js';
import type { App, Table } from '../../model/app.js';
import { withImages } from '../undo/change-log.js';
import { changedLinks, isLinks } from '../undo/images.js';
import type { ChangeWithImages, LoggedChange } from '../undo/model.js';
import { lostLinkChanges } from './lost-links.js';
import type { Change, TableSummary } from './model.js';

export const recordName = (table: string, id: string): string => `${table} ${id}`;

function checkSize(bytes: number): void {
  if (bytes <= LIMITS.approvalBytes) return;
  const megabytes = LIMITS.approvalBytes / 1024 / 1024;
  throw invalidInput(
    `This call needs approval, and its records are over the ${megabytes} MB that a request can hold. Nothing was written. Change fewer in one call.`,
  );
}

/** By record, the fields that the call set. */
function setFields(writes: readonly LoggedWrite[]): Map<string, string[]> {
  const byRecord = new Map<string, string[]>();
  for (const { table, ids, fields } of writes) {
    const names = fields.map(({ name }) => name);
    for (const record of ids.map((id) => recordName(table.name, id))) {
      const earlier = byRecord.get(record);
      byRecord.set(record, earlier ? [...new Set([...earlier, ...names])] : names);
    }
  }
  return byRecord;
}

function toChange(table: Table, logged: ChangeWithImages, indirect: boolean, set: readonly string[]): Change {
  const { recordId, operation, before } = logged;
  const differs = ([name, json]: [string, string]): boolean =>
    json !== (before[name] ?? (isLinks(table, name) ? '[]' : 'null'));
  const after = Object.fromEntries(Object.entries(logged.after).filter(differs));
  const fields = Object.keys(after).filter((name) => set.includes(name) || isLinks(table, name));
  // A null in place of a default is the caller's choice too.
  const emptied =
    operation === 'create' ? set.filter((name) => !(name in after) && table.fields.get(name)!.hasDefault) : [];
  for (const name of emptied) after[name] = 'null';
  return { table: table.name, recordId, operation, indirect, fields: [...fields, ...emptied].sort(), before, after };
}

/** What the transaction has changed: its own change rows, and then the links that its deletes took. */
export async function changesMade(context: TransactionContext, log: WriteLog): Promise<Change[]> {
  const { app, core, transaction } = context;
  const { writes } = log;
  const logged = await transaction.query<LoggedChange & { indirect: boolean; bytes: number }>(
    `select id::text as "changeId", call_id as "callId", table_name as "table", record_id as "recordId", operation, indirect,
       coalesce(octet_length(before::text), 0) + coalesce(octet_length(after::text), 0) as bytes
     from ${core.database.system}.record_changes where call_id = any($1::uuid[]) order by id + 0`,
    [[...new Set(writes.map(({ callId }) => callId))]],
  );
  const loggedBytes = logged.reduce((sum, { bytes }) => sum + bytes, 0);
  checkSize(loggedBytes);
  const lostLinks = await lostLinkChanges(context, log);
  checkSize(lostLinks.reduce((sum, { before }) => sum + Buffer.byteLength(JSON.stringify(before)), loggedBytes));
  const set = setFields(writes);
  const written = (await withImages(context, logged)).map((change, index) =>
    toChange(
      app.tables.get(change.table)!,
      change,
      logged[index]!.indirect,
      set.get(recordName(change.table, change.recordId))!,
    ),
  );
  return [...written, ...lostLinks];
}

export function summarise(changes: readonly Change[]): TableSummary[] {
  return [...new Set(changes.map(({ table }) => table))].map((table) => {
    const own = changes.filter((change) => change.table === table);
    const count = (operation: Change['operation']): number => own.filter((each) => each.operation === operation).length;
    const fields = [...new Set(own.flatMap((change) => change.fields))];
    return { table, create: count('create'), update: count('update'), delete: count('delete'), fields };
  });
}

/** By table, the ids of the changed records and of those that they gain or lose a link to. */
export function recordsIn({ tables }: App, changes: readonly Change[]): Record<string, string[]> {
  const ids = new Map<string, Set<string>>();
  const add = (table: string, id: string): unknown => ids.set(table, (ids.get(table) ?? new Set<string>()).add(id));
  for (const change of changes) {
    const table = tables.get(change.table)!;
    add(table.name, change.recordId);
    for (const name of change.fields.filter((each) => isLinks(table, each))) {
      for (const id of changedLinks(change, name)) add(table.relations.get(name)!.target, id);
    }
  }
  return Object.fromEntries([...ids].map(([table, set]) => [table, [...set]]));
}
