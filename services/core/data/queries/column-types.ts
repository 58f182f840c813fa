import { LRUCache } from 'lru-cache';
import memoize from 'memoize';
import type { Database } from '../../database/database.js';
import { columnLabel } from '../../model/expressions/scope.js';
import { arrayType } from '../../model/fields/collections.js';
import { sqlValueType } from '../../model/fields/sql-types.js';
import type { ValueType } from '../../model/fields/value-type.js';
import type { CallerQuery } from '../../model/queries/compile.js';
import { alias, name, sql } from '../../model/tree/build.js';
import type { Node } from '../../model/tree/nodes.js';
import { printSingle } from '../../sql/statement.js';
import type { CallContext } from '../context.js';
import { COUNT } from '../records/measures.js';
import { sendReadOnly } from './send.js';

/** An adopted column's type may be changed under a running core. */
export const TYPES_KEPT_MS = 60_000;
/** A quoted name, which is kept, or a literal whose type is the same whatever it holds. */
const NAME_OR_LITERAL = /("[^"]*")|'(?:[^']|'')*'|(?<![\w.$])\d{1,9}(?![\w.])/g;

const typeNamesIn = memoize(
  (_database: Database) =>
    new LRUCache<string, string[]>({ maxSize: 4_000_000, sizeCalculation: (_, key) => key.length, ttl: TYPES_KEPT_MS }),
  { cache: new WeakMap() },
);

/** Equal for statements that differ only in their texts and small whole numbers, as look-ups do. */
function shapeOf(statement: string): string {
  return statement.replace(NAME_OR_LITERAL, (literal, quoted?: string) => quoted ?? (literal[0] === "'" ? "''" : '0'));
}

/** The join is never run. `coalesce` with a null turns a domain into its base type. */
function typeNamesTree(rows: Node, count: number): Node {
  const row = alias();
  const names = Array.from(
    { length: count },
    (_, index) => sql`pg_typeof(coalesce(${row}.${name(columnLabel(index))}, null))::text`,
  );
  return sql`select array[${names}] as names from (select) one left join ${rows} ${row} on false`;
}

/** A whole number that a query computes is a number, as a count is. `withExactNumbers` quotes one that is too large. */
function computedType(typeName: string): ValueType {
  if (typeName === 'bigint') return COUNT;
  return typeName === 'bigint[]' ? arrayType({ ...COUNT, wire: (item) => item }) : sqlValueType(typeName);
}

/** A field keeps its own type. PostgreSQL is asked for the others, once for each shape of query. */
export async function columnTypes(
  context: CallContext,
  { columns }: CallerQuery,
  rows: Node,
  timeZone: string,
): Promise<ValueType[]> {
  if (columns.every(({ type }) => type)) return columns.map(({ type }) => type!);
  const { database } = context.core;
  const shape = shapeOf(printSingle(rows, database).single);
  let names = typeNamesIn(database).get(shape);
  if (!names) {
    const [found] = await sendReadOnly<{ names: string[] }>(context, typeNamesTree(rows, columns.length), { timeZone });
    typeNamesIn(database).set(shape, (names = found!.names));
  }
  return columns.map(({ type }, index) => type ?? computedType(names[index]!));
}
