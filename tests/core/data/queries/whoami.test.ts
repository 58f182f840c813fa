import { afterAll, beforeAll, expect, test } from 'vitest';
import { text } from '../../../support/fields.js';
import { eventually, startStack, type Stack } from '../../../support/index.js';

const OFFICE = {
  name: 'office',
  timeZone: 'Europe/Paris',
  auth: {
    strategies: [{ type: 'emailAndPassword' }],
    attributes: {
      self: { query: 'select id from staff where login = caller.id' },
      team: { query: 'select name from staff where boss = any(caller.self) order by name' },
      team_again: { query: 'select unnest(caller.team)' },
      well_paid: { query: 'select name from staff where salary > 100' },
      well_paid_again: { query: 'select unnest(caller.well_paid)' },
      phones: { query: 'select phone from staff order by id' },
      codes: { query: 'select code from vault' },
      ratios: { query: 'select 10 / divisor from staff order by id' },
      slots: { query: 'select id from slots order by id' },
      essays: { query: 'select essay from slots order by id' },
      region: { type: 'text' },
    },
  },
  tables: [
    {
      name: 'staff',
      aiAccess: { masks: { phone: "'…' || right(phone, 2)" } },
      permissions: { read: 'all', fields: [{ field: 'salary', read: ['admin'] }] },
      rowLevelPermissions: { read: { when: "name not ilike '%undercover%'" } },
      fields: [
        text('name'),
        text('login'),
        text('phone'),
        { name: 'salary', type: 'integer' },
        { name: 'divisor', type: 'integer' },
        { name: 'boss', type: 'relationship', relatedTable: 'staff' },
      ],
    },
    { name: 'slots', aiAccess: true, fields: [{ name: 'essay', type: 'long-text' }] },
    { name: 'vault', permissions: { read: ['admin'] }, fields: [text('code')] },
  ],
};

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ app: OFFICE, env: { MCP_TOOL_MODE: 'compact' } });
  await stack.sql(`
    insert into staff (name, login, phone, salary, divisor, boss) values
      ('Lead', 'token:member', '0101', 200, 1, null), ('Junior', null, '0202', 50, 2, 1), ('Undercover', null, '0303', 50, 0, 1);
    insert into slots (essay) select repeat('é', 500) from generate_series(1, 150);
    insert into vault (code) values ('swordfish')`);
});
afterAll(() => stack?.stop());

test('gives the caller, and only what its own query could find of each attribute', async () => {
  const before = Date.now();
  const { now, ...rest } = await stack.call('member', 'office_whoami');
  expect(rest).toEqual({
    rateLimit: { perMinute: expect.any(Number), perDay: expect.any(Number) },
    id: 'token:member',
    role: 'member',
    groups: [],
    timeZone: 'Europe/Paris',
    attributes: {
      self: ['1'],
      team: ['Junior'],
      team_again: ['Junior'],
      ratios: [10, 5],
      slots: Array.from({ length: 100 }, (_, index) => String(index + 1)),
      essays: ['é'.repeat(500), 'é'.repeat(500)],
      region: null,
    },
    _truncated: ['slots', 'essays'],
  });
  expect(Date.parse(now)).toBeGreaterThanOrEqual(before);
  expect(Date.parse(now)).toBeLessThanOrEqual(Date.now());
});

test('follows the role on tRPC, where nothing is masked for an AI', async () => {
  const { attributes } = await stack.trpc('member').whoami.query();
  expect(attributes.phones).toEqual(['0101', '0202']);
  expect(attributes).not.toHaveProperty('codes');
});

test('takes no argument', async () => {
  expect(await stack.call('member', 'office_whoami', { id: 'x' })).toMatchObject({ error: { code: 'invalid_input' } });
});

test('is audited on both surfaces, with the tables that it read', async () => {
  await stack.call('viewer', 'office_whoami');
  await stack.trpc('viewer').whoami.query();
  await eventually(async () => {
    const rows = await stack.sql(
      "select tool_name, table_names from system.ai_tool_calls where caller_id = 'token:viewer' order by tool_name",
    );
    expect(rows).toEqual(
      ['office_whoami', 'whoami'].map((tool_name) => ({ tool_name, table_names: ['staff', 'slots'] })),
    );
  });
});
