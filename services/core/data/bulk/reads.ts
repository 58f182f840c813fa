import type { Table } from '../../model/app.js';
import type { Referrer } from '../../model/references.js';
import type { Alias, FieldValue, Node, Select, Source } from '../../model/tree/nodes.js';
import { childrenOf, expressionOf } from '../../model/tree/rewrite.js';
import { conditionsOf } from '../policy/caller-first.js';

/** Rows that go with one record, by their tables. */
type Own = ReadonlyMap<Alias, Table>;

const isSource = (node: Node | undefined): node is Source => node?.kind === 'view' || node?.kind === 'stored';

/** True if the conditions hold only where `child` points at `parent` by the reference. */
function pointsAt(conditions: readonly Node[], { reference }: Referrer, child: Alias, parent: Alias): boolean {
  return reference.to.every((to, index) => {
    const is =
      (row: Alias, { column }: FieldValue['field']) =>
      (side: Node) => {
        const node = side.kind === 'cast' && side.castType === to.type.castType ? side.operand : side;
        return node.kind === 'field' && node.row === row && node.field.column === column && !node.field.expression;
      };
    return conditions.some(
      (each) =>
        each.kind === 'operation' &&
        each.operator === '=' &&
        each.operands.some(is(child, reference.from[index]!)) &&
        each.operands.some(is(parent, to)),
    );
  });
}

/** Adds the select's rows that its `where` ties to an own row, as that one's parent or child. */
function ownWithin({ from, joins = [], where }: Select, outer: Own, ties: readonly Referrer[]): Own {
  const own = new Map(outer);
  const conditions = where ? conditionsOf(where) : [];
  const rows = [from, ...joins.map(({ source }) => source)].filter(isSource).map(({ row }) => row);
  for (const row of rows) own.delete(row);
  for (const row of rows) {
    const table = row.table as Table;
    const isTied = ([other, { name }]: [Alias, Table], tie: Referrer): boolean => {
      const [child, parent] = [tie.child.name, tie.reference.target];
      if (table.name === child && name === parent) return pointsAt(conditions, tie, row, other);
      return table.name === parent && name === child && pointsAt(conditions, tie, other, row);
    };
    if ([...own].some((other) => ties.some((tie) => isTied(other, tie)))) own.set(row, table);
  }
  return own;
}

/** The app's tables in which a condition may read other rows than the `own` ones and those that `ties` lead to from them. */
export function tablesRead(node: Node, own: Own = new Map(), ties: readonly Referrer[] = []): Table[] {
  if (isSource(node)) return own.has(node.row) || node.row.table.origin === 'internal' ? [] : [node.row.table as Table];
  const expression = node.kind === 'field' && expressionOf(node);
  const within = node.kind === 'select' ? ownWithin(node, own, ties) : own;
  return (expression ? [expression] : childrenOf(node)).flatMap((child) => tablesRead(child, within, ties));
}
