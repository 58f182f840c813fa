import { z } from 'zod';
import type { FactsOf } from '../../fields/existing-columns.js';
import { misplacedApproval, tableAiAccessShape } from '../ai-access.js';
import { descriptionText, existingName, tableName, tableSqlName } from '../names.js';
import type { Section } from '../section.js';
import { listOf, mapping, named } from '../shapes.js';
import { isComputedType } from './computed/keys.js';
import { hasColumn, refuseOnAdopted, type FieldDraft, type TableDraft, type TableHead } from './draft.js';
import { foreignKeyShape } from './foreign-keys.js';
import { guardShape } from './guards.js';
import { checkShape, indexShape, uniqueShape } from './indexes.js';
import { addTimestamps, primaryKeyShape, readKey } from './keys.js';
import { permissionsShape } from './permissions.js';
import { fieldShape, readField } from './read-field.js';
import { rowRulesShape } from './row-rules.js';

const DEFAULT_SCHEMA = 'public';
/** PostgreSQL has columns of these names in every table. */
const SYSTEM_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];
const DDL_KEYS = ['indexes', 'unique', 'constraints'];
const UNSERVED_KEYS = ['views', 'webhooks', 'comments', 'allowDestructive', 'allowForceDelete'];
const tableKeys = {
  name: tableName,
  renamedFrom: tableName.describe('The former name, so that a migration keeps the data.'),
  description: descriptionText,
  fields: z.array(named('field', fieldShape)).min(1),
  source: z
    .strictObject({ schema: existingName.optional(), table: existingName.optional() })
    .describe('Adopts a table or view that already exists. Postern never alters it.'),
  readOnly: z.boolean().describe('Refuses every write, an admin’s too.'),
  searchIndex: z.boolean().describe('false drops the index behind search, which makes writes cheaper.'),
  exposeTriggerErrors: z.boolean().describe('Shows callers the messages that the table’s triggers raise.'),
  primaryKey: primaryKeyShape.describe('Default: an id that counts up.'),
  foreignKeys: listOf(foreignKeyShape),
  permissions: permissionsShape.describe('Which roles may read, create, update and delete.'),
  rowLevelPermissions: rowRulesShape.describe('Which rows they may do that to.'),
  guards: listOf(guardShape).describe('Conditions that every write must meet, whoever makes it.'),
  approval: misplacedApproval,
  aiAccess: tableAiAccessShape,
  indexes: listOf(indexShape),
  unique: listOf(uniqueShape).describe('Sets of fields whose values no two records may share.'),
  constraints: listOf(checkShape).describe('SQL checks that every record must pass.'),
};

export const tableShape = mapping(tableKeys, { needs: ['name', 'fields'], ignored: ['id', ...UNSERVED_KEYS] });

function checkColumns(entries: Iterable<FieldDraft>): void {
  const owners = new Map<string, string>();
  for (const { section, field } of [...entries].filter(hasColumn)) {
    const owner = owners.get(field.column);
    if (owner) section.error(`${field.name} and ${owner} would share the column ${field.column}`);
    if (SYSTEM_COLUMNS.includes(field.column)) section.error(`PostgreSQL reserves the column name ${field.column}`);
    owners.set(field.column, field.name);
  }
}

/** Reads what a table says about itself alone. */
export function readTable(section: Section, factsOf?: FactsOf): TableDraft | undefined {
  const values = section.read(tableShape);
  for (const key of UNSERVED_KEYS) if (section.at(key).value) section.skip(`table ${key}`);
  const { value: written } = section.at('name');
  const name = typeof written === 'string' ? written : undefined;
  const adopted = section.at('source').exists;
  const head: TableHead = {
    name: name ?? 'this table',
    description: values.description,
    origin: adopted ? 'adopted' : 'managed',
    schema: values.source?.schema ?? DEFAULT_SCHEMA,
    sqlName: adopted ? (values.source?.table ?? name ?? '') : tableSqlName(name ?? ''),
    readOnly: values.readOnly ?? false,
    searchIndex: values.searchIndex,
    exposeTriggerErrors: values.exposeTriggerErrors,
  };
  const declared = new Map<string, FieldDraft>();
  const computedSections = new Map<string, Section>();
  for (const item of values.fields ? section.at('fields').namedItems() : []) {
    if (isComputedType(item.at('type').value)) {
      computedSections.set(String(item.at('name').value), item);
      continue;
    }
    const draft = readField(item, head, factsOf);
    if (draft) declared.set(draft.field.name, draft);
  }
  const { entries, keyNames } = readKey(section.at('primaryKey'), head, declared);
  if (adopted) refuseOnAdopted(section, DDL_KEYS);
  else addTimestamps(section, entries);
  checkColumns(entries.values());
  for (const [taken, item] of computedSections) {
    if (taken === 'id' || entries.has(taken)) item.at('name').error('belongs to a field that Postern adds itself');
  }
  if (name === undefined) return undefined;
  return {
    section,
    head,
    entries,
    keyNames,
    fields: new Map(),
    relations: new Map(),
    computedSections,
    computed: new Map(),
    masks: new Map(),
    aiMasks: new Map(),
    rowRules: {},
    indexSections: new Map(),
    guards: [],
    approvalRules: [],
  };
}
