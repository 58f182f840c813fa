import { range, STATUSES, type Dataset } from './rows.js';

export interface BenchApp {
  readonly name: string;
  readonly tables: readonly object[];
  readonly automations: readonly object[];
}

const DRAFTS_ARE_PRIVATE = {
  read: {
    when: {
      logic: 'or',
      conditions: [
        { field: 'status', operator: 'neq', value: 'draft' },
        { field: 'owner', operator: 'eq', value: '$currentUser.id' },
      ],
    },
  },
};

function customersTable(name: string): object {
  const fields = [
    { name: 'name', type: 'single-line-text', required: true, indexed: true },
    { name: 'country', type: 'single-line-text' },
  ];
  return { name, fields, aiAccess: true };
}

function ordersTable({ orders, customers, ruled }: Dataset): object {
  const money = { type: 'currency', currency: 'EUR', precision: 2 };
  return {
    name: orders,
    fields: [
      { name: 'title', type: 'single-line-text', required: true },
      { name: 'status', type: 'single-select', options: STATUSES },
      { name: 'quantity', type: 'integer' },
      { name: 'total', ...money },
      { name: 'margin', ...money },
      { name: 'placed_at', type: 'datetime', indexed: true },
      { name: 'owner', type: 'user' },
      { name: 'customer', type: 'relationship', relatedTable: customers, reciprocalField: 'orders' },
    ],
    permissions: {
      read: ['member'],
      create: ['member'],
      update: ['member'],
      fields: [{ field: 'margin', read: ['admin'], write: ['admin'] }],
    },
    ...(ruled && { rowLevelPermissions: DRAFTS_ARE_PRIVATE }),
    aiAccess: true,
  };
}

/** One record step that takes the arguments of the matching table tool. */
function oneStepAutomation({ orders }: Dataset, operator: string, fields: readonly string[]): object {
  const byId = operator !== 'create';
  const data = Object.fromEntries(fields.map((field) => [field, `{{trigger.data.data.${field}}}`]));
  const properties = { ...(byId && { id: { type: 'string' } }), ...(fields[0] && { data: { type: 'object' } }) };
  const props = { table: orders, ...(byId && { id: '{{trigger.data.id}}' }), ...(fields[0] && { data }) };
  return {
    name: `${operator}-order`,
    aiAccess: true,
    trigger: { type: 'manual', requiredRole: 'member', inputSchema: { type: 'object', properties } },
    actions: [{ name: 'step', type: 'record', operator, props }],
  };
}

/** Tables for each dataset, and automations over the first. */
export function mainApp(datasets: readonly [Dataset, ...Dataset[]]): BenchApp {
  const [first] = datasets;
  return {
    name: 'bench',
    tables: datasets.flatMap((data) => [customersTable(data.customers), ordersTable(data)]),
    automations: [
      oneStepAutomation(first, 'read', []),
      oneStepAutomation(first, 'create', ['title', 'status', 'quantity', 'total', 'placed_at', 'owner', 'customer']),
      oneStepAutomation(first, 'update', ['quantity']),
    ],
  };
}

/** One dataset, and empty pairs of tables like it. */
export function wideApp(data: Dataset, tableCount: number): BenchApp {
  const spare = range(1, tableCount / 2 - 1).map((n) => ({ ...data, orders: `sales_${n}`, customers: `buyers_${n}` }));
  return { ...mainApp([data, ...spare]), name: `wide${tableCount}`, automations: [] };
}
