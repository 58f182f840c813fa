import type { A_Indirection, CaseExpr, CaseWhen, CollateClause, Node as Syntax, TypeCast } from 'libpg-query';
import { typeOf } from '../expressions/casts.js';
import { locating, unsupported } from '../expressions/errors.js';
import { nameTerm, termIn } from '../expressions/names.js';
import { wordsOf } from '../expressions/parse.js';
import { termOf, termsOf, type Scope } from '../expressions/scope.js';
import { joined, phrase, type Term } from '../expressions/term.js';
import { BOOLEAN_TESTS, constant } from '../expressions/terms.js';
import { call, name as label, not, postfix, sql } from '../tree/build.js';
import type { Node } from '../tree/nodes.js';
import { bareFunction, functionCall } from './calls.js';
import type { Notes } from './notes.js';
import { operatorNode } from './operators.js';
import { rangeOfRow, rowOrTerm } from './rows.js';
import { leadsToView } from './seals.js';
import { bounded } from './sizes.js';
import { subqueryNode } from './subqueries.js';
import { unifying } from './unifying.js';

// A caller's expression is printed as it was written, and PostgreSQL gives it its types. Whatever is not known to
// work on every value is noted as something that can fail.

const nodeOf = (syntax: Syntax | undefined, scope: Scope): Node => termOf(syntax, scope).node;
const nodesOf = (list: readonly Syntax[] | undefined, scope: Scope): Node[] =>
  termsOf(list, scope).map(({ node }) => node);

function oneOf(name: string, args: readonly Syntax[] | undefined, scope: Scope, notes: Notes): Node {
  const values = termsOf(args, scope);
  return unifying(call(name, ...values.map(({ node }) => node)), values, notes);
}

function caseNode({ arg, args = [], defresult }: CaseExpr, scope: Scope, notes: Notes): Node {
  const results: Term[] = [];
  function resultOf(syntax: Syntax | undefined): Node {
    results.push(termOf(syntax, scope));
    return results.at(-1)!.node;
  }
  const subject = arg ? [nodeOf(arg, scope)] : [];
  const whens = args.map((each) => {
    const { expr, result } = (each as { CaseWhen: CaseWhen }).CaseWhen;
    return sql`when ${nodeOf(expr, scope)} then ${resultOf(result)}`;
  });
  const otherwise = defresult ? [sql`else ${resultOf(defresult)}`] : [];
  return unifying(sql`(case ${joined([...subject, ...whens, ...otherwise], ' ')} end)`, results, notes);
}

const TO_TEXT = /^(text|varchar|bpchar)/;
const UNUSUAL_TYPE = /^(float|json)/;
const MODEST_MOMENT = /^\d{4}-\d\d-\d\d[\d:.T +Z-]*$/;

function castNode({ arg, typeName }: TypeCast, scope: Scope, notes: Notes): Node {
  const { spelling } = typeOf(typeName!);
  // An empty array has no type but this one, which must come straight after it.
  const isArray = arg !== undefined && 'A_ArrayExpr' in arg;
  const operand = isArray ? arrayOf(arg.A_ArrayExpr.elements, scope) : undefined;
  const term: Term = operand ? { node: operand, type: undefined } : termOf(arg, scope);
  const node = phrase(['((', `)::${spelling})`], term.node);
  if (UNUSUAL_TYPE.test(spelling)) notes.unusual.add(node);
  if (term.text !== undefined && (!/^(date|timestamp)/.test(spelling) || MODEST_MOMENT.test(term.text)))
    notes.modest.add(node);
  const from = term.type?.kind;
  if (spelling === 'date' && (from === 'instant' || from === 'timestamp' || from === 'date')) return node;
  if (!TO_TEXT.test(spelling) && !isArray) return notes.canFail(node);
  // The text of an array or of JSON escapes its own escapes.
  const isPlain = from !== undefined && !['array', 'json', 'other'].includes(from) && !spelling.endsWith('[]');
  return isPlain ? node : notes.canFail(bounded(node));
}

const arrayOf = (items: readonly Syntax[] | undefined, scope: Scope): Node => sql`array[${nodesOf(items, scope)}]`;

function subscripted({ arg, indirection = [] }: A_Indirection, scope: Scope): Node {
  const [first, ...rest] = indirection;
  const range = first && 'String' in first ? rangeOfRow(arg, scope) : undefined;
  const whole = range ? termIn(range, wordsOf([first!]), scope).node : nodeOf(arg, scope);
  const steps = (range ? rest : indirection).map((step) => {
    if (!('A_Indices' in step)) throw unsupported('a name after a closing bracket');
    const { is_slice: isSlice, lidx, uidx } = step.A_Indices;
    const [from, to] = [lidx, uidx].map((bound) => (bound ? [nodeOf(bound, scope)] : []));
    return isSlice ? sql`[${from!}:${to!}]` : sql`[${to!}]`;
  });
  return sql`((${whole})${joined(steps, '')})`;
}

function collated({ arg, collname }: CollateClause, scope: Scope): Node {
  const name = wordsOf(collname).join('.');
  if (!/^(C|POSIX|default|ucs_basic|[a-z]{2,3}(-\w+)*-x-icu)$/.test(name)) throw unsupported(`the collation ${name}`);
  return sql`(${nodeOf(arg, scope)} collate pg_catalog.${label(name)})`;
}

function compound(syntax: Syntax, scope: Scope, notes: Notes): Node {
  if ('A_Expr' in syntax) return operatorNode(syntax.A_Expr, scope, notes);
  if ('FuncCall' in syntax) return functionCall(syntax.FuncCall, scope, notes);
  if ('SubLink' in syntax) return subqueryNode(syntax.SubLink, scope, notes);
  if ('TypeCast' in syntax) return castNode(syntax.TypeCast, scope, notes);
  if ('CaseExpr' in syntax) return caseNode(syntax.CaseExpr, scope, notes);
  if ('CoalesceExpr' in syntax) return oneOf('coalesce', syntax.CoalesceExpr.args, scope, notes);
  if ('MinMaxExpr' in syntax) {
    const { op, args } = syntax.MinMaxExpr;
    return oneOf(op === 'IS_LEAST' ? 'least' : 'greatest', args, scope, notes);
  }
  if ('BoolExpr' in syntax) {
    const { boolop, args } = syntax.BoolExpr;
    const operands = nodesOf(args, scope);
    if (boolop !== 'NOT_EXPR') return { kind: 'operation', operator: boolop === 'OR_EXPR' ? 'or' : 'and', operands };
    const [node, subquery] = [not(operands[0]!), notes.plainExists.get(operands[0]!)];
    if (subquery) notes.plainExists.set(node, subquery);
    return node;
  }
  if ('NullTest' in syntax) {
    return postfix(
      rowOrTerm(syntax.NullTest.arg, scope, notes).node,
      syntax.NullTest.nulltesttype === 'IS_NULL' ? 'is null' : 'is not null',
    );
  }
  if ('BooleanTest' in syntax) {
    return postfix(nodeOf(syntax.BooleanTest.arg, scope), BOOLEAN_TESTS[syntax.BooleanTest.booltesttype ?? 'IS_TRUE']!);
  }
  if ('GroupingFunc' in syntax) {
    notes.variables++;
    return call('grouping', ...nodesOf(syntax.GroupingFunc.args, scope));
  }
  if ('A_ArrayExpr' in syntax) return notes.canFail(bounded(arrayOf(syntax.A_ArrayExpr.elements, scope)));
  if ('A_Indirection' in syntax) {
    notes.variables++;
    return notes.canFail(subscripted(syntax.A_Indirection, scope));
  }
  if ('CollateClause' in syntax) return notes.asUnusual(collated(syntax.CollateClause, scope));
  throw unsupported(
    'RowExpr' in syntax
      ? 'a row of values, except in a comparison, a count or JSON,'
      : `the syntax ${Object.keys(syntax).join()}`,
  );
}

function termFrom(syntax: Syntax, scope: Scope, notes: Notes): Term {
  if ('A_Const' in syntax) return { ...constant(syntax.A_Const), type: undefined };
  if ('SQLValueFunction' in syntax) return bareFunction(syntax.SQLValueFunction, scope, notes);
  if ('ColumnRef' in syntax) {
    notes.variables++;
    const term = nameTerm(wordsOf(syntax.ColumnRef.fields), scope);
    if (leadsToView(term.node)) notes.canFail(term.node);
    return term;
  }
  const before = notes.variables;
  const node = compound(syntax, scope, notes);
  if (notes.variables === before) notes.constants.add(node);
  return { node, type: undefined };
}

export const locationOf = (syntax: Syntax): { location?: number } => Object.values(syntax)[0] as { location?: number };

export function compileTerm(syntax: Syntax, scope: Scope, notes: Notes): Term {
  return locating(locationOf(syntax), () => termFrom(syntax, scope, notes));
}
