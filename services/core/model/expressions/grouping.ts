import type { Node as Syntax } from 'libpg-query';
import { fieldOf, literal, sql } from '../tree/build.js';
import type { FieldValue, Node } from '../tree/nodes.js';
import { replace } from '../tree/rewrite.js';
import { columnsOf, findIn } from './names.js';
import { termOf, type Level, type Scope } from './scope.js';
import { dottedName, indexOfKey, type Target } from './targets.js';
import { phrase, type Term } from './term.js';

const SETS: Readonly<Record<string, string>> = {
  GROUPING_SET_EMPTY: '(',
  GROUPING_SET_ROLLUP: 'rollup (',
  GROUPING_SET_CUBE: 'cube (',
  GROUPING_SET_SETS: 'grouping sets (',
};

export interface Grouping {
  readonly keys: readonly Node[];
  /** The terms that every group is told apart by. */
  readonly always: readonly Term[];
}

export function groupingOf(list: readonly Syntax[], targets: readonly Target[], level: Level, scope: Scope): Grouping {
  const always: Term[] = [];
  function keyOf(syntax: Syntax, isInSet: boolean): Node {
    if ('RowExpr' in syntax) return sql`(${syntax.RowExpr.args!.map((each) => keyOf(each, isInSet))})`;
    if ('GroupingSet' in syntax) {
      const { kind = 'GROUPING_SET_EMPTY', content = [] } = syntax.GroupingSet;
      scope.dialect.onNulling?.();
      return phrase([SETS[kind]!, ')'], sql`${content.map((each) => keyOf(each, true))}`);
    }
    // Here a field wins over a column of the result that has its name.
    const names = dottedName(syntax);
    const index = indexOfKey(syntax, targets, !(names.length === 1 && findIn(level, names, scope, columnsOf)));
    const term = index === undefined ? termOf(syntax, scope) : targets[index]!.term;
    if (!isInSet) always.push(term);
    return index === undefined ? term.node : literal(index + 1);
  }
  return { keys: list.map((syntax) => keyOf(syntax, false)), always };
}

/**
 * Grouping by a table's key makes its other fields usable. PostgreSQL knows that only of a bare table, so those that
 * `parts` use outside an aggregate are grouped by as well.
 */
export function dependentFields({ always }: Grouping, { ranges }: Level, parts: readonly Node[]): Node[] {
  const isGrouped = ({ row, field }: Pick<FieldValue, 'row' | 'field'>): boolean =>
    always.some((term) => term.row === row && term.source?.field === field);
  const keyed = ranges.filter(
    ({ row, table }) => table?.key.length && table.key.every((field) => isGrouped({ row, field })),
  );
  const found: FieldValue[] = [];
  function visit(node: Node): Node | undefined {
    if (node.kind !== 'field') return 'isAggregate' in node ? node : undefined;
    const isNew = !isGrouped(node) && !found.some(({ row, field }) => row === node.row && field === node.field);
    if (isNew && keyed.some(({ row }) => row === node.row)) found.push(node);
    return node;
  }
  if (keyed.length > 0) for (const part of parts) replace(part, visit);
  return found.map(({ row, field }) => fieldOf(row, field));
}
