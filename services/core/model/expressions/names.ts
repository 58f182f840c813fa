import { didYouMean } from '../../../../shared/suggest.js';
import { name as label, sql } from '../tree/build.js';
import { callerTerm } from './caller.js';
import { ExpressionError } from './errors.js';
import { namesIn, pathTerm, unknownField } from './paths.js';
import {
  columnLabel,
  membersOf,
  type FromColumn,
  type Level,
  type Range,
  type Scope,
  type Vocabulary,
} from './scope.js';
import { bracketed, type Term } from './term.js';

export const CALLER = 'caller';
const RECORDS = ['old', 'new'];

export const isNameIn =
  (vocabulary: Vocabulary) =>
  (word: string): boolean =>
    [...vocabulary.tables.values()].some(
      (table) => table.name === word || namesIn(membersOf(table, { vocabulary })).includes(word),
    );

/** What `*` stands for. */
export function columnsOf(range: Range, scope: Scope): string[] {
  return range.table ? [...membersOf(range.table, scope).fields.keys()] : range.columns.map(({ name }) => name);
}

/** Its columns, and whatever else can be named in it. */
function namesOf(range: Range, scope: Scope): string[] {
  if (range.table) return namesIn(membersOf(range.table, scope));
  return [...columnsOf(range, scope), ...(range.isValue ? [range.name] : [])];
}

/** By its position, a column of a subquery. */
export function columnAt(range: Range & { readonly table?: undefined }, index: number, { dialect }: Scope): Term {
  const { type, source, isCallerEmail, origins } = range.columns[index]!;
  const node = sql`${range.row}.${label(columnLabel(index))}`;
  dialect.onReference?.(node, origins, range);
  return { node, type, source, isCallerEmail };
}

/** `names` is a field of the range, or a path from it. */
export function termIn(range: Range, names: readonly string[], scope: Scope): Term {
  if (range.table) return pathTerm(range.row, range.table, names, scope);
  const [name = '', next] = names;
  const known = columnsOf(range, scope);
  const index = known.indexOf(name);
  if (index < 0 && range.isValue && name === range.name) return columnAt(range, 0, scope);
  if (index < 0) throw new ExpressionError(`"${name}" is not a column of ${range.name}.${didYouMean(name, known)}`);
  if (index !== known.lastIndexOf(name)) throw new ExpressionError(`${range.name} has two columns called "${name}"`);
  if (next !== undefined) throw new ExpressionError(`${range.name}.${name} is not a relation`);
  return columnAt(range, index, scope);
}

export const fromColumnsOf = (range: Range, scope: Scope): FromColumn[] =>
  columnsOf(range, scope).map((name, index) => ({ name, range, index }));

export function columnTerm(column: FromColumn, scope: Scope): Term {
  // Each use is a node of its own, as a field's is.
  if ('merged' in column) return { ...column.merged, node: bracketed(column.merged.node) };
  const { name, range, index } = column;
  return range.table ? termIn(range, [name], scope) : columnAt(range, index, scope);
}

/** The range that `name` or `schema.name` stands for. */
export function rangeNamed(names: readonly string[], { levels }: Scope): Range | undefined {
  const [name, schema, more] = names.toReversed();
  const isInSchema = ({ table }: Range): boolean => schema === undefined || (!more && table?.schema === schema);
  return levels.flatMap(({ ranges }) => ranges).find((range) => range.name === name && isInSchema(range));
}

/** What the name is among the ranges of one query. `namesOfRange` says which of their names count. */
export function findIn(
  { ranges, columns }: Level,
  names: readonly string[],
  scope: Scope,
  namesOfRange = namesOf,
): Term | undefined {
  const [name = '', next] = names;
  const [only, another] = next === undefined ? columns.filter((column) => column.name === name) : [];
  if (only && !another && 'merged' in only) return columnTerm(only, scope);
  const [first, second] = ranges.filter((range) => namesOfRange(range, scope).includes(name));
  if (second)
    throw new ExpressionError(`"${name}" is ambiguous. Write ${first!.name}.${name} or ${second.name}.${name}`);
  return first && termIn(first, names, scope);
}

function unknownName([name = '', next]: readonly string[], scope: Scope): ExpressionError {
  const { levels, records, dialect } = scope;
  const ranges = levels.flatMap((level) => level.ranges);
  const fields = ranges.flatMap((range) => namesOf(range, scope));
  if (next === undefined) {
    const [only, second] = ranges;
    if (dialect.isAuthored && name === CALLER) return new ExpressionError('caller needs an attribute, as in caller.id');
    if (ranges.some((range) => range.name === name)) return wholeRow(name);
    if (scope.labels?.includes(name))
      return new ExpressionError(
        `"${name}" is not a field here, but a column of the result. Repeat its expression, or use a subquery`,
      );
    if (only?.table && !second) return unknownField(membersOf(only.table, scope), name);
    return new ExpressionError(`"${name}" is not a field here.${didYouMean(name, fields)}`);
  }
  if (dialect.isAuthored && RECORDS.includes(name)) return new ExpressionError(`${name} exists only in a guard`);
  if (dialect.isAuthored && name === 'currentuser')
    return new ExpressionError(`write caller.${next} for whoever is calling`);
  const known = [
    ...(dialect.isAuthored ? [CALLER] : []),
    ...[...ranges, ...records].map((range) => range.name),
    ...fields,
  ];
  return new ExpressionError(`"${name}" is not a table or a relation here.${didYouMean(name, known)}`);
}

const wholeRow = (name: string): ExpressionError =>
  new ExpressionError(`a whole row of ${name} cannot be used as a value here. Name one of its fields`);

/** A dotted name. As in SQL, the innermost query that has it wins, and a table comes before a relation. */
export function findName(names: readonly string[], scope: Scope): Term | undefined {
  const [first = '', ...rest] = names;
  const { levels, records, dialect } = scope;
  if (names.includes('*')) throw wholeRow(first);
  if (rest.length > 0) {
    if (dialect.isAuthored && first === CALLER) {
      if (rest.length > 1) throw new ExpressionError(`caller.${rest[0]} has no fields`);
      return callerTerm(rest[0]!, scope);
    }
    const ranges = [...levels.flatMap((level) => level.ranges), ...records];
    const range = ranges.find(({ name }) => name === first);
    if (range) return termIn(range, rest, scope);
    const inSchema = rangeNamed(names.slice(0, 2), scope);
    if (inSchema && rest.length > 1) return termIn(inSchema, rest.slice(1), scope);
  }
  // What plain SQL can mean by a caller's name comes first.
  for (const namesOfRange of dialect.isAuthored ? [namesOf] : [columnsOf, namesOf]) {
    for (const level of levels) {
      const term = findIn(level, names, scope, namesOfRange);
      if (term) return term;
    }
  }
  return undefined;
}

export function nameTerm(names: readonly string[], scope: Scope): Term {
  const term = findName(names, scope);
  if (!term) throw unknownName(names, scope);
  return term;
}
