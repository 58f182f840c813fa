import type { Table } from '../app.js';
import type { ValueType } from '../fields/value-type.js';
import { NEW_ROW, not, OLD_ROW, THIS_ROW } from '../tree/build.js';
import type { Node } from '../tree/nodes.js';
import { replace } from '../tree/rewrite.js';
import { convertTo } from './casts.js';
import { unify } from './coerce.js';
import { comparison } from './comparisons.js';
import { ExpressionError } from './errors.js';
import { grammarWith } from './known-syntax.js';
import { isNameIn } from './names.js';
import { parseExpression, parseSelect, type Reading } from './parse.js';
import { compileQuery } from './queries.js';
import { emptyScope, type Dialect, type Scope, type Uses, type Vocabulary } from './scope.js';
import { valueOf } from './subqueries.js';
import { filterOf, type Term } from './term.js';
import { asCondition, compileTerm } from './terms.js';
import { TEXT } from './types.js';

/** What an author wrote, checked and resolved against the app. */
export interface Expression extends Readonly<Uses> {
  readonly text: string;
  /** About `THIS_ROW`, `OLD_ROW` and `NEW_ROW`. The tables of its paths and subqueries are `view`s. */
  readonly node: Node;
  /** Undefined for a bare null. */
  readonly type: ValueType | undefined;
}

/** What an expression is about. */
export interface Subject {
  readonly table: Table;
  /** It may use `old` and `new`. */
  readonly change?: boolean;
}

const GRAMMAR = grammarWith({});

const AUTHORED: Dialect = {
  isAuthored: true,
  term: compileTerm,
  query: compileQuery,
  equal: (left, right, scope) => comparison('=', left, right, scope).node,
  unify,
};

function scopeFor(vocabulary: Vocabulary, subject?: Subject): Scope {
  const table = subject?.table;
  const ranges = table
    ? [...new Set([table.name, table.name.toLowerCase()])].map((name) => ({ name, row: THIS_ROW, table }))
    : [];
  const records = subject?.change
    ? [
        { name: 'old', row: OLD_ROW, table: subject.table },
        { name: 'new', row: NEW_ROW, table: subject.table },
      ]
    : [];
  // A table's name may be written as it is or in lower case.
  const levels = ranges.map((range) => ({ ranges: [range], columns: [] }));
  return { ...emptyScope(vocabulary, AUTHORED), levels, records };
}

const readingFor = (vocabulary: Vocabulary): Reading => ({ grammar: GRAMMAR, isName: isNameIn(vocabulary) });

/** `between`, attributes and computed fields repeat a part, which can double the size at each level. */
const MAX_NODES = 20_000;

function finished(text: string, { node, type }: Term, { uses }: Scope): Expression {
  let count = 0;
  replace(node, () => {
    if (++count > MAX_NODES) throw new ExpressionError('is too large once it is written out. Simplify it');
    return undefined;
  });
  return { text, node, type, ...uses };
}

function compile(
  text: string,
  vocabulary: Vocabulary,
  subject: Subject,
  finish: (term: Term, scope: Scope) => Term,
): Expression {
  const scope = scopeFor(vocabulary, subject);
  return finished(text, finish(compileTerm(parseExpression(text, readingFor(vocabulary)), scope), scope), scope);
}

/** Its node is true when the text is, and else false or null. Each of these throws `ExpressionError`. */
export function compileCondition(text: string, vocabulary: Vocabulary, subject: Subject): Expression {
  return compile(text, vocabulary, subject, (term) => ({ ...term, node: filterOf(asCondition(term)) }));
}

/** Its node is true only when the text is false. */
export function compileNegation(text: string, vocabulary: Vocabulary, subject: Subject): Expression {
  const scope = { ...scopeFor(vocabulary, subject), isNegated: true };
  const term = asCondition(compileTerm(parseExpression(text, readingFor(vocabulary)), scope));
  return finished(text, { node: not(term.node), type: term.type }, scope);
}

export function compileValue(text: string, vocabulary: Vocabulary, subject: Subject, type?: ValueType): Expression {
  return compile(text, vocabulary, subject, (term, scope) => {
    const wanted = type ?? (term.text === undefined ? undefined : TEXT);
    return wanted ? convertTo(term, wanted, scope) : term;
  });
}

/** A `SELECT` of one column, as the array of its values. */
export function compileList(text: string, vocabulary: Vocabulary): Expression {
  const scope = scopeFor(vocabulary);
  return finished(text, valueOf(compileQuery(parseSelect(text, readingFor(vocabulary)), scope), true), scope);
}
