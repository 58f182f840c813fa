import type { WriteData } from '../../data/records/writes/write-data.js';
import type { Field, Table } from '../../model/app.js';
import { parseExactly } from '../../model/fields/exact-json.js';
import { withExactNumbers } from '../../model/fields/json-numbers.js';
import { parseValue } from '../../model/fields/value-type.js';
import type { ChangeWithImages, Image, RestoredField } from './model.js';

const SHOWN_CHARACTERS = 500;

/** The names in an image that somebody chose: not the handle, and not what Postern or PostgreSQL fills in. */
export function chosenNames({ fields }: Table, image: Image): string[] {
  return Object.keys(image).filter((name) => name !== 'id' && !fields.get(name)?.fill);
}

/** The chosen names to which a create or an update gave a value. */
export function writtenNames(table: Table, { operation, before, after }: ChangeWithImages): string[] {
  return chosenNames(table, after).filter((name) => operation === 'create' || before[name] !== after[name]);
}

/** The fields that a later change must not have set. For a create, that includes those that the app has gained since. */
export function guardedNames(table: Table, change: ChangeWithImages): string[] {
  if (change.operation !== 'create') return writtenNames(table, change);
  const unset = Object.fromEntries([...table.fields.keys()].map((name) => [name, 'null']));
  return chosenNames(table, { ...unset, ...change.after });
}

export const isLinks = ({ relations }: Table, name: string): boolean => relations.get(name)?.kind === 'many-to-many';

export const linksIn = (image: Image, name: string): Set<string> =>
  new Set(JSON.parse(image[name] ?? '[]') as string[]);

/** The ids that a change added to a list of links, or removed from it. */
export function changedLinks({ before, after }: Pick<ChangeWithImages, 'before' | 'after'>, name: string): string[] {
  const [old, written] = [linksIn(before, name), linksIn(after, name)];
  return [...old, ...written].filter((id) => old.has(id) !== written.has(id));
}

function arrayText(field: Field, items: readonly unknown[]): string {
  const hasRows = field.type.element?.kind !== 'json' && Array.isArray(items[0]);
  if (!hasRows) return parseValue(field.name, field.type.parseOperand, items);
  return `{${items.map((row) => arrayText(field, row as unknown[])).join(',')}}`;
}

/** Apart from arrays, a wire form is already text that PostgreSQL reads back exactly. */
function parameterOf(field: Field, json: string): string | null {
  const { type, required } = field;
  // Older images spell JSON's null as they do SQL's, which a required column cannot have held.
  if (type.kind === 'json' && (required || json !== 'null')) return json;
  if (json === 'null') return null;
  if (type.element)
    return arrayText(field, (type.element.kind === 'json' ? parseExactly(json) : JSON.parse(json)) as unknown[]);
  return json.startsWith('"') ? (JSON.parse(json) as string) : json;
}

/** What to write so that the named fields and links are as the image has them. */
export function writeDataOf({ fields, relations }: Table, image: Image, names: readonly string[]): WriteData {
  const data: WriteData = { values: new Map(), links: new Map() };
  for (const name of names) {
    const [field, relation, json] = [fields.get(name), relations.get(name), image[name] ?? 'null'];
    if (field) data.values.set(field, parameterOf(field, json));
    else if (relation) data.links.set(relation, JSON.parse(json) as string[]);
  }
  return data;
}

function shown(json: string = 'null'): unknown {
  if (json.length <= SHOWN_CHARACTERS) return JSON.parse(withExactNumbers(json));
  const text = json.startsWith('"') ? (JSON.parse(json) as string) : json;
  return `${text.slice(0, SHOWN_CHARACTERS).toWellFormed()}…`;
}

export function shownField(field: string, current: Image, restored: Image): RestoredField {
  return { field, current: shown(current[field]), restored: shown(restored[field]) };
}

export function differences(names: readonly string[], current: Image, restored: Image): RestoredField[] {
  return names
    .filter((name) => (current[name] ?? 'null') !== (restored[name] ?? 'null'))
    .map((name) => shownField(name, current, restored));
}
