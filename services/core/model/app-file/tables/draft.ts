import type {
  ApprovalRule,
  Action,
  Field,
  Guard,
  Mask,
  ReferentialAction,
  Relation,
  RowRule,
  Table,
} from '../../app.js';
import type { Section } from '../section.js';

export type TableHead = Pick<
  Table,
  'name' | 'description' | 'origin' | 'schema' | 'sqlName' | 'readOnly' | 'searchIndex' | 'exposeTriggerErrors'
>;

/** A `relationship` field as it was written. */
export interface Link {
  readonly kind: Relation['kind'];
  readonly relatedField?: string;
  readonly reciprocalField?: string;
  readonly onDelete?: ReferentialAction;
  readonly onUpdate?: ReferentialAction;
  /** Its column takes the type of the field that it points at, unless `sqlType` says otherwise. */
  readonly borrowsType: boolean;
}

export interface FieldDraft {
  readonly section: Section;
  readonly field: Field;
  readonly unique?: boolean;
  readonly indexed?: boolean;
  readonly link?: Link;
}

/** A table between being read and having its references to other tables resolved. */
export interface TableDraft {
  readonly section: Section;
  readonly head: TableHead;
  /** Declared and implicit fields, and relationships that have no column. */
  readonly entries: ReadonlyMap<string, FieldDraft>;
  readonly keyNames: readonly string[];
  readonly fields: Map<string, Field>;
  readonly relations: Map<string, Relation>;
  /** The declarations of its computed fields, which are not among `entries`. */
  readonly computedSections: ReadonlyMap<string, Section>;
  readonly computed: Map<string, Field>;
  readonly masks: Map<string, Mask>;
  readonly aiMasks: Map<string, Mask>;
  readonly rowRules: Partial<Record<Action, RowRule>>;
  readonly guards: Guard[];
  readonly approvalRules: ApprovalRule[];
  /** Where each index is declared, by its name. */
  readonly indexSections: Map<string, Section>;
}

export type Drafts = ReadonlyMap<string, TableDraft>;

export function hasColumn({ link }: FieldDraft): boolean {
  return !link || link.kind === 'to-one';
}

export function keyOf({ keyNames, fields }: TableDraft): Field[] {
  return keyNames.flatMap((name) => fields.get(name) ?? []);
}

/** The fields that a list of names stands for. The list's own form is checked elsewhere. */
export function fieldsNamed(names: Section, { head, fields }: TableDraft): Field[] {
  if (!Array.isArray(names.value)) return [];
  return names.items().flatMap((name) => name.lookUp(fields, `stored field of ${head.name}`) ?? []);
}

/** Reports the keys that only DDL could honour. */
export function refuseOnAdopted(section: Section, keys: readonly string[]): void {
  section.forbid(keys, 'has no effect on a table with a source, which Postern never alters. Set it in PostgreSQL');
}

/** Every name by which a rule or a whitelist may refer to a field or relation. */
export function memberNames({ entries, computedSections, relations }: TableDraft): Map<string, string> {
  const names = ['id', ...entries.keys(), ...computedSections.keys(), ...relations.keys()];
  return new Map(names.map((name) => [name, name]));
}

/** A relation `artist` and its column `artist_id` are one thing, as are `id` and the key. */
export function spellings({ relations, keyNames }: TableDraft, name: string): string[] {
  const aliases = [...relations.values()]
    .filter(({ kind, from }) => kind === 'to-one' && from.length === 1)
    .map((relation) => [relation.name, ...relation.from.map((field) => field.name)]);
  return [...new Set([name, ...(name === 'id' ? keyNames : aliases.filter((pair) => pair.includes(name)).flat())])];
}
