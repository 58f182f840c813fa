import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { toolsOf } from '../shared/tools/catalogs.js';
import { text } from '../support/fields.js';
import { startStack, type Stack } from '../support/index.js';

const relation = (name: string, relatedTable: string, more = {}) => ({
  name,
  type: 'relationship',
  relatedTable,
  ...more,
});

const TRADE = {
  name: 'trade',
  description: 'Customers and their orders.',
  auth: { strategies: [{ type: 'emailAndPassword' }], roles: [{ name: 'finance' }, { name: 'audit' }] },
  tables: [
    {
      name: 'customers',
      aiAccess: true,
      permissions: { read: 'all', fields: [{ field: 'credit', read: ['admin'] }] },
      rowLevelPermissions: { read: { when: 'true' } },
      fields: [
        text('name'),
        { name: 'credit', type: 'integer' },
        relation('tags', 'tags', { relationType: 'many-to-many' }),
      ],
    },
    {
      name: 'orders',
      aiAccess: true,
      rowLevelPermissions: { read: { when: "seller = caller.id or caller.role in ('finance', 'audit')" } },
      fields: [
        text('seller'),
        { name: 'status', type: 'single-select', options: ['new', 'paid'] },
        { name: 'total', type: 'decimal', precision: 2 },
        relation('customer', 'customers', { reciprocalField: 'orders' }),
      ],
    },
    {
      name: 'lines',
      aiAccess: true,
      rowLevelPermissions: { follow: 'sale' },
      fields: [relation('sale', 'orders', { required: true })],
    },
    { name: 'tags', aiAccess: true, fields: [text('label')] },
    { name: 'contracts', aiAccess: { requireConfirmation: true }, fields: [text('clause')] },
    { name: 'payroll', fields: [text('person')] },
  ],
};

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ app: TRADE });
  await stack.sql(`
    insert into customers (name) values ('Alder'), ('Birch');
    insert into tags (label) values ('key');
    insert into orders (seller, status, customer) values ('token:member', 'new', 1), ('token:member', 'paid', 1), ('x', 'new', 2)`);
  await stack.call('admin', 'trade_customers_update', { id: '1', data: { tags: ['1'] } });
});
afterAll(() => stack?.stop());

async function descriptions(role: string): Promise<Record<string, string>> {
  const { tools } = await (await stack.legacyClient(role)).listTools();
  return Object.fromEntries(tools.map(({ name, description }) => [name, description!]));
}

describe('instructions', () => {
  test.each(['legacyClient', 'modernClient'] as const)("reach a %s, and name only its role's tools", async (era) => {
    const [member, viewer] = [await stack[era]('member'), await stack[era]('viewer')];
    expect(member.getInstructions()).toMatch(
      /^Customers and their orders\.\n\n.*trade_query.*trade_batch.*trade_whoami.*only some/,
    );
    expect(viewer.getInstructions()).toContain('trade_query');
    expect(viewer.getInstructions()).not.toContain('trade_batch');
    expect((await stack[era]('finance')).getInstructions()).not.toContain('only some');
  });

  test('start with find in compact mode, and stay short', async () => {
    const { instructions } = await toolsOf(TRADE, 'member', { mode: 'compact' });
    expect(instructions).toMatch(/^Start with trade_find\. trade_describe/);
    expect(instructions.length).toBeLessThan(800);
  });
});

test.each(['full', 'compact'] as const)('nothing in %s mode points to a query tool that is off', async (mode) => {
  const { fullDefinitions, instructions } = await toolsOf(TRADE, 'member', { mode, queryEnabled: false });
  expect(JSON.stringify([fullDefinitions, instructions])).not.toContain('trade_query');
});

test('a list points to query only if that can read its table', async () => {
  const tools = await descriptions('member');
  expect(tools.trade_customers_list).toMatch(/one related record meets them all.*use trade_query/);
  expect(tools.trade_contracts_list).not.toContain('trade_query');
});

test('each tool whose rows are narrowed says so, to those roles alone', async () => {
  const saysSo = async (role: string) =>
    Object.entries(await descriptions(role)).flatMap(([name, said]) => (/see only some/.test(said) ? name : []));
  expect(await saysSo('member')).toEqual([
    ...['customers', 'orders', 'lines'].flatMap((table) => [`trade_${table}_read`, `trade_${table}_list`]),
    'trade_query',
  ]);
  const tools = await descriptions('member');
  expect(tools.trade_query).toContain('only some rows of orders, lines,');
  expect(tools.trade_customers_list).not.toContain('only some customers');
  expect([...(await saysSo('finance')), ...(await saysSo('admin'))]).toEqual([]);
});

describe('describe', () => {
  async function described(args: object) {
    const tools = await toolsOf(TRADE, 'member', { mode: 'compact' });
    return JSON.parse((tools.resolve('trade_describe', args) as { json: string }).json);
  }

  test("gives several tables' columns and relations", async () => {
    const { tables } = await described({ tables: ['customers', 'orders', 'contracts'] });
    expect(tables).toMatchObject([
      {
        name: 'customers',
        key: ['id'],
        relations: [
          'tags (many tags on tags.id = any(customers.tags))',
          'orders (many orders on orders.customer = customers.id; you may see only some)',
        ],
      },
      {
        columns: expect.arrayContaining(['seller text', 'status text (new|paid)']),
        relations: ['customer (one customers on customers.id = orders.customer)'],
        note: expect.stringContaining('only some orders records'),
      },
      { note: 'A query cannot read it.' },
    ]);
    expect(JSON.stringify(tables)).not.toContain('credit');
  });

  test('gives the types that PostgreSQL has, and joins that run', async () => {
    const { tables } = await described({ tables: ['customers', 'orders'] });
    for (const { name, columns, relations } of tables) {
      for (const [, column, type] of columns.map((each: string) => /^(\w+) ([^(]+)/.exec(each)!)) {
        const sql = `select ${column}, null::${type} from ${name} limit 1`;
        const result = await stack.call('member', 'trade_query', { sql });
        expect(result.columns?.[0].type.replace('character varying', 'text'), `${sql} ${result.error?.message}`).toBe(
          result.columns?.[1].type ?? type,
        );
      }
      for (const [, target, on] of relations.map((each: string) => /\(\w+ (\w+) on (.*?)(;.*)?\)$/.exec(each)!)) {
        const sql = `select count(*) > 0 from ${name} join ${target} on ${on}`;
        expect(await stack.call('member', 'trade_query', { sql })).toMatchObject({ rows: [[true]] });
      }
    }
  });

  test('tells the two sides of a join apart where they are one table', async () => {
    const app = { name: 'trade', tables: [{ name: 'staff', aiAccess: true, fields: [relation('boss', 'staff')] }] };
    expect(JSON.stringify((await toolsOf(app)).definitions)).toContain('boss (one staff on other.id = staff.boss)');
  });

  test.each([
    [{ tables: ['payroll'] }, 'Unknown table "payroll".'],
    [{ tables: ['order'] }, 'Did you mean "orders"?'],
    [{ tables: [1] }, 'must be a list of at most 50 names'],
    [{}, 'Give "tables" or "tool".'],
  ])('refuses %j', async (args, message) => {
    await expect(described(args)).rejects.toThrow(message);
  });

  test('names the tables that do not fit one result', async () => {
    const fields = Array.from({ length: 100 }, (_, index) => text(`a_rather_long_name_for_a_field_${index}`));
    const names = Array.from({ length: 10 }, (_, index) => `wide_${index}`);
    const app = { name: 'trade', tables: names.map((name) => ({ name, aiAccess: true, fields })) };
    const tools = await toolsOf(app, 'member', { mode: 'compact' });
    const { json } = tools.resolve('trade_describe', { tables: names }) as { json: string };
    expect(json.length).toBeLessThan(32 * 1024);
    const { tables, note } = JSON.parse(json);
    expect(note).toContain(`for: ${names.slice(tables.length).join(', ')}.`);
  });
});

describe('eq twice across a to-many relation', () => {
  const both = (field: string, ...values: string[]) => values.map((value) => ({ field, op: 'eq', value }));
  const list = (args: object) => stack.call('member', 'trade_customers_list', args);

  test('is refused, since no one record has both values', async () => {
    const { error } = await list({ filter: both('orders.status', 'new', 'paid') });
    expect(error).toMatchObject({
      code: 'invalid_input',
      message: expect.stringMatching(/^"orders.status" has eq twice.*query tool/),
    });
  });

  test('is allowed where it can match', async () => {
    expect((await list({ filter: both('orders.status', 'new', 'paid'), match: 'any' })).records).toHaveLength(1);
    expect((await list({ filter: both('orders', '1', '2') })).records).toHaveLength(1);
  });
});

test('a batch gives ids, and whole records when asked or in a dry run', async () => {
  const calls = [{ tool: 'trade_tags_create', arguments: { data: { label: 'new' } } }];
  const batch = async (more: object) => (await stack.call('member', 'trade_batch', { calls, ...more })).results;
  expect(await batch({})).toEqual([{ record: { id: expect.any(String) } }]);
  expect(await batch({ returnRecords: true })).toMatchObject([{ record: { label: 'new' } }]);
  expect(await batch({ dryRun: true })).toMatchObject([{ record: { label: 'new' } }]);
});
