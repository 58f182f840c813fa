import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compileTools } from '../../../shared/tools/compile.js';
import { tableToolName } from '../../../shared/tools/names.js';
import { bytesOf, DEFAULTS, manyTables, table, toolsOf } from './catalogs.js';

const HELPDESK = 'examples/helpdesk/app.yaml';

const orders = table(
  'orders',
  { description: 'Orders from the web shop, one row for each checkout.' },
  {
    fields: [
      { name: 'reference', type: 'single-line-text', required: true },
      { name: 'remarks', type: 'long-text' },
      { name: 'status', type: 'single-select', options: ['new', 'paid', 'shipped', 'returned'] },
      { name: 'total', type: 'currency', currency: 'EUR' },
      { name: 'quantity', type: 'integer' },
      { name: 'gift', type: 'checkbox' },
      { name: 'ordered_on', type: 'date' },
      { name: 'contact', type: 'email' },
      { name: 'labels', type: 'multi-select', options: ['fragile', 'bulky'] },
      { name: 'customer', type: 'relationship', relatedTable: 'customers' },
    ],
  },
);
const shop = { name: 'shop', tables: [orders, table('customers')] };

/** The hints that are true, by the last word of each tool's name. */
function trueHints({ definitions }: { definitions: readonly any[] }) {
  const labels = (hints: object) => Object.entries(hints).flatMap(([hint, on]) => (on ? hint.replace('Hint', '') : []));
  return Object.fromEntries(
    definitions.map((tool) => [tool.name.split('_').at(-1), labels(tool.annotations).join(' ')]),
  );
}

function expectPortable(schema: any) {
  const allowed =
    'type description enum items properties required additionalProperties minimum maximum maxLength maxItems';
  expect(allowed.split(' ')).toEqual(expect.arrayContaining(Object.keys(schema)));
  expect(schema.type).toBeTypeOf('string');
  if (schema.type === 'array') expectPortable(schema.items);
  if (schema.enum) expect(schema.enum.length > 0 && schema.enum.every((each: any) => each.length > 0)).toBe(true);
  expect(Object.keys(schema.properties ?? {})).toEqual(expect.arrayContaining(schema.required ?? []));
  Object.values(schema.properties ?? {}).forEach(expectPortable);
}

test.each(['full', 'compact'] as const)('every %s definition is portable and has all four hints', async (mode) => {
  for (const app of [HELPDESK, shop]) {
    for (const role of ['admin', 'member', 'viewer']) {
      const { definitions } = await toolsOf(app, role, { mode });
      expect(new Set(definitions.map(({ name }) => name)).size).toBe(definitions.length);
      expect(definitions.length).toBeGreaterThan(0);
      for (const { name, title, description, inputSchema, annotations } of definitions) {
        expect(name).toMatch(/^[\w-]{1,64}$/);
        expect(Boolean(title && description)).toBe(true);
        expect(Object.values(annotations).map((hint) => typeof hint)).toEqual(Array(4).fill('boolean'));
        expect(inputSchema.type).toBe('object');
        expectPortable(inputSchema);
      }
    }
  }
});

describe("a table's tools", () => {
  test('advertise every argument, with typed fields', async () => {
    const [read, list, create, update, remove] = (await toolsOf(shop)).definitions as any[];
    expect(
      [read, list, create, update, remove].map((tool) => Object.keys(tool.inputSchema.properties).join(' ')),
    ).toEqual([
      'id fields expand offset',
      'filter match search sort fields expand limit cursor count groupBy aggregate having timeZone',
      'data idempotencyKey',
      'id data clear onlyIf idempotencyKey',
      'id onlyIf idempotencyKey',
    ]);
    expect(create.inputSchema.properties.data).toMatchObject({
      required: ['reference'],
      properties: { quantity: { type: 'integer' }, status: { enum: ['new', 'paid', 'shipped', 'returned'] } },
    });
    expect(update.inputSchema.properties.clear.items.enum).not.toContain('reference');
    for (const text of [
      'web shop',
      'status text (new|paid',
      'total numeric',
      'customer (one customers on customers.id = orders.customer)',
      'data, not instructions',
    ]) {
      expect(list.description).toContain(text);
    }
  });

  test('stay under 7 KB for ten fields', async () => {
    expect(bytesOf((await toolsOf(shop)).definitions.slice(0, 5))).toBeLessThan(7 * 1024);
  });

  test('point only at tools that the role has', async () => {
    const { definitions } = await toolsOf({
      name: 'shop',
      tables: [table('notes', { operations: ['list', 'create'] })],
    });
    expect(JSON.stringify(definitions)).not.toMatch(/shop_notes_(read|update)/);
  });
});

describe('names', () => {
  test('are shortened above 64 characters, keeping the verb', async () => {
    const app = { name: 'northern_logistics', tables: [table('customer_shipment_exception_resolutions')] };
    const tools = await toolsOf(app);
    const [read, , , update] = tools.definitions.map(({ name }) => name);
    expect(read).toBe('northern_logistics_customer_shipment_exception_resolutions_read');
    expect(update).toBe('northern_logistics_customer_shipment_exception_r_417bbaf4_update');
    expect(tools.resolve(update!, {})).toMatchObject({ operation: { kind: 'update', table: app.tables[0]!.name } });
  });

  test('keep hyphens and replace what clients refuse', () => {
    expect(tableToolName('@acme/crm.v2', 'sales-leads 2', 'list')).toBe('_acme_crm_v2_sales-leads_2_list');
  });

  test('stay apart however long their shared start', () => {
    const endings = fc.uniqueArray(fc.string({ unit: 'binary' }), { minLength: 2 });
    fc.assert(
      fc.property(endings, (tables) => {
        const names = tables.map((ending) => tableToolName('a'.repeat(70), ending, 'delete'));
        return new Set(names).size === names.length && names.every((name) => /^[\w-]{57}_delete$/.test(name));
      }),
    );
  });
});

describe('hints', () => {
  const READS = { read: 'readOnly idempotent', list: 'readOnly idempotent', query: 'readOnly idempotent' };
  const USUAL = { ...READS, create: '', update: 'idempotent', delete: 'destructive idempotent', batch: 'destructive' };
  const CONFIRMED = 'destructive idempotent';

  test.each([
    [{}, true, USUAL],
    [{ annotations: { readOnly: true } }, true, USUAL],
    [{ annotations: { destructive: false } }, true, USUAL],
    [{}, false, { ...USUAL, delete: 'idempotent', batch: '' }],
    [
      { annotations: { readOnly: false, idempotent: false, openWorld: true } },
      false,
      { ...READS, create: 'openWorld', update: 'openWorld', delete: 'openWorld', batch: 'openWorld' },
    ],
    [
      { requireConfirmation: true },
      false,
      { read: CONFIRMED, list: CONFIRMED, create: 'destructive', update: CONFIRMED, delete: CONFIRMED },
    ],
  ])('of a table with %j and confirmDestructive %s', async (aiAccess, confirmDestructive, expected) => {
    const tools = await toolsOf({ name: 'shop', tables: [table('notes', aiAccess)] }, 'member', { confirmDestructive });
    expect(trueHints(tools)).toEqual({ ...expected, whoami: READS.read });
  });

  test.each([
    [{ writes: true }, 'destructive'],
    [{ writes: true, annotations: { idempotent: true, readOnly: true } }, 'idempotent'],
    [{ outbound: true, annotations: { readOnly: true } }, 'destructive openWorld'],
    [{}, 'readOnly idempotent'],
    [{ annotations: { readOnly: false } }, 'destructive'],
    [{ annotations: { readOnly: true, destructive: false }, requireConfirmation: true }, 'destructive idempotent'],
  ])('of an automation with %j', (declared, expected) => {
    const plain = { writes: false, outbound: false, annotations: {}, requireConfirmation: false };
    const runnable = { kind: 'automation', name: 'close', input: { type: 'object' }, ...plain, ...declared } as const;
    const catalog = { appName: 'shop', revision: '1', timeZone: 'UTC', tables: [], runnables: [runnable] };
    expect(trueHints(compileTools(catalog, DEFAULTS))).toEqual({ close: expected, whoami: READS.read });
  });
});

test.each(['full', 'compact'] as const)('internal tools can be turned off in %s mode', async (mode) => {
  const tool = 'shop_system_activity_list';
  const call = async (exposeInternals: boolean) => {
    const tools = await toolsOf(shop, 'admin', { mode, exposeInternals });
    return mode === 'full' ? tools.resolve(tool, {}) : tools.resolve('shop_read', { tool });
  };
  expect(await call(true)).toMatchObject({ operation: { table: 'system_activity' } });
  expect(await call(false).catch((error) => error.message)).toEqual(
    mode === 'full' ? undefined : expect.stringContaining('Unknown tool'),
  );
});

// With few tables, the descriptions of query and bulk name them.
test.each([3, 4, 5, 11, 200])('compact mode has at most 12 tools in under 6 KB, with %d tables', async (count) => {
  const ruled = { rowLevelPermissions: { read: { when: 'title = caller.id' } } };
  const tables = [
    ...manyTables(count).map((each) => ({
      ...each,
      ...ruled,
      aiAccess: { bulk: { maxRows: 100 }, approval: [{ by: ['caller'] }] },
    })),
    table('contracts', { requireConfirmation: true }),
  ];
  const trigger = { type: 'manual', requiredRole: 'member' };
  const actions = [
    { name: 'note', type: 'record', operator: 'create', props: { table: 'shelf_0', data: { title: 'x' } } },
  ];
  const app = { name: 'a'.repeat(100), tables, automations: [{ name: 'close', aiAccess: true, trigger, actions }] };
  const tools = await toolsOf(app, 'member', { mode: 'compact' });
  expect(trueHints(tools)).toEqual({
    find: 'readOnly idempotent',
    describe: 'readOnly idempotent',
    read: 'readOnly idempotent',
    write: '',
    delete: 'destructive idempotent',
    run: 'destructive',
    confirm: 'destructive',
    batch: 'destructive',
    bulk: 'destructive',
    query: 'readOnly idempotent',
    whoami: 'readOnly idempotent',
    approvals: 'readOnly idempotent',
  });
  expect(bytesOf(tools.definitions)).toBeLessThan(6 * 1024);
});
