import type { Row, Table } from '../app.js';
import { canFail } from '../tree/fallible.js';
import type { Alias, Node } from '../tree/nodes.js';
import { nodesOf } from '../tree/rewrite.js';
import type { Condition, Notes } from './notes.js';

// PostgreSQL merges a view's tables into the query, and may come last to the join by which the view or its rule drops a
// row. Any part of the query could run for that row first, even behind a fence. So where any can fail, a view is sealed:
// it becomes a subquery that is never merged.

/** The app file does not say which tables are views, but none of those can be written. */
export const mayBeView = ({ origin, readOnly, key }: Table): boolean =>
  origin === 'adopted' && (readOnly || key.length === 0);

/** For a path. Nothing keeps a view's key unique, or its columns from failing. */
export const leadsToView = (path: Node): boolean =>
  nodesOf(path).some((node) => node.kind === 'view' && mayBeView((node.row as Row).table));

/** An aggregate itself does not count, since it comes after every join. */
export function canFailAnywhere(query: Node, notes: Notes): boolean {
  const risks = [notes.fallible, notes.unusual, notes.mixed, notes.rowCounts, notes.subqueries];
  return nodesOf(query).some((node) =>
    node.kind === 'field' ? canFail(node) : !('isAggregate' in node) && risks.some((each) => each.has(node)),
  );
}

/** For each row, the `harmless` conditions that can be repeated within its seal, where they find the view's indexes. */
export function planSeals(
  viewRows: readonly Alias[],
  harmless: readonly { readonly node: Node; readonly whole: Condition }[],
  notes: Notes,
): Map<Alias, Node[]> {
  const sealed = new Map(viewRows.map((row): [Alias, Node[]] => [row, []]));
  const inExists = new Set([...notes.plainExists.values()].flatMap(nodesOf));
  for (const { node, whole } of harmless) {
    const parts = new Set(nodesOf(node));
    const [only, another] = whole.ranges.filter(({ row }) => parts.has(row));
    if (!whole.isWhere || !only || another || only.isOptional) continue;
    // An outer row within its `from` clause would keep an `exists` from becoming a join.
    const isOuterRow = (part: Node): boolean => part.kind === 'alias' && part !== only.row;
    const staysOutside = (part: Node): boolean => part.kind === 'select' || (inExists.has(node) && isOuterRow(part));
    if (![...parts].some(staysOutside)) sealed.get(only.row)?.push(node);
  }
  return sealed;
}
