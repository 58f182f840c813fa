import type { CommonTableExpr, Node as Syntax, ResTarget, SelectStmt, WindowDef } from 'libpg-query';
import { alias, literal, name as label, select, sql, ZERO, type Clauses } from '../tree/build.js';
import type { Node } from '../tree/nodes.js';
import { ExpressionError } from './errors.js';
import { fromClause, renamed, within } from './from-clause.js';
import { dependentFields, groupingOf } from './grouping.js';
import { itemsOf } from './parse.js';
import { columnLabel, termOf, termsOf, type NamedQuery, type OutputColumn, type Query, type Scope } from './scope.js';
import { orderingsOf } from './sorting.js';
import { indexOfKey, targetList, type Target } from './targets.js';
import { bracketed, filterOf, phrase, type Term } from './term.js';
import { kindOf, TEXT, widest } from './types.js';

const SET_OPERATIONS: Readonly<Record<string, string>> = {
  SETOP_UNION: 'union',
  SETOP_INTERSECT: 'intersect',
  SETOP_EXCEPT: 'except',
};

const MATERIALIZATIONS: Readonly<Record<string, string>> = {
  CTEMaterializeAlways: ' as materialized ',
  CTEMaterializeNever: ' as not materialized ',
};

function columnOf({ name, term: { node, type, source, isCallerEmail } }: Target): OutputColumn {
  return { name, type, source, isCallerEmail, origins: [node] };
}

const labelled = (nodes: readonly Node[]): Record<string, Node> =>
  Object.fromEntries(nodes.map((node, index) => [columnLabel(index), node]));

/** The clauses that can follow any query. */
function ending(
  syntax: SelectStmt,
  keyOf: (key: Syntax) => Node,
  scope: Scope,
): Pick<Clauses, 'orderBy' | 'limit' | 'offset'> {
  const order = orderingsOf(syntax.sortClause, keyOf);
  const orderBy = order && [{ node: order }];
  const [limit, offset] = [syntax.limitCount, syntax.limitOffset].map((count) => count && termOf(count, scope).node);
  for (const count of [limit, offset]) if (count) scope.dialect.onRowCount?.(count);
  if (syntax.limitOption !== 'LIMIT_OPTION_WITH_TIES') return { orderBy, limit, offset };
  return { orderBy, offset: sql`${offset ?? ZERO} fetch first (${limit!}) rows with ties` };
}

function plainSelect(syntax: SelectStmt, outer: Scope): Query {
  const { whereClause, groupClause = [], groupDistinct, havingClause, distinctClause, windowClause } = syntax;
  const { node: from, ...level } = fromClause(syntax.fromClause, outer);
  const windows = windowClause?.map((each) => (each as { WindowDef: WindowDef }).WindowDef);
  const labels = syntax.targetList?.flatMap((each) => (each as { ResTarget: ResTarget }).ResTarget.name ?? []);
  const scope = { ...within(outer, level), windows, labels };
  const targets = targetList(syntax.targetList, level, scope);
  function keyOf(key: Syntax): Node {
    const index = indexOfKey(key, targets);
    return index === undefined ? termOf(key, scope).node : literal(index + 1);
  }
  const where = whereClause && filterOf(termOf(whereClause, scope));
  const having = havingClause && termOf(havingClause, scope).node;
  if (where) scope.dialect.onCondition?.(where, level.ranges, true);
  if (having) scope.dialect.onCondition?.(having, []);
  const distinctOn = distinctClause?.filter((key) => Object.keys(key).length > 0).map(keyOf);
  const rest = {
    distinct: distinctOn && (distinctOn.length === 0 || distinctOn),
    columns: labelled(targets.map(({ term }) => term.node)),
    having,
    ...ending(syntax, keyOf, scope),
  };
  const grouping = groupingOf(groupClause, targets, level, scope);
  const [first, ...others] = [...grouping.keys, ...dependentFields(grouping, level, [select(rest)])];
  const groupBy = first && [groupDistinct ? sql`distinct ${first}` : first, ...others];
  return { node: select({ ...rest, from, where, groupBy }), columns: targets.map(columnOf) };
}

/** A set operation or a `values` list, with its `order by` and limits. */
function withEnding(syntax: SelectStmt, { node, columns }: Query, scope: Scope): Query {
  function keyOf(key: Syntax): Node {
    const index = indexOfKey(key, columns);
    if (index === undefined) throw new ExpressionError('this query can be sorted only by the names of its columns');
    return literal(index + 1);
  }
  const row = alias();
  const labels = columns.map((_, index) => label(columnLabel(index)));
  const values = labelled(labels.map((each) => sql`${row}.${each}`));
  return {
    node: select({ columns: values, from: sql`${node} ${row} (${labels})`, ...ending(syntax, keyOf, scope) }),
    columns,
  };
}

function valuesList(lists: readonly Syntax[], scope: Scope): Query {
  const rows = lists.map((list) => termsOf(itemsOf(list), { ...scope, isInQuery: true }));
  if (rows.some((row) => row.length !== rows[0]!.length))
    throw new ExpressionError('the rows of VALUES differ in length');
  const termsAt = (index: number): Term[] => rows.map((row) => row[index]!);
  const columns = rows[0]!.map((_, index) => scope.dialect.unify(termsAt(index), scope));
  scope.dialect.onMix?.(rows.flat().map(({ node }) => node));
  const tuples = rows.map((_, index) => sql`(${columns.map(({ terms }) => terms[index]!.node)})`);
  return {
    node: sql`(values ${tuples})`,
    columns: columns.map(({ terms, type }, index) => ({
      name: `column${index + 1}`,
      type,
      origins: terms.map(({ node }) => node),
    })),
  };
}

function combinedColumn(left: OutputColumn, right: OutputColumn, { dialect }: Scope): OutputColumn {
  const origins = [...left.origins, ...right.origins];
  const isOneField = left.source !== undefined && left.source.field === right.source?.field;
  if (isOneField) return { ...left, origins };
  dialect.onMix?.(origins);
  if (!dialect.isAuthored) return { name: left.name, type: undefined, origins };
  const type = widest([left.type, right.type]) ?? TEXT;
  if (kindOf(type) === 'instant' && kindOf(left.type) !== kindOf(right.type)) {
    throw new ExpressionError(`cast ${left.name} to timestamptz in both parts of the query`);
  }
  return { name: left.name, type, origins };
}

/** Hears of the first part of a set operation before the second is compiled, which in a recursive query refers to it. */
type OnFirst = (first: Query) => void;

function setOperation({ op = 'SETOP_NONE', all, larg, rarg }: SelectStmt, scope: Scope, onFirst?: OnFirst): Query {
  const left = compileQuery(larg!, scope);
  onFirst?.(left);
  const right = compileQuery(rarg!, op === 'SETOP_EXCEPT' ? { ...scope, opensOnNull: true } : scope);
  if (left.columns.length !== right.columns.length) {
    throw new ExpressionError(`the parts of ${SET_OPERATIONS[op]} differ in their number of columns`);
  }
  const node = phrase(['(', ` ${SET_OPERATIONS[op]}${all ? ' all' : ''} `, ')'], left.node, right.node);
  return { node, columns: left.columns.map((column, index) => combinedColumn(column, right.columns[index]!, scope)) };
}

function body(syntax: SelectStmt, scope: Scope, onFirst?: OnFirst): Query {
  const { valuesLists, larg, sortClause, limitCount, limitOffset } = syntax;
  if (valuesLists) return withEnding(syntax, valuesList(valuesLists, scope), scope);
  if (!larg) return plainSelect(syntax, scope);
  const combined = setOperation(syntax, scope, onFirst);
  return sortClause || limitCount || limitOffset ? withEnding(syntax, combined, scope) : combined;
}

export function compileQuery(syntax: SelectStmt, outer: Scope, onFirst?: OnFirst): Query {
  if (!syntax.withClause) return body(syntax, outer, onFirst);
  const { ctes = [], recursive } = syntax.withClause;
  const entries = ctes.map((each) => (each as { CommonTableExpr: CommonTableExpr }).CommonTableExpr);
  const own = entries.map(({ ctename = '' }): [string, NamedQuery] => [
    ctename,
    { name: alias(), columns: undefined, references: 0 },
  ]);
  if (new Map(own).size < own.length) throw new ExpressionError('two queries of one WITH have the same name');
  const knowing = (count: number): Scope => ({
    ...outer,
    namedQueries: new Map([...outer.namedQueries, ...own.slice(0, count)]),
  });
  const definitions = entries.map(({ aliascolnames, ctequery, ctematerialized = '' }, index) => {
    const [, named] = own[index]!;
    const learn = ({ columns }: Query): void => void (named.columns = renamed(columns, aliascolnames));
    const { SelectStmt: definition } = ctequery as { SelectStmt: SelectStmt };
    const query = compileQuery(definition, knowing(recursive ? own.length : index), learn);
    learn(query);
    outer.dialect.onReference?.(named.name, [query.node]);
    return phrase(['', MATERIALIZATIONS[ctematerialized] ?? ' as ', ''], named.name, bracketed(query.node));
  });
  const { node, columns } = body(syntax, knowing(own.length), onFirst);
  own.forEach(([, named], index) => {
    if (named.references === 1 || entries[index]!.ctematerialized === 'CTEMaterializeNever')
      outer.dialect.onInlined?.(named, definitions[index]!);
  });
  return { node: phrase([recursive ? '(with recursive ' : '(with ', ' ', ')'], sql`${definitions}`, node), columns };
}
