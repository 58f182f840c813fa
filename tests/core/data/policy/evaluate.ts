import type { Expression } from './expressions.js';
import { crossesToMany, SCHEMA } from './schema.js';

/** The rows and values that an expression sees: every live row, or only what a caller may see. */
export interface View {
  rows(kind: string): any[];
  value(kind: string, row: any, name: string): any;
}

export interface Scope {
  view: View;
  /** For what a guard reaches from `new`, which is as the write leaves it. */
  viewAfter?: View;
  caller: Record<string, any>;
  /** By the names that fields use. `old` and `new` can be null. */
  rows: Record<string, any>;
}

type Truth = boolean | null;

const strict =
  (operation: (...values: any[]) => any) =>
  (...values: any[]) =>
    values.includes(null) ? null : operation(...values);
const not = strict((value) => !value);
const or = (...values: Truth[]): Truth => (values.includes(true) ? true : values.includes(null) ? null : false);
const and = (...values: Truth[]): Truth => not(or(...values.map((value) => not(value))));
const equals = strict((a, b) => a === b);
const isIn = (value: any, list: any[] | null) => list && or(...list.map((item) => equals(value, item)));
const known = (values: any[]) => values.filter((value) => value !== null);
const aggregate = (combine: (a: number, b: number) => number) => (values: any[]) =>
  known(values).length > 0 ? known(values).reduce((a, b) => combine(a, b)) : null;

/** SQL's meaning of each template, where null is "unknown". A subquery is the list of its values. */
const MEANINGS: Record<string, (...values: any[]) => any> = {
  '$1 and $2': and,
  '$1 or $2': or,
  'not $1': not,
  '$1 is not true': (value) => value !== true,
  '$1 is not false': (value) => value !== false,
  '$1 is null': (value) => value === null,
  '$1 is not null': (value) => value !== null,
  '$1 = $2': equals,
  '$1 <> $2': strict((a, b) => a !== b),
  '$1 < $2': strict((a, b) => a < b),
  '$1 >= $2': strict((a, b) => a >= b),
  '$1 is distinct from $2': (a, b) => a !== b,
  '$1 is not distinct from $2': (a, b) => a === b,
  '$1 between $2 and $3': (value, low, high) =>
    and(MEANINGS['$1 >= $2']!(value, low), MEANINGS['$1 >= $2']!(high, value)),
  '$1 in ($2, $3)': (value, ...list) => isIn(value, list),
  '$1 not in ($2, $3)': (value, ...list) => not(isIn(value, list)),
  '$1 in ($2)': isIn,
  '$1 not in ($2)': (value, list) => not(isIn(value, list)),
  '$1 = any($2)': isIn,
  '$1 <> all($2)': (value, list) => not(isIn(value, list)),
  'exists ($1)': (list) => list.length > 0,
  'not exists ($1)': (list) => list.length === 0,
  "$1 like '%sh%'": strict((text) => text.includes('sh')),
  'coalesce($1, $2)': (a, b) => a ?? b,
  'nullif($1, $2)': (a, b) => (a === b ? null : a),
  'case when $1 then $2 else $3 end': (test, a, b) => (test ? a : b),
  '$1 + $2': strict((a, b) => a + b),
  '$1 % 2': strict((value) => value % 2),
  '$1 || $2': strict((a, b) => a + b),
  'left($1, 3)': strict((text) => text.slice(0, 3)),
  'length($1)': strict((text) => text.length),
  'cardinality($1)': (values) => values.length,
  'count($1)': (values) => known(values).length,
  'coalesce(sum($1), 0)': (values) => known(values).reduce((a, b) => a + b, 0),
  'min($1)': aggregate(Math.min),
  'max($1)': aggregate(Math.max),
};

export function related(view: View, kind: string, row: any, name: string) {
  const { target, reverseOf, links } = SCHEMA[kind]!.relations[name]!;
  return view.rows(target).filter((other) => {
    if (links) return kind === 'items' ? row.tags.includes(other.id) : other.tags.includes(row.id);
    return reverseOf ? other[reverseOf] === row.id : row[name] === other.id;
  });
}

/** One value for each row that the path leads to. */
function valuesAt(view: View, kind: string, row: any, [name, ...rest]: string[]): any[] {
  if (rest.length === 0) return [view.value(kind, row, name!)];
  const { target } = SCHEMA[kind]!.relations[name!]!;
  return related(view, kind, row, name!).flatMap((other) => valuesAt(view, target, other, rest));
}

/** A caller's values are text, and are null where they are needed as a number or a key and are none. */
function converted(value: any, type: string): any {
  if (value === null || type === 'text') return value;
  if (type.endsWith('[]')) return value.map((item: string) => converted(item, type.slice(0, -2)));
  if (!/^\d+$/.test(value)) return null;
  return type === 'integer' ? Number(value) : value;
}

export function evaluate(expression: Expression, scope: Scope): any {
  switch (expression.op) {
    case 'literal':
      return expression.value;
    case 'caller':
      return converted(scope.caller[expression.name] ?? null, expression.type);
    case 'attribute':
      return evaluate(expression.query, scope);
    case 'field': {
      const { kind, path } = expression;
      const row = scope.rows[expression.row];
      if (!row) return null;
      const view = expression.row === 'new' ? scope.viewAfter! : scope.view;
      const values = valuesAt(view, kind, row, path);
      return crossesToMany(SCHEMA, kind, path) ? values : (values[0] ?? null);
    }
    case 'select':
      return scope.view
        .rows(expression.kind)
        .map((row) => ({ ...scope, rows: { ...scope.rows, [expression.alias]: row } }))
        .filter((inner) => evaluate(expression.where, inner) === true)
        .map((inner) => evaluate(expression.column, inner));
    case 'apply':
      return MEANINGS[expression.template]!(...expression.args.map((arg) => evaluate(arg, scope)));
    case 'table':
      throw new Error('Only PostgreSQL can run a query that is given as text.');
  }
}
