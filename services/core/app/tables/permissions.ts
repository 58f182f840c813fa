import { z } from 'zod';
import { readGrant, type Principals } from '../grants.js';
import type { Action, Grant, Table } from '../model.js';
import type { Section } from '../section.js';
import type { Drafts, TableDraft } from './draft.js';

const ACTIONS: readonly Action[] = ['read', 'create', 'update', 'delete'];
const UNIMPLEMENTED = ['comment', 'restore', 'permanentDelete'];

type Grants = Partial<Record<Action, Grant>>;

interface Declared {
  readonly grants: Grants;
  readonly fieldRules?: Table['fieldRules'];
  readonly parent?: TableDraft;
}

/** Every name by which a rule or a whitelist may refer to a field or relation. */
export function memberNames({ entries, relations }: TableDraft): Map<string, string> {
  return new Map(['id', ...entries.keys(), ...relations.keys()].map((name) => [name, name]));
}

function readGrants(section: Section, principals: Principals, others: readonly string[]): Grants {
  section.read({}, { others: [...ACTIONS, ...UNIMPLEMENTED, ...others] });
  for (const key of UNIMPLEMENTED.filter((candidate) => section.at(candidate).exists)) {
    section.at(key).error('is a permission that Postern does not implement. Remove it');
  }
  return Object.fromEntries(
    ACTIONS.map((action) => [action, readGrant(section.at(action), principals)]).filter(([, grant]) => grant),
  );
}

/** An admin passes every rule already, so only `delete` changes anything: it leaves deleting to admins. */
function readAdminOverride(section: Section, principals: Principals): Grants {
  const grants = readGrants(section, principals, []);
  for (const [action, grant] of Object.entries(grants)) {
    if (grant !== 'authenticated' && !grant.includes('admin')) {
      section.at(action).error('cannot take a right away from admin, who skips every rule');
    }
  }
  return grants.delete ? { delete: [] } : {};
}

function readFieldRules(section: Section, draft: TableDraft, principals: Principals): Table['fieldRules'] {
  const rules = new Map<string, { read?: Grant; write?: Grant }>();
  const members = memberNames(draft);
  for (const item of section.items()) {
    item.read({ field: z.string() }, { needs: ['field'], others: ['read', 'write'] });
    const rule = { read: readGrant(item.at('read'), principals), write: readGrant(item.at('write'), principals) };
    const name = item.at('field').lookUp(members, `field of ${draft.head.name}`);
    if (name === undefined) continue;
    for (const spelling of spellings(draft, name)) {
      if (rules.has(spelling)) item.at('field').error('already has a rule');
      if (Array.isArray(rule.read) && draft.keyNames.includes(spelling)) {
        item.at('read').error('cannot hide a key, which is part of every record’s id');
      }
      rules.set(spelling, rule);
    }
  }
  return rules;
}

/** A relation `artist` and its column `artist_id` are one thing, as are `id` and the key. */
export function spellings({ relations, keyNames }: TableDraft, name: string): string[] {
  const aliases = [...relations.values()]
    .filter(({ kind, from }) => kind === 'to-one' && from.length === 1)
    .map((relation) => [relation.name, ...relation.from.map((field) => field.name)]);
  return [...new Set([name, ...(name === 'id' ? keyNames : aliases.filter((pair) => pair.includes(name)).flat())])];
}

function readDeclared(draft: TableDraft, drafts: Drafts, principals: Principals): Declared {
  const section = draft.section.at('permissions');
  const grants = {
    ...readGrants(section, principals, ['fields', 'inherit', 'override']),
    ...readGrants(section.at('override'), principals, ['admin']),
    ...readAdminOverride(section.at('override', 'admin'), principals),
  };
  section.at('inherit').parse(z.string().optional());
  return {
    grants,
    fieldRules: section.at('fields').exists ? readFieldRules(section.at('fields'), draft, principals) : undefined,
    parent: section.at('inherit').lookUp(drafts, 'table'),
  };
}

/** Reads every table's permissions, and gives them with `inherit` applied. */
export function readPermissions(
  drafts: Drafts,
  principals: Principals,
): (draft: TableDraft) => Pick<Table, 'permissions' | 'fieldRules'> {
  const declared = new Map([...drafts.values()].map((draft) => [draft, readDeclared(draft, drafts, principals)]));
  return (draft) => {
    const lineage = new Set([draft]);
    for (const table of lineage) {
      const parent = declared.get(table)?.parent;
      if (parent === draft) draft.section.at('permissions', 'inherit').error('leads back to this table');
      if (parent) lineage.add(parent);
    }
    const layers = [...lineage].flatMap((table) => declared.get(table) ?? []);
    const grantFor = (action: Action): Grant =>
      layers.find(({ grants }) => grants[action])?.grants[action] ?? 'authenticated';
    const members = memberNames(draft);
    const rules = [...(layers.find(({ fieldRules }) => fieldRules)?.fieldRules ?? [])];
    return {
      permissions: Object.fromEntries(ACTIONS.map((action) => [action, grantFor(action)])) as Table['permissions'],
      fieldRules: new Map(
        rules.flatMap(([name, rule]) =>
          (members.has(name) ? spellings(draft, name) : []).map((it) => [it, rule] as const),
        ),
      ),
    };
  };
}
