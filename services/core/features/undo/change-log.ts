import type { TransactionContext } from '../../data/context.js';
import type { TableAccess } from '../../data/policy/table-access.js';
import { hasAnyKey, idOf, idText, parseKey, type Key } from '../../data/records/record-id.js';
import { imageOf, JSON_NULLS } from '../../data/records/record-json.js';
import { runTree } from '../../data/records/run.js';
import { storedLinks } from '../../data/records/writes/links.js';
import type { Row } from '../../model/app.js';
import { live } from '../../model/tree/all-rows.js';
import {
  and,
  cast,
  fieldOf,
  literal,
  NULL,
  rowOf,
  select,
  sql,
  stored,
  SYSTEM,
  valueList,
} from '../../model/tree/build.js';
import type { Node } from '../../model/tree/nodes.js';
import { printSingle } from '../../sql/statement.js';
import { JSON_NULL, type ChangeWithImages, type Image, type LoggedChange } from './model.js';

/** A `jsonb` object as an `Image`. */
function imageTexts(object: Node): Node {
  const [nulls, jsonNull] = [literal(JSON_NULLS), literal(JSON_NULL)];
  return sql`(select jsonb_object_agg(key, case when image -> ${nulls} ? key then ${jsonNull} else value::text end)
    from (select ${object} as image offset 0) logged, jsonb_each(image) where key <> ${nulls})`;
}

export async function withImages(
  context: TransactionContext,
  changes: readonly LoggedChange[],
): Promise<ChangeWithImages[]> {
  const ids = changes.map(({ changeId }) => changeId);
  const texts = (image: Node): Node => imageTexts(sql`${SYSTEM}.image_now(${image}, table_name, created_at)`);
  const query = sql`select id::text, ${texts(sql`before`)} as before, ${texts(sql`after`)} as after
    from ${SYSTEM}.record_changes where id = any(${valueList(ids, 'bigint')})`;
  const { single, valuesFor } = printSingle(query, context.core.database);
  type Images = { id: string; before: Image | null; after: Image | null };
  const rows = await context.transaction.query<Images>(single, valuesFor(context));
  const byId = new Map(rows.map((row) => [row.id, row]));
  return changes.map((change) => {
    const images = byId.get(change.changeId);
    return { ...change, before: images?.before ?? {}, after: images?.after ?? {} };
  });
}

/** By id, the records as the change log would have them now. */
export async function imagesNow(
  context: TransactionContext,
  access: TableAccess,
  keys: readonly Key[],
): Promise<Map<string, Image>> {
  const row = rowOf(access.table);
  const columns = { id: idText(row), image: imageTexts(imageOf(row)) };
  const query = select({ columns, from: stored(row), where: and(hasAnyKey(row, keys), live(row)) });
  const found = await runTree<{ id: string; image: Image }>(context, access, query);
  return new Map(found.map(({ id, image }) => [id, image]));
}

export interface StoredRecord {
  readonly live: boolean;
  readonly image: Image;
}

interface LockedRecord extends StoredRecord {
  /** The fields of types that Postern does not know, in PostgreSQL's own spelling. */
  readonly texts: Image | null;
}

function textsOf(row: Row): Node {
  const pairs = [...row.table.fields.values()]
    .filter(({ type }) => (type.element ?? type).kind === 'other')
    .map((field) => {
      const text = cast(fieldOf(row, field), field.type.element ? 'text[]' : 'text');
      return sql`(${literal(field.name)}, to_jsonb(${text})::text)`;
    });
  return pairs.length > 0
    ? sql`(select jsonb_object_agg(field, json) from (values ${pairs}) texts (field, json))`
    : NULL;
}

/** Locks records, deleted or not, and reads them as the change log would. Gives them by id. */
export async function lockRecords(
  context: TransactionContext,
  access: TableAccess,
  keys: readonly Key[],
): Promise<Map<string, LockedRecord>> {
  const row = rowOf(access.table);
  const columns = { id: idText(row), live: live(row), image: imageTexts(imageOf(row)), texts: textsOf(row) };
  const query = select({ columns, from: stored(row), where: hasAnyKey(row, keys), lock: 'update' });
  const found = await runTree<LockedRecord & { id: string }>(context, access, query);
  return new Map(found.map((record) => [idOf(parseKey(access.table, record.id)), record]));
}

/** The record in the terms of the image `logged`: with the links that it holds, and its spelling of values. */
export async function comparableTo(
  context: TransactionContext,
  access: TableAccess,
  key: Key,
  record: LockedRecord,
  logged: Image,
): Promise<StoredRecord> {
  const image = { ...record.image };
  // Older images do not tell the two nulls apart, and their changes must not look overwritten.
  for (const name of Object.keys(image)) if (image[name] === JSON_NULL && logged[name] === 'null') image[name] = 'null';
  // They also hold geometry in hexadecimal.
  for (const [name, text] of Object.entries(record.texts ?? {})) if (text && text === logged[name]) image[name] = text;
  for (const relation of access.table.relations.values()) {
    if (relation.kind !== 'many-to-many' || !Object.hasOwn(logged, relation.name)) continue;
    const ids = await storedLinks(context, access, relation, key[0] as string);
    // Spaced as `jsonb` prints an array.
    image[relation.name] = `[${ids.map((id) => JSON.stringify(id)).join(', ')}]`;
  }
  return { live: record.live, image };
}
