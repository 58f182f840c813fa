import type { Field, Row } from '../app.js';
import {
  alias,
  and,
  barrier,
  BUILT_IN,
  call,
  fieldOf,
  infix,
  name,
  rowOf,
  select,
  sql,
  TRUE,
  ZERO,
} from '../tree/build.js';
import type { Alias, FieldValue, Node } from '../tree/nodes.js';
import { mapChildren, nodesOf } from '../tree/rewrite.js';
import type { FencePlan } from './fence-plan.js';
import type { Notes } from './notes.js';

interface Column {
  readonly field: FieldValue['field'];
  readonly isFenced: boolean;
}

const labelAt = (index: number): string => `f${index}`;

/**
 * The column's value, and not before the fence has run. Naming both makes a condition on it a join's, whose selectivity
 * PostgreSQL counts. It expects one row of the fence whatever the condition, and so would test that last of all.
 */
function throughFence(fence: Alias, label: string, column: Node): Node {
  return call('coalesce', sql`${fence}.${name(label)}`, column);
}

/** The table as a subquery of just these columns, which PostgreSQL merges into the query around it. */
function isolated(outer: Row, columns: readonly Column[], needsFence: boolean): Node {
  const [row, fence] = [rowOf(outer.table), alias()];
  const entries = columns.map(({ field, isFenced }, index) => ({
    label: labelAt(index),
    value: fieldOf(row, field),
    isFenced,
  }));
  const behind = Object.fromEntries(
    entries.filter(({ isFenced }) => isFenced).map(({ label, value }) => [label, value]),
  );
  const source = sql`lateral ${select({ columns: behind, offset: ZERO })} ${fence}`;
  const table = select({
    columns: Object.fromEntries(
      entries.map(({ label, value, isFenced }) => [label, isFenced ? throughFence(fence, label, value) : value]),
    ),
    from: barrier(row),
    joins: needsFence || entries.some(({ isFenced }) => isFenced) ? [{ type: 'inner', source, on: TRUE }] : [],
  });
  return sql`${table} ${outer}`;
}

/** Only an extension's type needs operators from outside PostgreSQL's own schema. */
const hasOwnOperators = ({ kind, castType, element }: Field['type']): boolean =>
  element ? hasOwnOperators(element) : kind === 'other' || castType.endsWith('citext');

export interface Isolated {
  readonly node: Node;
  /** To be tested before the query runs. It holds or fails, whatever the rows are. */
  readonly precondition: Node;
}

/** The same query, in which whether it fails does not depend on a row that the policy hides. */
export function isolateTables(query: Node, tables: ReadonlySet<Alias>, plan: FencePlan, notes: Notes): Isolated {
  const { fenced, harmless, constants, fencesAll, sealed } = plan;
  const columnsOf = new Map([...tables].map((row): [Alias, Column[]] => [row, []]));
  const usesExtension = nodesOf(query).some(
    (node) => node.kind === 'field' && hasOwnOperators((node.field as Field).type),
  );

  function columnFor({ row, field }: FieldValue, isBare: boolean): Node {
    const columns = columnsOf.get(row)!;
    const isFenced = !isBare && fenced.get(row)?.has(field) === true;
    const known = columns.findIndex((each) => each.field === field && each.isFenced === isFenced);
    return sql`${row}.${name(labelAt(known < 0 ? columns.push({ field, isFenced }) - 1 : known))}`;
  }

  function withColumns(node: Node, bare?: ReadonlySet<Alias>): Node {
    if (node.kind === 'field' && tables.has(node.row)) return columnFor(node, bare?.has(node.row) === true);
    const rows = harmless.has(node) ? new Set([...(bare ?? []), ...harmless.get(node)!]) : bare;
    const mapped = mapChildren(node, (child) => withColumns(child, rows));
    return notes.operations.has(node) && !usesExtension ? ({ ...mapped, operators: BUILT_IN } as Node) : mapped;
  }

  function withTables(node: Node): Node {
    const columns = node.kind === 'view' && columnsOf.get(node.row);
    if (!columns) return mapChildren(node, withTables);
    const from = isolated(node.row as Row, columns, fencesAll);
    const conditions = sealed.get(node.row)?.map((condition) => withColumns(condition));
    return conditions ? sql`(select * from ${from} where ${and(...conditions)} offset 0) ${node.row}` : from;
  }

  const tests = [...constants].map((constant) => infix('>=', call('num_nulls', withColumns(constant)), ZERO));
  return { node: withTables(withColumns(query)), precondition: tests.length > 0 ? withTables(and(...tests)) : TRUE };
}
