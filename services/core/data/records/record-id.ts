import { parseJsonText, quoted } from '../../../../shared/arguments.js';
import { invalidInput, PosternError } from '../../../../shared/errors.js';
import type { Row, Table } from '../../model/app.js';
import { keyText, parseValue } from '../../model/fields/value-type.js';
import {
  allEqual,
  cast,
  equalsAny,
  exists,
  fieldOf,
  fieldsOf,
  input,
  name,
  sql,
  value,
  valueList,
} from '../../model/tree/build.js';
import type { Node } from '../../model/tree/nodes.js';
import { toJson } from '../../sql/json.js';
import type { Call } from '../policy/rows.js';

/** A row's key values, each in the one spelling that PostgreSQL accepts for it. */
export type Key = readonly string[];

export interface KeyedCall extends Call {
  readonly key: Key;
}

/** The `id` that callers see: the key as text, or a JSON array of strings when the key is composite. */
export function idText(row: Row): Node {
  const parts = row.table.key.map((field) => keyText(field.type, fieldOf(row, field)));
  return parts.length === 1 ? parts[0]! : toJson(sql`array[${parts}]`);
}

export function idOf(key: Key): string {
  return key.length === 1 ? (key[0] as string) : JSON.stringify(key);
}

/** The key of a row, from the id that PostgreSQL gave for it. Unlike a caller's id, that needs no parsing. */
export function keyOf(table: Table, id: string): Key {
  return table.key.length === 1 ? [id] : (JSON.parse(id) as Key);
}

export function parseKey({ key }: Table, id: unknown): Key {
  const parts = key.length === 1 ? [id] : parseJsonText(id, 'id');
  if (id === '' || !Array.isArray(parts) || parts.length !== key.length) {
    throw invalidInput('"id" must be the id of a record, exactly as list or create gave it.', 'id');
  }
  return key.map(({ type }, index) => parseValue('id', type.parseOperand, parts[index]));
}

/** None for an id from before the table's key changed its type. */
export function keysOf(table: Table, id: unknown): Key[] {
  try {
    return [parseKey(table, id)];
  } catch (error) {
    if (error instanceof PosternError) return [];
    throw error;
  }
}

/** For the record that a call addresses. Digits beyond the key's range are an id like any other that is not in use. */
export function parseAddress(table: Table, id: unknown): Key {
  try {
    return parseKey(table, id);
  } catch (error) {
    const isWhole =
      table.key.length === 1 && /^\d+$/.test(String(id)) && (typeof id === 'string' || Number.isSafeInteger(id));
    throw isWhole ? notFound(table, [String(id)]) : error;
  }
}

/** True for the row with this key or, without one, for the row that each call addresses. */
export function hasKey(row: Row, key?: Key): Node {
  const parts = row.table.key.map(({ type: { castType } }, index) =>
    key ? value(key[index]!, castType) : input<KeyedCall>(castType, (call) => call.key[index]!),
  );
  return allEqual(fieldsOf(row, row.table.key), parts);
}

/** Past this, a join is too great a risk: if PostgreSQL expects few rows, it compares each with every key. */
const FEW_KEYS = 100;

/** True for the rows with these keys. */
export function hasAnyKey(row: Row, keys: readonly Key[]): Node {
  const column = (index: number): string[] => keys.map((key) => key[index]!);
  const { key } = row.table;
  const areMany = keys.length > FEW_KEYS;
  const [only] = key.length === 1 ? key : [];
  if (areMany && only && !only.type.element)
    return equalsAny(fieldOf(row, only), valueList(column(0), only.type.castType, true));
  const lists = key.map((_, index) => valueList(column(index), 'text', areMany));
  const names = key.map((_, index) => name(`k${index}`));
  const parts = key.map(({ type }, index) => cast(sql`wanted.${names[index]!}`, type.castType));
  return exists({ from: sql`unnest(${lists}) wanted (${names})`, where: allEqual(fieldsOf(row, key), parts) });
}

export function notFound(table: Table, key: Key): PosternError {
  return new PosternError(
    'not_found',
    `No ${table.name} record has id ${quoted(idOf(key))}. Use list to find the right id.`,
  );
}
