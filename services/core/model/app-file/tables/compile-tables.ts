import type { Table } from '../../app.js';
import type { FactsOf } from '../../fields/existing-columns.js';
import type { Principals } from '../grants.js';
import type { Section } from '../section.js';
import { readBudgets } from './approval-rules.js';
import { resolveColumns } from './columns.js';
import { keyOf, type Drafts, type TableDraft } from './draft.js';
import { readTableAiAccess } from './exposure.js';
import { readFollow } from './follow.js';
import { readForeignKeys } from './foreign-keys.js';
import { readFormerNames } from './former-names.js';
import { readChecks, readIndexes } from './indexes.js';
import { readPermissions } from './permissions.js';
import { readTable } from './read-table.js';
import { resolveRelations } from './relations.js';

/** The SQL names that managed tables and their junctions take. Two entries may adopt one table, but none may share these. */
function reserveSqlNames(drafts: Drafts): Set<string> {
  const owners = new Map<string, string>();
  const reserve = (section: Section, sqlName: string, owner: string): void => {
    const other = owners.get(sqlName) ?? owner;
    if (other !== owner) section.error(`would share the SQL table ${sqlName} with ${other}. Rename one of them`);
    owners.set(sqlName, other);
  };
  const local = [...drafts.values()].filter(({ head }) => head.schema === 'public');
  for (const { section, head } of local) {
    reserve(section.at('name'), head.sqlName, head.origin === 'adopted' ? 'a table with a source' : head.name);
  }
  for (const { head, entries, relations } of local) {
    for (const { name, target, junction } of relations.values()) {
      const section = entries.get(name)?.section;
      if (junction && section)
        reserve(section, junction.sqlName, `the links of ${[head.name, target].sort().join(' and ')}`);
    }
  }
  return new Set(owners.keys());
}

/** The tables without what is written in expressions, which `compilePolicy` then adds through their drafts. */
export function compileTables(
  section: Section,
  principals: Principals,
  factsOf?: FactsOf,
): { drafts: Drafts; tables: Map<string, Table> } {
  const drafts = new Map<string, TableDraft>();
  for (const item of section.namedItems()) {
    const draft = readTable(item, factsOf);
    if (draft) drafts.set(draft.head.name, draft);
  }
  for (const draft of drafts.values()) resolveColumns(draft, drafts);
  resolveRelations(drafts);
  const foreignKeys = new Map([...drafts.values()].map((draft) => [draft, readForeignKeys(draft, drafts)]));
  const sqlNames = reserveSqlNames(drafts);
  const permissionsOf = readPermissions(drafts, principals);
  const formerNames = readFormerNames(drafts);

  const tables = new Map<string, Table>();
  for (const [name, draft] of drafts) {
    tables.set(name, {
      ...draft.head,
      key: keyOf(draft),
      fields: draft.fields,
      computed: draft.computed,
      relations: draft.relations,
      ...permissionsOf(draft),
      masks: draft.masks,
      aiMasks: draft.aiMasks,
      rowRules: draft.rowRules,
      guards: draft.guards,
      approvalRules: draft.approvalRules,
      budgets: readBudgets(draft),
      follow: readFollow(draft, drafts),
      aiAccess: readTableAiAccess(draft),
      indexes: readIndexes(draft, sqlNames, foreignKeys),
      checks: readChecks(draft),
      renamedFrom: formerNames.get(name),
      fieldsRenamedFrom: readFormerNames(draft.entries, draft.section),
      foreignKeys: foreignKeys.get(draft) ?? [],
    });
  }
  return { drafts, tables };
}
