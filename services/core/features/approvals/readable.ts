import pg from 'pg';
import { PosternError } from '../../../../shared/errors.js';
import type { CallContext } from '../../data/context.js';
import { accessFor } from '../../data/policy/access.js';
import { isRuled } from '../../data/policy/follow.js';
import { visible } from '../../data/policy/rows.js';
import type { TableAccess } from '../../data/policy/table-access.js';
import { isMasked } from '../../data/records/masked-values.js';
import { hasAnyKey, idText, keysOf } from '../../data/records/record-id.js';
import { runTree } from '../../data/records/run.js';
import { visibleIds } from '../../data/records/visible-ids.js';
import { arrayText } from '../../database/sql-text.js';
import type { Row } from '../../model/app.js';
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
  value,
} from '../../model/tree/build.js';
import type { Node } from '../../model/tree/nodes.js';
import { replace } from '../../model/tree/rewrite.js';
import { isLinks, writeDataOf } from '../undo/images.js';
import type { ApprovalRequest, Change } from './model.js';
import { largeColumn, storedChanges } from './store.js';

/** A mask would not show what is being approved. */
export function showsField(access: TableAccess, name: string): boolean {
  return access.readable.has(name) ? !isMasked(access, name) : access.relations.has(name);
}

/** The table's rows, and the request's records that it lacks: new ones, and those deleted since. */
function withRecordsOf(changes: readonly Change[], row: Row): Node | undefined {
  const { table } = row;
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
  const [real, twin, kept] = [rowOf(table), rowOf(table), rowOf(table)];
  // Planned for its own values, PostgreSQL knows how many there are, and does not search them once for each row.
  const keptRows = select({ columns, from: sql`unnest(${value(arrayText(texts), 'jsonb[]', true)}) texts` });
  const isLacking = notExists({
    from: stored(twin),
    where: and(allEqual(fieldsOf(twin, table.key), fieldsOf(kept, table.key)), live(twin)),
  });
  const lacking = select({ columns: everyColumn(kept), from: sql`${keptRows} ${kept}`, where: isLacking });
  return sql`(${select({ columns: everyColumn(real), from: stored(real) })} union all ${lacking}) ${row}`;
}

/** Asks the row rules as if the request's records were all stored, so a new line can follow its new order. */
async function wouldSee(
  context: CallContext,
  access: TableAccess,
  ids: readonly string[],
  changes: readonly Change[],
): Promise<boolean> {
  const row = rowOf(access.table);
  const keys = ids.flatMap((id) => keysOf(access.table, id));
  const where = and(hasAnyKey(row, keys), visible(access.access, row));
  const query = replace(select({ columns: { id: idText(row) }, from: stored(row), where }), (node) =>
    node.kind === 'stored' ? withRecordsOf(changes, node.row as Row) : undefined,
  );
  const seen = new Set((await runTree<{ id: string }>(context, access, query)).map(({ id }) => id));
  return ids.every((id) => seen.has(id));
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

/** Whether the caller may now read each of the request's records, and every field that it changes. */
export async function mayReadChanges(context: CallContext, { id, tables }: ApprovalRequest): Promise<boolean> {
  if (context.caller.role === 'admin') return true;
  const rights = accessFor(context);
  const reached = new Set<TableAccess>();
  for (const { table, fields } of tables) {
    const access = rights.table(table);
    if (!access?.may('read') || !fields.every((name) => showsField(access, name))) return false;
    reached.add(access);
    for (const name of fields.filter((each) => isLinks(access.table, each)))
      reached.add(rights.known(access.table.relations.get(name)!.target));
  }
  const ruled = [...reached].filter((access) => isRuled(access, 'read'));
  if (ruled.length === 0) return true;
  const records = await largeColumn(context, id, 'records');
  if (!records) return false;
  let changes: Change[] | undefined;
  for (const access of ruled) {
    const ids = records[access.table.name] ?? [];
    const seen = new Set(await visibleIds(context, access, ids));
    const unseen = ids.filter((each) => !seen.has(each));
    if (unseen.length === 0) continue;
    changes ??= await storedChanges(context, id);
    if (!(await wouldSee(context, access, unseen, changes).catch(unlessUnfit))) return false;
  }
  return true;
}
