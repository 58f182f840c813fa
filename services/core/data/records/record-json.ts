import { LIMITS } from '../../../../shared/limits.js';
import type { Field, Relation, Row } from '../../model/app.js';
import { keyText, type ValueType } from '../../model/fields/value-type.js';
import {
  alias,
  call,
  cast,
  exists,
  fieldOf,
  fieldsOf,
  ifElse,
  infix,
  literal,
  name as identifier,
  rowOf,
  select,
  sql,
  systemCall,
  ZERO,
} from '../../model/tree/build.js';
import { textOf } from '../../model/tree/comparable.js';
import type { Node } from '../../model/tree/nodes.js';
import type { Subject } from '../../model/tree/operators.js';
import { arrayJson, inQuotes, objectJson, toJson, valueJson, type Entry } from '../../sql/json.js';
import { across } from '../../model/tree/relations.js';
import { visible } from '../policy/rows.js';
import type { TableAccess } from '../policy/table-access.js';
import { fieldColumn, isToMany, valueAt, type Column, type Hop, type Path } from './paths.js';
import { idText } from './record-id.js';
import { wholeRecord, type Selection } from './selection.js';

/** How many characters one value may keep, and how many a record's long values may keep between them. */
export interface CutLimits {
  readonly value: number;
  readonly record: number;
}

export const LIST_CUTS: CutLimits = { value: 4000, record: 16_000 };
const SHORTEST_CUT = 200;
const MAX_LISTED_IDS = 500;

/** How many characters each of a record's long values may keep. */
export function cutLength({ value, record }: CutLimits, longValues: number): number {
  return Math.floor(Math.max(SHORTEST_CUT, Math.min(value, record / longValues)));
}

/** A value longer than `length` is cut to about that. */
export function valueEntry(type: ValueType, node: Node, length?: number): Entry {
  const wire = type.wire(node);
  const whole = valueJson(type, wire);
  if (length === undefined || !type.unbounded) return { json: whole };
  const [text, most] = [textOf(node, type), literal(length)];
  // `octet_length` reads only the value's header, which spares most rows the count of characters.
  const cut = sql`octet_length(${text}) > ${most} and octet_length(${systemCall('text_start', text, most)}) < octet_length(${text})`;
  const short = type.element
    ? valueJson(type, sql`(${wire})[1:(cardinality(${node})::bigint * ${most} / octet_length(${text}))::int]`)
    : systemCall('cut_json', text, most);
  return { cut, json: ifElse(cut, short, whole) };
}

function idJson(type: ValueType | undefined, id: Node): Node {
  return type?.plain ? inQuotes(id) : toJson(id);
}

/** The related row or, across a to-many relation, an array of up to `limit` of them in key order. */
function relatedEntry(owner: Row, hop: Hop, limit: number | undefined, jsonOf: (row: Row) => Node): Entry {
  const row = rowOf(hop.target.table);
  const rows = across(owner, hop.relation, row);
  const columns = { json: jsonOf(row) };
  if (!isToMany(hop)) return { json: select({ ...rows, columns }) };
  const orderBy = fieldsOf(row, row.table.key).map((node) => ({ node }));
  const json = arrayJson(select({ ...rows, columns, orderBy, limit }));
  return limit === undefined ? { json } : { json, cut: exists({ ...rows, offset: literal(limit) }) };
}

function relatedIdsEntry(owner: Row, path: Path, limits: CutLimits | undefined): Entry {
  const { hops, column } = valueAt(path);
  const idOf = (row: Row): Node => idJson(column.type, keyText(column.type, column.of(row)));
  return relatedEntry(owner, hops.at(-1)!, limits && MAX_LISTED_IDS, idOf);
}

function expansionEntry(owner: Row, hop: Hop, selection: Selection, limits: CutLimits | undefined): Entry {
  const { value, record } = limits ?? LIST_CUTS;
  const inner = isToMany(hop) ? { value: value / 2, record: record / 4 } : limits;
  return relatedEntry(owner, hop, LIMITS.expandedRows, (row) => recordJson(row, selection, inner));
}

function everyPath({ access }: Selection): Path[] {
  const path = (name: string, column?: Column, relation?: Relation): Path => {
    return { text: name, hops: [], owner: access, name, column, relation };
  };
  const links = [...access.relations.values()].filter(({ kind }) => kind === 'many-to-many');
  return [
    ...[...access.readable.values()].map((field) => path(field.name, fieldColumn(field))),
    ...links.map((relation) => path(relation.name, undefined, relation)),
  ];
}

function idEntries(row: Row): Map<string, Entry> {
  const [first, second] = row.table.key;
  return new Map(first ? [['id', { json: idJson(second ? undefined : first.type, idText(row)) }]] : []);
}

/** The row as the caller sees it, as JSON text. With `limits`, long values are cut and named in `_truncated`. */
export function recordJson(row: Row, selection: Selection, limits?: CutLimits): Node {
  const entries = idEntries(row);
  const paths = selection.picked ? [...selection.picked.values()] : everyPath(selection);
  const most = limits && cutLength(limits, paths.filter(({ column }) => column?.type.unbounded).length);
  const expansion = (name: string): Entry | undefined => {
    const expanded = selection.expanded.get(name);
    return expanded && expansionEntry(row, expanded.hop, expanded.selection, limits);
  };
  // A value's JSON names it several times, and PostgreSQL would compute it anew for each.
  const [derived, derivedValues] = [alias(), {} as Record<string, Node>];
  const valueOf = (name: string, { isDerived, of }: Column): Node => {
    if (!isDerived) return of(row);
    derivedValues[name] = of(row);
    return sql`${derived}.${identifier(name)}`;
  };
  for (const path of paths) {
    const { name, column } = path;
    if (entries.has(name)) continue;
    const entry = expansion(name) ?? (column && valueEntry(column.type, valueOf(name, column), most));
    entries.set(name, entry ?? relatedIdsEntry(row, path, limits));
  }
  for (const name of selection.expanded.keys()) if (!entries.has(name)) entries.set(name, expansion(name)!);
  const json = objectJson(entries);
  if (Object.keys(derivedValues).length === 0) return json;
  return select({ columns: { json }, from: sql`${select({ columns: derivedValues, offset: ZERO })} ${derived}` });
}

/** A row that a write has put beyond the caller's sight gives only its id. */
export function writtenJson(access: TableAccess, row: Row): Node {
  return ifElse(visible(access.access, row), recordJson(row, wholeRecord(access)), objectJson(idEntries(row)));
}

/** The key under which an image names the fields whose `null` is JSON's and not SQL's. It is absent when none is. */
export const JSON_NULLS = '_jsonNulls';

/** The fields of a row, whoever is asking, for the change log. */
export function imageOf(row: Row, fields: Iterable<Field> = row.table.fields.values()): Node {
  const entries = idEntries(row);
  const jsonNulls: Node[] = [];
  for (const field of fields) {
    const node = fieldOf(row, field);
    if (!entries.has(field.name)) entries.set(field.name, valueEntry(field.type, node));
    if (field.type.kind === 'json') jsonNulls.push(ifElse(sql`${node}::jsonb = 'null'`, literal(field.name)));
  }
  // This is the order of `jsonb`, which then need not sort them for each row.
  const sorted = [...entries].sort(([first], [second]) => first.length - second.length || (first < second ? -1 : 1));
  const image = cast(objectJson(new Map(sorted)), 'jsonb');
  if (jsonNulls.length === 0) return image;
  const names = sql`nullif(array_remove(array[${jsonNulls}], null), '{}')`;
  return infix('||', image, call('jsonb_strip_nulls', call('jsonb_build_object', literal(JSON_NULLS), names)));
}

export function groupJson(outputs: readonly Subject[]): Node {
  return objectJson(new Map(outputs.map(({ name, type, node }) => [name, valueEntry(type, node, LIST_CUTS.value)])));
}
