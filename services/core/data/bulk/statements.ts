import { LIMITS } from '../../../../shared/limits.js';
import { ExpressionError } from '../../model/expressions/errors.js';
import { columnLabel } from '../../model/expressions/scope.js';
import { keyText } from '../../model/fields/value-type.js';
import { compileRows, type CallerQuery, type QueryOptions } from '../../model/queries/compile.js';
import { alias, infix, literal, name, sql } from '../../model/tree/build.js';
import type { Alias, Node } from '../../model/tree/nodes.js';
import { refuse } from '../../sql/statement.js';
import { applyPolicy } from '../policy/apply.js';
import { checkOperatorsInReach } from '../queries/database-facts.js';
import { sqlError } from '../queries/errors.js';
import { expressionError } from './expressions.js';
import type { BulkRequest } from './request.js';
import { inForm, jsonOf, type Assignment } from './values.js';

/** The reason with which a statement refuses values that are too large together. */
export const TOO_MUCH = 'too-much';

export interface Matched {
  /** Those of the key, and then one for each entry of `set`, with the JSON text of each record's value. */
  readonly columns: readonly (readonly (string | null)[])[];
}

export interface Matching {
  /** Through the policy. Gives `Matched`, in key order, with at most one record more than may be changed. */
  readonly tree: Node;
  readonly tables: CallerQuery['tables'];
}

function compile(request: BulkRequest, set: readonly Assignment[], options: QueryOptions): CallerQuery {
  const { access, where, visible, facts } = request;
  const rows = { table: access.table, where: where.syntax, values: set.map(({ syntax }) => syntax) };
  try {
    return compileRows(rows, visible, { ...options, isView: facts.isView });
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    // An error has a place in its text, and only a compilation of fewer texts tells in which.
    if (set.length > 0) compile(request, [], options);
    if (set.length < 2) throw expressionError(set[0] ?? where, error);
    for (const each of set) compile(request, [each], options);
    throw sqlError({ name: 'set', text: '' }, error.message);
  }
}

/** The same rows, up to the one whose values pass the limit. That one fails the statement. */
function withinLimit(rows: Node, row: Alias, values: readonly Node[]): Node {
  const sizes = values.map((value) => sql`coalesce(octet_length(${value}), 0)`);
  const bytes = sizes.reduce((sum, size) => infix('+', sum, size));
  const tooMuch = refuse(sql`case when bytes > ${literal(LIMITS.bulkValueBytes)} then ${literal(TOO_MUCH)} end`);
  return sql`(select *, sum(${bytes}) over (rows unbounded preceding) as bytes from ${rows}) ${row} where ${tooMuch} is null`;
}

/** The records that `where` matches, with the values of `set`. */
export function matching(request: BulkRequest, set: readonly Assignment[], options: QueryOptions = {}): Matching {
  const { access, maxRows } = request;
  const { key } = access.table;
  const { node, tables } = compile(request, set, options);
  checkOperatorsInReach(node, request.facts);
  const row = alias();
  const labels = [...key, ...set].map((_, index) => name(columnLabel(index)));
  const columns = labels.map((label) => sql`${row}.${label}`);
  const [keys, values] = [columns.slice(0, key.length), columns.slice(key.length)];
  const typed = [...keys, ...set.map((each, index) => inForm(each, values[index]!))];
  const texts = [
    ...key.map(({ type }, index) => keyText(type, keys[index]!)),
    ...set.map((each, index) => jsonOf(each, values[index]!)),
  ];
  const rows = applyPolicy(access.access, node);
  const matched = sql`select ${typed} from (select * from ${rows} given limit ${literal(maxRows + 1)}) ${row} order by ${keys}`;
  const spelt = sql`(select ${texts} from (${matched} offset 0) ${row} (${labels}) offset 0) ${row} (${labels})`;
  // A list for each column takes far less time than one for each record, to make and to read.
  const lists = columns.map((column) => sql`coalesce(json_agg(${column}), '[]')`);
  const tree = sql`select to_json(array[${lists}]) as columns from ${set.length > 0 ? withinLimit(spelt, row, values) : spelt}`;
  return { tree, tables };
}
