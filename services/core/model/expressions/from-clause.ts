import type { Alias as AliasSyntax, JoinExpr, Node as Syntax, RangeVar } from 'libpg-query';
import { didYouMean } from '../../../../shared/suggest.js';
import type { Table } from '../app.js';
import { alias, and, call, name as label, rowOf, sql, view } from '../tree/build.js';
import type { Node } from '../tree/nodes.js';
import { ExpressionError, locating, unsupported } from './errors.js';
import { functionRows } from './function-rows.js';
import { CALLER, findIn, fromColumnsOf } from './names.js';
import { wordsOf } from './parse.js';
import { columnLabel, termOf, type Level, type OutputColumn, type Query, type Range, type Scope } from './scope.js';
import { filterOf, joined, phrase, type Term } from './term.js';
import { kindOf } from './types.js';

/** A `from` clause or a part of one, with the names that it brings. */
export interface From extends Level {
  readonly node: Node;
}

const NO_NAMES: Level = { ranges: [], columns: [] };
const MAX_RANGES = 100;

const JOINS: Readonly<Record<string, string>> = {
  JOIN_INNER: 'inner',
  JOIN_LEFT: 'left',
  JOIN_RIGHT: 'right',
  JOIN_FULL: 'full',
};

export const within = (scope: Scope, level: Level): Scope => ({
  ...scope,
  levels: [level, ...scope.levels],
  isInQuery: true,
});

function together(left: Level, right: Level): Level {
  const twice = right.ranges.find(({ name }) => name && left.ranges.some((range) => range.name === name));
  if (twice) throw new ExpressionError(`${twice.name} is named twice in one query. Give one of them an alias`);
  if (left.ranges.length + right.ranges.length > MAX_RANGES)
    throw new ExpressionError(`has more than ${MAX_RANGES} tables in one FROM`);
  return { ranges: [...left.ranges, ...right.ranges], columns: [...left.columns, ...right.columns] };
}

function single(node: Node, range: Range, scope: Scope): From {
  const { records, dialect } = scope;
  if ((dialect.isAuthored && range.name === CALLER) || records.some(({ name }) => name === range.name)) {
    throw new ExpressionError(`${range.name} has its own meaning here. Give that table another alias`);
  }
  return { node, ranges: [range], columns: fromColumnsOf(range, scope) };
}

export function renamed(columns: readonly OutputColumn[], names: readonly Syntax[] | undefined): OutputColumn[] {
  const given = wordsOf(names);
  if (given.length > columns.length) {
    throw new ExpressionError(`names ${given.length} columns of a query that has ${columns.length}`);
  }
  return columns.map((column, index) => ({ ...column, name: given[index] ?? column.name }));
}

function derived({ node, columns }: Query, named: AliasSyntax, scope: Scope, isValue = false): From {
  const row = alias();
  const range = { name: named.aliasname ?? '', row, columns: renamed(columns, named.colnames), isValue };
  const labels = columns.length > 0 ? sql` (${columns.map((_, index) => label(columnLabel(index)))})` : [];
  return single(sql`${node} ${row}${labels}`, range, scope);
}

/** By its name in the app file or, after a schema's, by that in the database. */
function tableNamed({ schemaname: schema, relname: name = '' }: RangeVar, { vocabulary, namedQueries }: Scope): Table {
  const tables = [...vocabulary.tables.values()];
  const inSchema = tables.filter(
    (table) => schema === undefined || (table.schema === schema && table.origin !== 'internal'),
  );
  const spellings: ((table: Table) => string | undefined)[] = [
    (table) => table.name,
    (table) => (schema === undefined ? undefined : table.sqlName),
    // The parser has put the name in lower case, unless it was quoted.
    (table) => table.name.toLowerCase(),
  ];
  for (const spell of spellings) {
    const [match, another] = inSchema.filter((table) => spell(table) === name);
    if (match && !another) return match;
  }
  const hint = didYouMean(name, [...tables.map((table) => table.name), ...namedQueries.keys()]);
  throw new ExpressionError(`"${schema === undefined ? '' : `${schema}.`}${name}" is not a table.${hint}`);
}

function tableOf(syntax: RangeVar, scope: Scope): From {
  const named = { aliasname: syntax.relname, ...syntax.alias };
  if (!syntax.inh) throw unsupported('ONLY');
  const query = syntax.schemaname === undefined ? scope.namedQueries.get(syntax.relname!) : undefined;
  if (query && !query.columns) {
    throw new ExpressionError(`${syntax.relname} can be used only after it is defined, or after its own union`);
  }
  if (query) {
    query.references++;
    return derived({ node: query.name, columns: query.columns! }, named, scope);
  }
  const table = tableNamed(syntax, scope);
  if (named.colnames) throw unsupported("new names for a table's fields");
  scope.uses.tables.add(table);
  const row = rowOf(table);
  scope.dialect.onTable?.(row);
  return single(view(row), { name: named.aliasname!, row, table }, scope);
}

function usingColumn(name: string, level: Level, scope: Scope): Term {
  const term = findIn(level, [name], scope);
  if (!term) throw new ExpressionError(`both sides of a join must have "${name}" for using`);
  return term;
}

function sharedNames(left: Level, right: Level): string[] {
  const [first, second] = [left, right].map(({ columns }) => new Set(columns.map(({ name }) => name)));
  return [...first!].filter((name) => second!.has(name));
}

/** The one column that `using` makes of two. */
function mergedColumn(type: string, left: Term, right: Term, { dialect }: Scope): Term {
  const [one, other] = type === 'right' ? [right, left] : [left, right];
  const differ = one.type && other.type && kindOf(one.type) !== kindOf(other.type);
  if (type !== 'full' && !differ) return one;
  const node = call('coalesce', one.node, other.node);
  dialect.onMerge?.(node, [one, other]);
  const isOfOneType = one.type?.castType === other.type?.castType;
  return { node, type: dialect.isAuthored || isOfOneType ? one.type : undefined };
}

function joinOf(syntax: JoinExpr, before: Level, scope: Scope): From {
  const { jointype = 'JOIN_INNER', larg, rarg, quals, usingClause, isNatural } = syntax;
  const type = JOINS[jointype]!;
  const left = itemOf(larg!, before, scope);
  const right = itemOf(rarg!, together(before, left), scope);
  const both = together(left, right);
  const shared = isNatural ? sharedNames(left, right) : wordsOf(usingClause);
  const sidesOf = (name: string): [Term, Term] => [usingColumn(name, left, scope), usingColumn(name, right, scope)];
  const on = quals
    ? filterOf(termOf(quals, within(scope, both)))
    : and(...shared.map((name) => scope.dialect.equal(...sidesOf(name), scope)));
  scope.dialect.onCondition?.(on, both.ranges);
  if (type === 'full') scope.dialect.onNulling?.();
  const optional = [...(/right|full/.test(type) ? left.ranges : []), ...(/left|full/.test(type) ? right.ranges : [])];
  return {
    node: phrase(['(', ` ${type} join `, ' on ', ')'], left.node, right.node, on),
    ranges: both.ranges.map((range) => (optional.includes(range) ? { ...range, isOptional: true } : range)),
    columns: [
      ...shared.map((name) => ({ name, merged: mergedColumn(type, ...sidesOf(name), scope) })),
      ...both.columns.filter(({ name }) => !shared.includes(name)),
    ],
  };
}

/** `before` is what stands to its left, which only a lateral item can refer to. */
function itemOf(syntax: Syntax, before: Level, scope: Scope): From {
  if ('RangeVar' in syntax) return locating(syntax.RangeVar, () => tableOf(syntax.RangeVar, scope));
  if ('JoinExpr' in syntax) return joinOf(syntax.JoinExpr, before, scope);
  if ('RangeFunction' in syntax) {
    const { query, named } = functionRows(syntax.RangeFunction, within(scope, before));
    return derived(query, named, scope, query.columns.length === 1);
  }
  if (!('RangeSubselect' in syntax)) throw unsupported('this kind of table');
  const { subquery, alias: named = {}, lateral } = syntax.RangeSubselect;
  if (!subquery || !('SelectStmt' in subquery)) throw unsupported('this kind of subquery');
  const { node, columns } = scope.dialect.query(subquery.SelectStmt, lateral ? within(scope, before) : scope);
  return derived({ node: lateral ? sql`lateral ${node}` : node, columns }, named, scope);
}

export function fromClause(list: readonly Syntax[] = [], scope: Scope): Level & { readonly node?: Node } {
  let level = NO_NAMES;
  const nodes = list.map((syntax) => {
    const item = itemOf(syntax, level, scope);
    level = together(level, item);
    return item.node;
  });
  return { ...level, node: nodes.length > 1 ? joined(nodes, ', ') : nodes[0] };
}
