import type { A_Expr, Node as Syntax } from 'libpg-query';
import { isSign } from '../expressions/comparisons.js';
import { unsupported } from '../expressions/errors.js';
import { OPERATORS } from '../expressions/operators.js';
import { itemsOf, wordsOf } from '../expressions/parse.js';
import { termOf, type Scope } from '../expressions/scope.js';
import { phrase, type Term } from '../expressions/term.js';
import { call, infix, sql } from '../tree/build.js';
import type { InfixOperator, Node } from '../tree/nodes.js';
import type { Notes } from './notes.js';
import { rowOrTerm } from './rows.js';
import { bounded } from './sizes.js';
import { unifying } from './unifying.js';

/** Besides those that authors have: bits, ranges and networks, JSON paths, and distances. */
const FURTHER_OPERATORS = new Set('& | # << >> <<= >>= -|- &< &> #- @? @@ <-> <=> <#>'.split(' '));
const PREFIX_OPERATORS = ['-', '+', '@', '~', '|/', '||/'];
/** Every operator that a query can name. */
export const OPERATOR_NAMES: readonly string[] = [
  ...'= <> < <= > >='.split(' '),
  ...OPERATORS.keys(),
  ...FURTHER_OPERATORS,
  ...PREFIX_OPERATORS,
];
/** They give no float unless they are given one. */
const ORDINARY_OPERATORS = ['+', '-', '*', '/', '%', '||'];
const LIKES = ['~~', '~~*', '!~~', '!~~*'];
/** Whether a pattern fails can depend on the value that it is tried on. */
const MATCHES = [...LIKES, '~', '~*', '!~', '!~*', '@?', '@@'];

const BETWEENS: Readonly<Record<string, string>> = {
  AEXPR_BETWEEN: ' between ',
  AEXPR_NOT_BETWEEN: ' not between ',
  AEXPR_BETWEEN_SYM: ' between symmetric ',
  AEXPR_NOT_BETWEEN_SYM: ' not between symmetric ',
};

export function operation(name: string, left: Node, right: Node, notes: Notes): Node {
  if (!isSign(name) && !OPERATORS.has(name) && !FURTHER_OPERATORS.has(name)) throw unsupported(`the operator ${name}`);
  // The planner tries a pattern on a column's commonest values, which hidden rows have too, unless a call hides the column.
  const node = builtIn(
    name,
    MATCHES.includes(name) && left.kind !== 'literal' ? call('greatest', left) : left,
    right,
    notes,
  );
  if (isSign(name)) return node;
  return notes.canFail(ORDINARY_OPERATORS.includes(name) ? node : notes.asUnusual(node));
}

function builtIn(name: string, left: Node, right: Node, notes: Notes): Node {
  const node = infix(name as InfixOperator, left, right);
  notes.operations.add(node);
  return node;
}

function binary(name: string, left: Term, right: Term, notes: Notes): Node {
  // Only an escape at its end makes a pattern fail.
  if (LIKES.includes(name) && right.text?.endsWith('\\') === false) return builtIn(name, left.node, right.node, notes);
  const node = operation(name, left.node, right.node, notes);
  return name === '||' ? bounded(node) : node;
}

function prefixed(name: string, operand: Node, notes: Notes): Node {
  if (!PREFIX_OPERATORS.includes(name)) throw unsupported(`the operator ${name} before a value`);
  const node = notes.canFail(phrase([`(${name} `, ')'], operand));
  // Even `+ '1'` is a float.
  return name === '-' ? node : notes.asUnusual(node);
}

export function operatorNode(
  { kind = 'AEXPR_OP', name: parts, lexpr, rexpr }: A_Expr,
  scope: Scope,
  notes: Notes,
): Node {
  const name = wordsOf(parts).join('.');
  if (!lexpr) return prefixed(name, termOf(rexpr, scope).node, notes);
  const compares = isSign(name) && kind !== 'AEXPR_NULLIF';
  const operandOf = (syntax: Syntax | undefined): Term =>
    compares ? rowOrTerm(syntax, scope, notes) : termOf(syntax, scope);
  const left = operandOf(lexpr);
  if (kind === 'AEXPR_IN' || BETWEENS[kind]) {
    const before = notes.variables;
    const terms = itemsOf(rexpr).map(operandOf);
    const items = terms.map(({ node }) => node);
    // PostgreSQL may write either out as one comparison for each item, and `symmetric` as two.
    const value = notes.copied(left.node, items.length);
    if (kind === 'AEXPR_IN') {
      const node = phrase(['(', name === '=' ? ' in (' : ' not in (', '))'], value, sql`${notes.mix(items)}`);
      // Constants are tried before the query runs. Other items may be converted while a row is tested.
      return items.length > 1 && notes.variables > before ? unifying(node, [left, ...terms], notes) : node;
    }
    return notes.copied(phrase(['(', BETWEENS[kind]!, ' and ', ')'], value, ...items), kind.endsWith('_SYM') ? 2 : 1);
  }
  const right = operandOf(rexpr);
  if (kind === 'AEXPR_NULLIF') return unifying(call('nullif', left.node, right.node), [left, right], notes);
  if (kind === 'AEXPR_DISTINCT') return infix('is distinct from', left.node, right.node);
  if (kind === 'AEXPR_NOT_DISTINCT') return infix('is not distinct from', left.node, right.node);
  if (kind !== 'AEXPR_OP_ANY' && kind !== 'AEXPR_OP_ALL') return binary(name, left, right, notes);
  // Bare, a subquery that gives an array would be read as a list of rows.
  const array = 'SubLink' in rexpr! ? call('coalesce', right.node) : right.node;
  return operation(name, left.node, call(kind === 'AEXPR_OP_ANY' ? 'any' : 'all', array), notes);
}
