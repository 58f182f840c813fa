import type { SelectStmt, SubLink } from 'libpg-query';
import { unsupported } from '../expressions/errors.js';
import { integerOf, wordsOf } from '../expressions/parse.js';
import type { Query, Scope } from '../expressions/scope.js';
import { withoutStar } from '../expressions/subqueries.js';
import { call, sql } from '../tree/build.js';
import type { Node } from '../tree/nodes.js';
import { nodesOf } from '../tree/rewrite.js';
import type { Notes, Subquery } from './notes.js';
import { operation } from './operators.js';
import { rowOrTerm } from './rows.js';
import { bounded } from './sizes.js';

const readsOuterRow = (parts: ReadonlySet<Node>, { levels }: Scope): boolean =>
  levels.some(({ ranges }) => ranges.some(({ row }) => parts.has(row)));

/** PostgreSQL makes a join only with the rows of the query whose `where` it is. */
const readsNearestRow = (node: Node | undefined, scope: Scope): boolean =>
  readsOuterRow(new Set(node && nodesOf(node)), { ...scope, levels: scope.levels.slice(0, 1) });

function describe({ node, columns }: Query, isValue: boolean, scope: Scope, notes: Notes): Subquery {
  const parts = new Set(nodesOf(node));
  notes.spend(parts.size);
  const isIndependent = !readsOuterRow(parts, scope);
  // A look-up is written twice, so one within another would double the statement at each level.
  const canRepeat = ![...parts].some((part) => notes.volatile.has(part) || notes.subqueries.get(part)?.isLookup);
  const canMove = isIndependent && ![...scope.namedQueries.values()].some(({ name }) => parts.has(name));
  return {
    outputs: columns.flatMap(({ origins }) => origins),
    isIndependent,
    isLookup: isValue && canMove && canRepeat,
  };
}

/** PostgreSQL makes a join of an `exists` over plain rows, if only its `where` reads the query around it. */
function becomesJoin(syntax: SelectStmt, { node }: Query, scope: Scope, notes: Notes): boolean {
  const { groupClause, havingClause, limitOffset, limitCount } = syntax;
  if (node.kind !== 'select' || groupClause || havingClause || limitOffset) return false;
  if (limitCount && !(integerOf(limitCount)! > 0)) return false;
  const isTotalled = nodesOf({ ...node, from: undefined, where: undefined }).some((part) => notes.totals.has(part));
  if (isTotalled || nodesOf(node).some((part) => notes.volatile.has(part))) return false;
  if (!node.from || readsOuterRow(new Set(nodesOf(node.from)), scope)) return false;
  return notes.subqueries.get(node)!.isIndependent || readsNearestRow(node.where, scope);
}

export function subqueryNode(
  { subLinkType, subselect, testexpr, operName }: SubLink,
  scope: Scope,
  notes: Notes,
): Node {
  const { SelectStmt: syntax } = subselect as { SelectStmt: SelectStmt };
  const query = scope.dialect.query(subLinkType === 'EXISTS_SUBLINK' ? withoutStar(syntax) : syntax, scope);
  const subquery = describe(query, subLinkType === 'EXPR_SUBLINK', scope, notes);
  notes.subqueries.set(query.node, subquery);
  notes.variables++;
  if (subLinkType === 'EXISTS_SUBLINK') {
    // Where it is no join, PostgreSQL plans it in two ways.
    const test = notes.copied(sql`exists ${query.node}`, 2);
    if (becomesJoin(syntax, query, scope, notes)) notes.plainExists.set(test, query.node);
    return test;
  }
  if (subLinkType === 'ARRAY_SUBLINK') return bounded(sql`array${query.node}`);
  if (subLinkType === 'EXPR_SUBLINK') return query.node;
  if (subLinkType !== 'ANY_SUBLINK' && subLinkType !== 'ALL_SUBLINK') throw unsupported('this kind of subquery');
  const name = operName ? wordsOf(operName).join('.') : '=';
  const quantifier = subLinkType === 'ANY_SUBLINK' ? 'any' : 'all';
  const left = rowOrTerm(testexpr, scope, notes).node;
  const node = operation(name, left, call(quantifier, query.node), notes);
  // As a join, the comparison may be made while the subquery's tables are scanned.
  const keys = sql`${[left, ...subquery.outputs]}`;
  notes.conditions.push({ node: notes.fallible.has(node) ? notes.canFail(keys) : keys, ranges: [] });
  if (quantifier === 'any' && subquery.isIndependent && readsNearestRow(left, scope)) notes.joinKeys.set(node, keys);
  return node;
}
