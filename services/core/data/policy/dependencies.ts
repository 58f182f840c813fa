import memoize from 'memoize';
import type { Action, Relation, Table } from '../../model/app.js';
import { usesOtherRows } from '../../model/computed/fields.js';
import { rowOf } from '../../model/tree/build.js';
import type { Node } from '../../model/tree/nodes.js';
import { nodesOf } from '../../model/tree/rewrite.js';
import { permitted } from './rows.js';
import type { TableAccess } from './table-access.js';

// What an audience's row rules read beyond the row at hand, with those that they follow. A write can change that too.

const ruleNodes = memoize(
  ({ access, table }: TableAccess) =>
    memoize((action: Action): Node[] => nodesOf(permitted(access, action, rowOf(table)))),
  { cache: new WeakMap() },
);

const tablesRead = memoize(
  (nodes: readonly Node[]): Table[] =>
    nodes.flatMap((node) => (node.kind === 'stored' ? (node.row.table as Table) : [])),
  { cache: new WeakMap() },
);

export function readsOtherRows(access: TableAccess, action: Action): boolean {
  return tablesRead(ruleNodes(access)(action)).length > 0;
}

/** Two entries may adopt one table, and a view may show any. */
export function mayShowRowsOf(source: Table, { schema, sqlName }: Table): boolean {
  return source.readOnly || (source.schema === schema && source.sqlName === sqlName);
}

export function readsTable(access: TableAccess, action: Action, table: Table): boolean {
  return tablesRead(ruleNodes(access)(action)).some((source) => mayShowRowsOf(source, table));
}

export function readsOwnTable(access: TableAccess, action: Action): boolean {
  return readsTable(access, action, access.table);
}

export function readsLinks(access: TableAccess, action: Action, { junction }: Relation): boolean {
  return ruleNodes(access)(action).some((node) => node.kind === 'name' && node.name === junction?.sqlName);
}

/** A record, as the audience sees it, holds a value that comes of other rows, such as a rollup. */
export const showsOtherRows = memoize(({ readable }: TableAccess) => [...readable.values()].some(usesOtherRows), {
  cache: new WeakMap(),
});
