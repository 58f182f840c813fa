import type { Row } from '../../model/app.js';
import { and, ifElse } from '../../model/tree/build.js';
import { mayRefuseValues } from '../../model/tree/fallible.js';
import type { Node } from '../../model/tree/nodes.js';
import { nodesOf } from '../../model/tree/rewrite.js';

export function conditionsOf(rule: Node): Node[] {
  return rule.kind === 'operation' && rule.operator === 'and' ? rule.operands.flatMap(conditionsOf) : [rule];
}

const readsRow = (tree: Node, row: Row): boolean =>
  nodesOf(tree).some((node) => node.kind === 'field' && node.row === row);

const asksWhoCalls = (tree: Node): boolean => nodesOf(tree).some(({ kind }) => kind === 'input');

/**
 * The same rule, in which what can fail on the row's values runs only once the conditions on the caller have passed.
 * PostgreSQL would try the cheaper first, and one tenant's bad value would fail the calls of all.
 */
export function callerFirst(rule: Node, row: Row): Node {
  const conditions = conditionsOf(rule);
  const canFailOnRow = (condition: Node): boolean =>
    nodesOf(condition).some((node) => mayRefuseValues(node) && readsRow(node, row));
  const fallible = conditions.filter(canFailOnRow);
  const others = conditions.filter((condition) => !fallible.includes(condition));
  // Without a condition that ties the row to the caller, an index may be serving one that can fail.
  if (fallible.length === 0 || !others.some((each) => asksWhoCalls(each) && readsRow(each, row))) return rule;
  return and(...others, ifElse(and(...others), and(...fallible)));
}
