import type { A_Const, Node as Syntax } from 'libpg-query';
import { wordsOf } from '../expressions/parse.js';
import type { Term } from '../expressions/term.js';
import type { Node } from '../tree/nodes.js';

/** The 7 of `where id = 7`. */
export interface KeyConstant {
  readonly syntax: A_Const;
  readonly node: Node;
}

function conjunctsOf(syntax: Syntax): readonly Syntax[] {
  const isAnd = 'BoolExpr' in syntax && syntax.BoolExpr.boolop === 'AND_EXPR';
  return isAnd ? syntax.BoolExpr.args!.flatMap(conjunctsOf) : [syntax];
}

function isKey(term: Term | undefined): boolean {
  const [first, second] = (term?.row && term.source?.table.key) ?? [];
  return first !== undefined && second === undefined && first.name === term!.source!.field.name;
}

/** The constant by which a `where` picks one record of a table. `terms` has what each part was compiled to. */
export function keyConstantIn(where: Syntax | undefined, terms: ReadonlyMap<Syntax, Term>): KeyConstant | undefined {
  for (const conjunct of where ? conjunctsOf(where) : []) {
    const { kind, name, lexpr, rexpr } = 'A_Expr' in conjunct ? conjunct.A_Expr : {};
    if (kind !== 'AEXPR_OP' || wordsOf(name).join() !== '=' || !lexpr || !isKey(terms.get(lexpr))) continue;
    if (rexpr && 'A_Const' in rexpr) return { syntax: rexpr.A_Const, node: terms.get(rexpr)!.node };
  }
  return undefined;
}
