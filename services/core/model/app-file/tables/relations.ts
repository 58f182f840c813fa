import type { ValueKind } from '../../fields/value-type.js';
import type { Field, Relation } from '../../app.js';
import { reverseOf } from '../../references.js';
import { adoptedRelationName, fitSqlName } from '../names.js';
import type { Section } from '../section.js';
import { targetFieldName } from './columns.js';
import { keyOf, type Drafts, type FieldDraft, type TableDraft } from './draft.js';

/** The two ends of a `relationship` field. */
interface Ends {
  readonly owner: TableDraft;
  readonly entry: FieldDraft;
  readonly target: TableDraft;
}

/** PostgreSQL can compare the kinds of one family with each other. */
const FAMILIES: Partial<Record<ValueKind, ValueKind>> = {
  id: 'decimal',
  integer: 'decimal',
  float: 'decimal',
  enum: 'text',
  date: 'instant',
  timestamp: 'instant',
};

function sameFields(left: readonly Field[], right: readonly Field[]): boolean {
  return left.length === right.length && left.every((field, index) => field === right[index]);
}

export function checkComparable(section: Section, from: readonly Field[], to: readonly Field[]): void {
  const family = ({ type }: Field): string => (type.castType === 'uuid' ? 'uuid' : (FAMILIES[type.kind] ?? type.kind));
  from.forEach((field, index) => {
    const other = to[index];
    if (!other || family(field) === family(other) || field.type.castType === other.type.castType) return;
    section.error(`${field.name} (${field.type.columnType}) cannot refer to ${other.name} (${other.type.columnType})`);
  });
}

function singleKey(draft: TableDraft, section: Section): Field | undefined {
  if (draft.keyNames.length === 1) return keyOf(draft)[0];
  return void section.error(`this relation needs ${draft.head.name} to have a key of one field`);
}

function toOne({ owner, entry, target }: Ends): Relation | undefined {
  const { section, field, link } = entry;
  const name = targetFieldName(entry, target);
  const to = name === undefined ? singleKey(target, section) : target.fields.get(name);
  const from = owner.fields.get(field.name);
  if (!to || !from) {
    if (name) section.at('relatedField').unknown(name, target.fields.keys(), `stored field of ${target.head.name}`);
    return undefined;
  }
  const isUnique = sameFields([to], keyOf(target)) || target.entries.get(to.name)?.unique;
  if (!isUnique && target.head.origin === 'managed') section.at('relatedField').error('must be a unique field');
  checkComparable(section, [from], [to]);
  const taken = new Set([...owner.entries.keys(), ...owner.computedSections.keys()]);
  return {
    name: owner.head.origin === 'adopted' ? adoptedRelationName(field.name, taken) : field.name,
    kind: 'to-one',
    target: target.head.name,
    from: [from],
    to: [to],
    onDelete: link?.onDelete,
    onUpdate: link?.onUpdate,
  };
}

/** Needs the to-one relations, since it is the reverse of one, unless `foreignKey` names a plain column. */
function toMany({ owner, entry, target }: Ends): Relation | undefined {
  const { section, field, link } = entry;
  const named = section.at(section.at('foreignKey').exists ? 'foreignKey' : 'reciprocalField');
  const back = [...target.relations.values()].filter((it) => it.kind === 'to-one' && it.target === owner.head.name);
  const reciprocals = back.filter(
    ({ from }) => target.entries.get(from[0]?.name ?? '')?.link?.reciprocalField === field.name,
  );
  const candidates = reciprocals.length > 0 ? reciprocals : back;
  if (!named.exists && candidates.length !== 1) {
    return void section.at('foreignKey').error(`must name the field of ${target.head.name} that points at this table`);
  }
  const to = named.exists ? named.lookUp(target.fields, `stored field of ${target.head.name}`) : candidates[0]?.from[0];
  if (!to) return undefined;
  const mirror = back.find(({ from }) => from[0] === to);
  if (!mirror && target.entries.get(to.name)?.link) return void named.error(`does not point at ${owner.head.name}`);
  if (link?.onDelete && link.onDelete !== mirror?.onDelete) {
    section.at('onDelete').error(`belongs on the relationship ${to.name} of ${target.head.name}`);
  }
  const from = mirror?.to[0] ?? singleKey(owner, section);
  if (!from) return undefined;
  checkComparable(section, [to], [from]);
  return { name: field.name, kind: 'to-many', target: target.head.name, from: [from], to: [to] };
}

/** The junction is named after the field, so adding or reordering relations never moves links to another table. */
function manyToMany({ owner, entry, target }: Ends): Relation | undefined {
  const { section, field, link } = entry;
  if (owner.head.origin === 'adopted' || target.head.origin === 'adopted') {
    return void section.error(
      'many-to-many needs two tables without a source. Declare the junction as a table instead',
    );
  }
  const [from, to] = [singleKey(owner, section), singleKey(target, section)];
  if (!from || !to) return undefined;
  if (field.required) section.at('required').warn('has no effect on a many-to-many relationship');
  const pointsBackAt = (side: FieldDraft, other: FieldDraft): boolean =>
    side.link?.reciprocalField === other.field.name;
  const label = (draft: TableDraft, side: FieldDraft): string => `${draft.head.sqlName}_${side.field.name}`;
  const partner = [...target.entries.values()].find(
    (other) =>
      other !== entry &&
      other.link?.kind === link?.kind &&
      other.section.at('relatedTable').value === owner.head.name &&
      (pointsBackAt(entry, other) || pointsBackAt(other, entry)),
  );
  // When both tables declare the relation, the junction is that of the side which names the other.
  const follows =
    partner &&
    pointsBackAt(partner, entry) &&
    (!pointsBackAt(entry, partner) || label(target, partner) < label(owner, entry));
  const [first, second] = follows ? [target, owner] : [owner, target];
  const columns = [first.head.sqlName, `${first === second ? 'related_' : ''}${second.head.sqlName}`];
  const [fromColumn = '', toColumn = ''] = (follows ? columns.reverse() : columns).map((it) => fitSqlName(`${it}_id`));
  const junction = { sqlName: fitSqlName(label(first, follows ? partner : entry)), fromColumn, toColumn };
  return { name: field.name, kind: 'many-to-many', target: target.head.name, from: [from], to: [to], junction };
}

/** Gives `target` the reverse of `relation`, unless it declares that itself. */
export function addReverse(named: Section, owner: TableDraft, relation: Relation, target: TableDraft): void {
  const name = String(named.value);
  const { from, junction } = relation;
  const existing = target.relations.get(name);
  if (existing && existing.junction?.sqlName === junction?.sqlName && sameFields(existing.to, from)) return;
  if (existing || target.entries.has(name) || target.computedSections.has(name) || name === 'id') {
    return named.error(`${target.head.name} already has a field or relation called ${name}`);
  }
  target.relations.set(name, reverseOf(owner.head.name, relation, name));
}

export function resolveRelations(drafts: Drafts): void {
  const links = [...drafts.values()].flatMap((owner) =>
    [...owner.entries.values()].flatMap((entry): Ends[] => {
      const target = entry.link && entry.section.at('relatedTable').lookUp(drafts, 'table');
      return target ? [{ owner, entry, target }] : [];
    }),
  );
  const built = Object.entries({ 'to-one': toOne, 'to-many': toMany, 'many-to-many': manyToMany }).flatMap(
    ([kind, build]) =>
      links.flatMap((ends) => {
        const relation = ends.entry.link?.kind === kind ? build(ends) : undefined;
        if (!relation) return [];
        ends.owner.relations.set(relation.name, { ...relation, description: ends.entry.field.description });
        return [{ ...ends, relation }];
      }),
  );
  for (const { owner, entry, target, relation } of built) {
    if (!entry.link?.reciprocalField || relation.kind === 'to-many') continue;
    addReverse(entry.section.at('reciprocalField'), owner, relation, target);
  }
}
