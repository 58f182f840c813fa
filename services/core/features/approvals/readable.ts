import memoize from 'memoize';
import pg from 'pg';
import { PosternError } from '../../../../shared/errors.js';
import { changeCount } from '../../../../shared/request-summary.js';
import type { CallContext } from '../../data/context.js';
import { accessFor } from '../../data/policy/access.js';
import { isRuled } from '../../data/policy/follow.js';
import { visible } from '../../data/policy/rows.js';
import type { TableAccess } from '../../data/policy/table-access.js';
import { isMasked } from '../../data/records/masked-values.js';
import { hasAnyKey, idText, keysOf } from '../../data/records/record-id.js';
import { runTree } from '../../data/records/run.js';
import { visibleIds } from '../../data/records/visible-ids.js';
import type { Row, Table } from '../../model/app.js';
import { everyColumn, live } from '../../model/tree/all-rows.js';
import {
  allEqual,
  and,
  cast,
  fieldsOf,
  literal,
  notExists,
  rowOf,
  select,
  sql,
  stored,
  valueList,
} from '../../model/tree/build.js';
import type { Node } from '../../model/tree/nodes.js';
import { replace } from '../../model/tree/rewrite.js';
import { isLinks, writeDataOf } from '../undo/images.js';
import type { ApprovalRequest, Change } from './model.js';
import { largeColumn, storedChanges } from './store.js';

const FIRST_PAGE = { after: 0, limit: 50 };

/** A mask would not show what is being approved. */
export function showsField(access: TableAccess, name: string): boolean {
  return access.readable.has(name) ? !isMasked(access, name) : access.relations.has(name);
}

/** A table's records as the request found them, or would create them. */
function keptRecords(changes: readonly Change[], table: Table): Node | undefined {
  const own = changes.filter((change) => change.table === table.name);
  const firstOfEach = new Map(own.toReversed().map((change) => [change.recordId, change]));
  if (firstOfEach.size === 0) return undefined;
  const fields = [...new Map([...table.fields.values()].map((field) => [field.column, field])).values()];
  const names = fields.map(({ name }) => name);
  const texts = [...firstOfEach.values()].map(({ operation, before, after }) =>
    JSON.stringify([...writeDataOf(table, operation === 'create' ? after : before, names).values.values()]),
  );
  const columns = Object.fromEntries(
    fields.map(({ column, type }, index) => [column, cast(sql`(texts ->> ${literal(index)})`, type.columnType)]),
  );
  // Planned for its own values, PostgreSQL knows how many there are, and does not search them once for each row.
  return select({ columns, from: sql`unnest(${valueList(texts, 'jsonb', true)}) texts` });
}

/** The table's rows, and those of the kept records that it lacks: new ones, and those deleted since. */
function withLacking(table: Table, records: Node): Node {
  const [real, twin, kept] = [rowOf(table), rowOf(table), rowOf(table)];
  const isLacking = notExists({
    from: stored(twin),
    where: and(allEqual(fieldsOf(twin, table.key), fieldsOf(kept, table.key)), live(twin)),
  });
  const lacking = select({ columns: everyColumn(kept), from: sql`${records} ${kept}`, where: isLacking });
  return sql`(${select({ columns: everyColumn(real), from: stored(real) })} union all ${lacking})`;
}

/** A model chose the values. One that a rule fails on, or that its field no longer takes, must not fail a whole inbox. */
function unlessUnfit(error: unknown): false {
  const isUnfit =
    error instanceof pg.DatabaseError
      ? error.code?.startsWith('22')
      : error instanceof PosternError && error.code === 'invalid_input';
  if (isUnfit) return false;
  throw error;
}

/**
 * Asks the row rules as if the request's records were all stored, so a new line can follow its new order. `now` takes
 * the stored version of each of `ids` that has one, and `then` the version in the request.
 */
async function wouldSee(
  context: CallContext,
  access: TableAccess,
  ids: readonly string[],
  changes: readonly Change[],
  when: 'now' | 'then',
): Promise<boolean> {
  const row = rowOf(access.table);
  const keys = ids.flatMap((id) => keysOf(access.table, id));
  // As a column, the rule is planned for the number of rows that there are, and not for a guess at how many pass.
  const columns = { id: idText(row), isVisible: visible(access.access, row) };
  function withKept(node: Node): Node | undefined {
    if (node.kind !== 'stored') return undefined;
    const { table } = node.row as Row;
    const records = keptRecords(changes, table);
    return records && sql`${when === 'then' && node.row === row ? records : withLacking(table, records)} ${node.row}`;
  }
  try {
    const query = replace(select({ columns, from: stored(row), where: hasAnyKey(row, keys) }), withKept);
    const rows = await runTree<{ id: string; isVisible: boolean | null }>(context, access, query);
    const seen = new Set(rows.flatMap(({ id, isVisible }) => (isVisible ? id : [])));
    return ids.every((id) => seen.has(id));
  } catch (error) {
    return unlessUnfit(error);
  }
}

/** The tables in the request whose row rules bind the caller. Undefined if it may not read one, or a changed field. */
function ruledTables(context: CallContext, { tables }: ApprovalRequest): TableAccess[] | undefined {
  const rights = accessFor(context);
  const reached = new Set<TableAccess>();
  for (const { table, fields } of tables) {
    const access = rights.table(table);
    if (!access?.may('read') || !fields.every((name) => showsField(access, name))) return undefined;
    reached.add(access);
    for (const name of fields.filter((each) => isLinks(access.table, each)))
      reached.add(rights.known(access.table.relations.get(name)!.target));
  }
  return [...reached].filter((access) => isRuled(access, 'read'));
}

/**
 * Whether the caller may now read each of the request's records, and every field that it changes. `page` has the changes
 * whose values it is to get, by default the first. Those values must not be from a time when their record was hidden.
 */
export async function mayReadChanges(
  context: CallContext,
  request: ApprovalRequest,
  page?: readonly Change[],
): Promise<boolean> {
  if (context.caller.role === 'admin') return true;
  const ruled = ruledTables(context, request);
  if (!ruled?.length) return ruled !== undefined;
  const records = await largeColumn(context, request.id, 'records');
  if (!records) return false;
  const shown = page ?? (await storedChanges(context, request.id, FIRST_PAGE));
  const all = memoize(async () => (shown.length === changeCount(request) ? shown : storedChanges(context, request.id)));
  for (const access of ruled) {
    const { name } = access.table;
    const ids = records[name] ?? [];
    const seen = new Set(await visibleIds(context, access, ids));
    const unseen = ids.filter((id) => !seen.has(id));
    if (unseen.length > 0 && !(await wouldSee(context, access, unseen, await all(), 'now'))) return false;
    const kept = shown.flatMap(({ table, recordId }) => (table === name && seen.has(recordId) ? recordId : []));
    const sawWith = (changes: readonly Change[]): Promise<boolean> => wouldSee(context, access, kept, changes, 'then');
    // A rule may need a parent that is on another page.
    if (kept.length > 0 && !(await sawWith(shown)) && !(await sawWith(await all()))) return false;
  }
  return true;
}
