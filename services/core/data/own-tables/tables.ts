import type { Field, Table } from '../../model/app.js';
import { keyType, sqlValueType } from '../../model/fields/sql-types.js';
import type { Columns, OwnTableGroup, OwnTableSpec } from './spec.js';

function snakeCase(name: string): string {
  return name.replace(/(?<=[a-z0-9])[A-Z]/g, '_$&').toLowerCase();
}

function fieldsOf(columns: Columns, key: readonly string[], payload: boolean): Field[] {
  return Object.entries(columns).map(([column, declared]) => {
    const type = sqlValueType(declared.replace(/\?$/, ''));
    return {
      name: snakeCase(column),
      column,
      type: key.includes(column) ? keyType(type) : type,
      required: !declared.endsWith('?'),
      hasDefault: false,
      payload,
    };
  });
}

function toTable(schema: string, sqlName: string, spec: OwnTableSpec): Table {
  const { description, key, shown, payload = {} } = spec;
  const fields = [...fieldsOf(shown, key, false), ...fieldsOf(payload, key, true)];
  return {
    name: `${schema}_${snakeCase(sqlName)}`,
    description,
    origin: 'internal',
    schema,
    sqlName,
    readOnly: true,
    key: key.map((name) => fields.find(({ column }) => column === name)!),
    fields: new Map(fields.map((field) => [field.name, field])),
    relations: new Map(),
    permissions: { read: [], create: [], update: [], delete: [] },
    fieldRules: new Map(),
    masks: new Map(),
    aiMasks: new Map(),
    computed: new Map(),
    rowRules: {},
    guards: [],
    approvalRules: [],
    budgets: [],
    aiAccess: {
      operations: ['read', 'list'],
      fieldExposure: 'permissioned',
      whitelistFields: [],
      annotations: {},
      requireConfirmation: false,
    },
    indexes: [],
    checks: [],
    foreignKeys: [],
  };
}

export function compileOwnTables(groups: readonly OwnTableGroup<never>[]): Map<string, Table> {
  const tables = groups.flatMap(({ schema, tables }) =>
    Object.entries(tables).map(([sqlName, spec]) => toTable(schema, sqlName, spec)),
  );
  return new Map(tables.map((table) => [table.name, table]));
}
