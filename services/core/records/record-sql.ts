import { LIMITS } from '../../../shared/limits.js';
import type { Table } from '../app/model.js';
import { quoteName, quoteText } from '../database/sql-text.js';
import { keyText } from '../fields/value-type.js';
import { columnSql } from './columns.js';
import type { Subject } from './comparison.js';
import { fieldColumn, isToMany, valueAt, type Column, type Hop, type Path } from './paths.js';
import { idSql } from './record-id.js';
import type { Scope } from './scope.js';
import type { Selection } from './selection.js';

/** One key of a record. `cut` is true for the rows in which the value was shortened. */
interface Entry {
  readonly sql: string;
  readonly cut?: string;
}

/** How many characters one value may keep, and how many a record's long values may keep between them. */
export interface Room {
  readonly value: number;
  readonly record: number;
}

export const LIST_ROOM: Room = { value: 4000, record: 16_000 };
const MIN_VALUE_ROOM = 200;
const MAX_LISTED_IDS = 500;

function columnEntry({ type, sql }: Column, alias: string, room: number | undefined): Entry {
  const wire = type.wire(sql(alias));
  if (room === undefined || !type.unbounded) return { sql: wire };
  const text = `${sql(alias)}::text`;
  // `octet_length` reads only the value's header, which spares most rows the count of characters.
  const cut = `(octet_length(${text}) > ${room} and length(left(${text}, ${room + 1})) > ${room})`;
  const start = `left(${text}, ${room}) || '…'`;
  if (type.kind === 'json') return { cut, sql: `case when ${cut} then to_json(${start}) else to_json(${wire}) end` };
  const short = type.element
    ? `(${wire})[1:(cardinality(${sql(alias)})::bigint * ${room} / octet_length(${text}))::int]`
    : start;
  return { cut, sql: `case when ${cut} then ${short} else ${wire} end` };
}

/** Related rows in key order, as a JSON array. */
function listEntry(owner: Scope, hop: Hop, max: number | undefined, itemSql: (scope: Scope) => string): Entry {
  const { scope, where } = owner.across(hop);
  const rows = `from ${scope.from} where ${where}`;
  const key = hop.target.table.key.map((field) => columnSql(scope.alias, field));
  const order = key.length > 0 ? `order by ${key.join(', ')}` : '';
  const items = `to_json(array(select ${itemSql(scope)} ${rows} ${order} limit ${max ?? 'all'}))`;
  return max === undefined ? { sql: items } : { sql: items, cut: `exists (select ${rows} offset ${max})` };
}

function relatedIdsEntry(owner: Scope, path: Path, room: Room | undefined): Entry {
  const { hops, column } = valueAt(path);
  const hop = hops.at(-1) as Hop;
  const id = ({ alias }: Scope): string => keyText(column.type, column.sql(alias));
  return isToMany(hop) ? listEntry(owner, hop, room && MAX_LISTED_IDS, id) : oneEntry(owner, hop, id);
}

function oneEntry(owner: Scope, hop: Hop, itemSql: (scope: Scope) => string): Entry {
  const { scope, where } = owner.across(hop);
  return { sql: `(select ${itemSql(scope)} from ${scope.from} where ${where})` };
}

function expansionEntry(owner: Scope, hop: Hop, selection: Selection, room: Room | undefined): Entry {
  if (!isToMany(hop)) return oneEntry(owner, hop, (scope) => recordSql(scope, selection, room));
  const { value, record } = room ?? LIST_ROOM;
  const inner = { value: value / 2, record: record / 4 };
  return listEntry(owner, hop, LIMITS.expandedRows, (scope) => recordSql(scope, selection, inner));
}

function everyPath({ access }: Selection): Path[] {
  const path = (name: string, rest: Pick<Path, 'column' | 'relation'>): Path => ({
    text: name,
    hops: [],
    owner: access,
    name,
    ...rest,
  });
  const links = [...access.relations.values()].filter(({ kind }) => kind === 'many-to-many');
  return [
    ...[...access.readable.values()].map((field) =>
      path(field.name, { column: fieldColumn(field), relation: undefined }),
    ),
    ...links.map((relation) => path(relation.name, { column: undefined, relation })),
  ];
}

type NamedEntry = readonly [string, Entry];

function anyCutSql(cuts: readonly NamedEntry[]): string {
  return cuts.map(([, { cut }]) => cut).join(' or ');
}

function markerSql(cuts: readonly NamedEntry[]): string {
  const names = cuts.map(([name, { cut }]) => `case when ${cut} then ${quoteText(name)} end`);
  return `',"_truncated":' || to_json(array_remove(array[${names.join(', ')}], null))::text`;
}

/** `to_json` of a subselect, because `json_build_object` stops at 50 fields. */
function objectSql(entries: ReadonlyMap<string, Entry>, toJson: 'to_json' | 'to_jsonb'): string {
  const columns = [...entries].map(([name, { sql }]) => `${sql} as ${quoteName(name)}`);
  const cuts = [...entries].filter(([, { cut }]) => cut !== undefined);
  // `record.*` cannot be mistaken for a field called "record".
  const whole = `${toJson}(record.*)`;
  const source = `from (select ${columns.join(', ')}) record`;
  if (cuts.length === 0) return `(select ${whole} ${source})`;
  return `(select case when ${anyCutSql(cuts)} then (left(${whole}::text, -1) || ${markerSql(cuts)} || '}')::json else ${whole} end ${source})`;
}

function idEntries(table: Table, alias: string): Map<string, Entry> {
  return new Map(table.key.length > 0 ? [['id', { sql: idSql(table, alias) }]] : []);
}

/** The scope's row as the caller sees it, of type `json`. With `room`, long values are cut and named in `_truncated`. */
export function recordSql(scope: Scope, selection: Selection, room?: Room): string {
  const entries = idEntries(scope.access.table, scope.alias);
  const paths = selection.picked ? [...selection.picked.values()] : everyPath(selection);
  const long = paths.filter(({ column }) => column?.type.unbounded).length;
  const valueRoom = room && Math.floor(Math.max(MIN_VALUE_ROOM, Math.min(room.value, room.record / long)));
  const expansion = (name: string): Entry | undefined => {
    const expanded = selection.expanded.get(name);
    return expanded && expansionEntry(scope, expanded.hop, expanded.selection, room);
  };
  for (const path of paths) {
    const { name, column } = path;
    if (entries.has(name)) continue;
    entries.set(
      name,
      expansion(name) ?? (column ? columnEntry(column, scope.alias, valueRoom) : relatedIdsEntry(scope, path, room)),
    );
  }
  for (const name of selection.expanded.keys()) if (!entries.has(name)) entries.set(name, expansion(name) as Entry);
  return objectSql(entries, 'to_json');
}

/** Every field of a row, whoever is asking, for the change log. */
export function imageSql(table: Table, alias: string): string {
  const entries = idEntries(table, alias);
  for (const field of table.fields.values()) {
    if (!entries.has(field.name)) entries.set(field.name, columnEntry(fieldColumn(field), alias, undefined));
  }
  return objectSql(entries, 'to_jsonb');
}

/** A group as JSON text. Its keys can be longer than a column's name may be, so they are joined as text. */
export function groupSql(outputs: readonly Subject[]): string {
  const entries = outputs.map(({ name, type, sql }): NamedEntry => [
    name,
    columnEntry({ type, required: false, sql: () => sql }, '', LIST_ROOM.value),
  ]);
  const pairs = entries.map(
    ([name, { sql }]) => `${quoteText(`${JSON.stringify(name)}:`)} || coalesce(to_json(${sql})::text, 'null')`,
  );
  const cuts = entries.filter(([, { cut }]) => cut !== undefined);
  const marker = cuts.length > 0 ? ` || case when ${anyCutSql(cuts)} then ${markerSql(cuts)} else '' end` : '';
  return `'{' || ${pairs.join(" || ',' || ")}${marker} || '}'`;
}
