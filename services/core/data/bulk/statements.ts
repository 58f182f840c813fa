import { LIMITS } from '../../../../shared/limits.js';
import { ExpressionError } from '../../model/expressions/errors.js';
import { columnLabel } from '../../model/expressions/scope.js';
import { keyText } from '../../model/fields/value-type.js';
import { compileRows, type CallerQuery, type QueryOptions } from '../../model/queries/compile.js';
import { alias, literal, name, sql } from '../../model/tree/build.js';
import type { Node } from '../../model/tree/nodes.js';
import { refuse } from '../../sql/statement.js';
import { applyPolicy } from '../policy/apply.js';
import { sqlError } from '../queries/errors.js';
import { expressionError } from './expressions.js';
import type { BulkRequest } from './request.js';
import { inForm, jsonOf, type Assignment } from './values.js';

/** The reason with which a statement refuses values that are too large together. */
export const TOO_MUCH = 'too-much';

export interface Matched {
  /** For each record, its key and then the JSON text of each of its new values. */
  readonly rows: (string | null)[][];
}

export interface Matching {
  /** Through the policy. Gives `Matched`, in key order, with at most one record more than may be changed. */
  readonly tree: Node;
  readonly tables: CallerQuery['tables'];
}

function compile(request: BulkRequest, set: readonly Assignment[], options: QueryOptions): CallerQuery {
  const { access, where, visible } = request;
  const rows = { table: access.table, where: where.syntax, values: set.map(({ syntax }) => syntax) };
  try {
    return compileRows(rows, visible, options);
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    // An error has a place in its text, and only a compilation of fewer texts tells in which.
    if (set.length > 0) compile(request, [], options);
    if (set.length < 2) throw expressionError(set[0] ?? where, error);
    for (const each of set) compile(request, [each], options);
    throw sqlError({ name: 'set', text: '' }, error.message);
  }
}

/** The records that `where` matches, with the values of `set`. */
export function matching(request: BulkRequest, set: readonly Assignment[], options: QueryOptions = {}): Matching {
  const { access, maxRows } = request;
  const { key } = access.table;
  const { node, tables } = compile(request, set, options);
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
  const spelt = sql`select array[${texts}]::text[] as texts from (${matched} offset 0) ${row} (${labels}) offset 0`;
  const soFar = sql`sum(pg_column_size(texts)) over (rows unbounded preceding)`;
  const tooMuch = refuse(sql`case when bytes > ${literal(LIMITS.bulkValueBytes)} then ${literal(TOO_MUCH)} end`);
  const measured = sql`select texts from (select texts, ${soFar} as bytes from (${spelt}) spelt) measured where ${tooMuch} is null`;
  const tree = sql`select coalesce(json_agg(texts), '[]') as rows from (${set.length > 0 ? measured : spelt}) found`;
  return { tree, tables };
}
