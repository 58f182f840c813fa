import { expect, test } from 'vitest';
import { text } from '../../../support/fields.js';
import { addNote, automation, NOTES } from '../../features/automations/build.js';
import { errorsOf, load, table } from './support.js';

const auth = { roles: [{ name: 'manager' }], groups: [{ name: 'finance' }], attributes: { region: { type: 'text' } } };
const permissions = { read: 'authenticated', create: ['member'], update: ['member'], delete: ['member'] };
const appWith = (aiAccess: object, more = {}) => ({
  auth,
  tables: [table('orders', [text('status'), text('cost')], { aiAccess, permissions, ...more })],
});
const rule = (keys: object) => ({ approval: [{ by: ['manager'], ...keys }] });

test('a rule and a limit bind all three operations, and a request waits a day, unless they say otherwise', async () => {
  const { tables, warnings } = await load(appWith({ ...rule({}), limits: [{ rows: 5, per: '90m' }] }));
  const operations = ['create', 'update', 'delete'];
  expect(tables.get('orders')).toMatchObject({
    approvalRules: [{ operations, requirement: { by: ['manager'], expiresMs: 86_400_000 } }],
    budgets: [{ operations, rows: 5, perMs: 5_400_000 }],
  });
  expect(warnings).toEqual([]);
});

test.each([
  [rule({ by: undefined }), 'approval[0].by: is required'],
  [rule({ by: 'manager' }), 'must be a list such as [manager]'],
  [rule({ by: [] }), 'approval[0].by'],
  [rule({ by: ['manger'] }), 'Did you mean "manager"?'],
  [rule({ by: ['group:finace'] }), 'Did you mean "finance"?'],
  [rule({ by: ['authenticated'] }), 'must be a role, group:<name> or caller'],
  [rule({ by: ['viewer'] }), 'a viewer never changes anything'],
  [rule({ expires: 4 }), 'such as 30s, 15m, 4h or 7d'],
  [rule({ expires: '400d' }), 'must be at most 366d'],
  [rule({ overRows: 0 }), 'approval[0].overRows'],
  [rule({ operations: ['read'] }), 'approval[0].operations[0]'],
  [rule({ wen: 'true' }), 'Did you mean "when"?'],
  [rule({ when: "new.staus = 'a'" }), 'Did you mean "status"?'],
  [rule({ when: 'new.status' }), 'where a condition belongs'],
  [rule({ when: "old.status = 'a'", operations: ['create'] }), 'when: reads old, which is null on every create'],
  [{ approval: { by: ['manager'] } }, 'approval: must be a list'],
  [{ limits: [{ rows: 5 }] }, 'limits[0].per: is required'],
  [{ limits: [{ rows: 5, per: 'hour' }] }, 'such as 30s, 15m, 4h or 7d'],
  [{ limits: [{ rows: 0, per: '1h' }] }, 'limits[0].rows'],
])('%j is an error', async (aiAccess, error) => {
  expect(await errorsOf(appWith(aiAccess))).toEqual([expect.stringContaining(error)]);
});

test.each([
  [appWith({}, rule({})), 'belongs under aiAccess'],
  [appWith(rule({}), { source: {} }), 'needs a primaryKey'],
  [
    {
      auth,
      tables: [NOTES],
      automations: [automation('add', {}, [addNote('add', 'x')], { approval: { by: ['manager'] } })],
    },
    'belongs under aiAccess',
  ],
  [
    {
      auth,
      tables: [NOTES],
      automations: [
        automation('add', {}, [addNote('add', 'x')], { aiAccess: { approval: { by: ['manager'], when: 'true' } } }),
      ],
    },
    'approval.when',
  ],
])('an approval that would not bind is an error: %#', async (app, error) => {
  expect(await errorsOf(app)).toContainEqual(expect.stringContaining(error));
});

const costFor = (role: string) => ({ permissions: { ...permissions, fields: [{ field: 'cost', read: [role] }] } });
const onCost = rule({ when: "new.cost = 'high'", operations: ['update'] });

test.each([
  [
    appWith(rule({}), { permissions: { ...permissions, read: ['member'] } }),
    'manager cannot read orders, and so can decide none',
  ],
  [appWith(onCost, costFor('member')), 'manager cannot read cost, and so cannot decide'],
  [appWith(onCost, costFor('manager')), 'which member cannot read. Whether a call is held gives that away'],
  [
    appWith(rule({ when: 'exists (select from orders o where o.status = caller.region)' })),
    'can be false for a caller who has no region',
  ],
])('validate warns: %#', async (app, warning) => {
  expect((await load(app)).warnings).toEqual([expect.stringContaining(warning)]);
});
