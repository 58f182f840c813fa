import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { text } from '../support/fields.js';
import { startStack, type Stack } from '../support/index.js';
import { automation, returning, step } from './build.js';

const read = (table: string, more = {}) => step('found', 'record.read', { table, id: 1, ...more });
const taking = (name: string, properties: object, action: object, schema = {}) =>
  automation(name, {}, [action], { trigger: { inputSchema: { type: 'object', properties, ...schema } } });
const writeRows = (operator: string, more = {}) =>
  step('put', `record.${operator}`, { table: 'clients', items: '{{trigger.data.rows}}', ...more });
const rowsOf = (items: object) => ({ rows: { type: 'array', items } });
const NAMED = { type: 'object', properties: { name: { type: 'string' } } };
const WITH_IBAN = { allOf: [{ $ref: '#/$defs/named' }, { properties: { iban: { type: 'string' } } }] };
const OPEN = rowsOf({ type: 'object' });

const app = {
  name: 'desk',
  tables: [
    {
      name: 'clients',
      fields: [text('name'), text('iban')],
      aiAccess: { fieldExposure: 'whitelist', whitelistFields: ['name'] },
    },
    { name: 'invoices', fields: [text('ref'), { name: 'client', type: 'relationship', relatedTable: 'clients' }] },
    { name: 'tips', fields: [text('body')], aiAccess: { operations: ['create'] } },
  ],
  automations: [
    automation('invoice', {}, [read('invoices')]),
    automation('tip', {}, [read('tips')]),
    automation('invoice-picked', {}, [read('invoices'), returning({ invoice: '{{found.record}}' })]),
    automation('invoice-named', {}, [read('invoices', { fields: ['ref', 'client.iban'] })]),
    taking('named', rowsOf(NAMED), writeRows('batchCreate', { runAs: 'system' })),
    taking('named-7', rowsOf(NAMED), writeRows('batchCreate'), { $schema: 'http://json-schema.org/draft-07/schema#' }),
    taking('with-iban', rowsOf(WITH_IBAN), writeRows('batchCreate'), { $defs: { named: NAMED } }),
    taking('and-others', rowsOf({ ...NAMED, additionalProperties: true }), writeRows('batchCreate')),
    taking('create', OPEN, writeRows('batchCreate')),
    taking('update', OPEN, writeRows('batchUpdate')),
    taking('upsert', OPEN, writeRows('batchUpsert', { matchField: 'name' })),
    taking('call', OPEN, step('call', 'automation.call', { name: 'add', inputData: '{{first trigger.data.rows}}' })),
    {
      name: 'add',
      trigger: { type: 'automation-call' },
      actions: [step('add', 'record.create', { table: 'clients', data: '{{trigger.input}}' })],
    },
  ],
};

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ app });
  await stack.sql(`insert into clients (name, iban) values ('Quince', 'PT50');
    insert into invoices (ref, client) values ('A-1', 1); insert into tips (body) values ('Anonymous')`);
});
afterAll(() => stack?.stop());

const run = (name: string, ...rows: object[]) =>
  stack.call('member', `desk_automation_${name}`, rows.length > 0 ? { rows } : {});
const overTrpc = (name: string, args?: object) => stack.trpc('member').automations[name].run.mutate(args);
const withIban = (iban: string) => stack.sql('select name from clients where iban = $1', [iban]);

describe('a record of a table that AI clients cannot read', () => {
  test.each(['invoice', 'tip'])('is its id alone when %s ends with it', async (name) => {
    expect((await run(name)).output).toEqual({ record: { id: '1' }, records: [{ id: '1' }] });
    expect((await overTrpc(name)).output.record).toHaveProperty('created_at');
  });

  test('is shown when the author picks it, or names its fields', async () => {
    expect((await run('invoice-picked')).output.invoice).toMatchObject({ ref: 'A-1' });
    expect((await run('invoice-named')).output.record).toEqual({
      id: '1',
      ref: 'A-1',
      client: { id: '1', iban: 'PT50' },
    });
  });
});

describe('an object that a step writes whole', () => {
  test.each(['named', 'named-7'])('takes only the properties that %s lists', async (name) => {
    const refusal = { code: 'invalid_input', message: '"rows.0.iban" is not a known property.' };
    expect((await run(name, { name: 'New', iban: 'Added' })).error).toMatchObject(refusal);
    await expect(overTrpc(name, { rows: [{ iban: 'Added' }] })).rejects.toMatchObject({ data: { postern: refusal } });
    expect((await run(name, { name: 'New' })).status).toBe('completed');
  });

  test('may hold an unlisted field that the author declares', async () => {
    await run('with-iban', { name: 'Declared', iban: 'DE89' });
    expect(await withIban('DE89')).toEqual([{ name: 'Declared' }]);
  });

  test.each([
    ['and-others', { name: 'New', iban: 'Added' }],
    ['create', { name: 'New', iban: 'Added' }],
    ['update', { id: '1', iban: 'Added' }],
    ['update', { id: '1', data: { iban: 'Added' } }],
    ['upsert', { name: 'Quince', iban: 'Added' }],
    ['call', { name: 'New', iban: 'Added' }],
  ])('keeps an AI client to the whitelist in %s %j', async (name, row) => {
    expect((await run(name, row)).error.message).toContain('"iban" is not a field that you can write');
    expect(await withIban('Added')).toEqual([]);
  });

  test('takes listed fields from an AI client, and any field over tRPC', async () => {
    expect((await run('update', { id: '1', data: { name: 'Quince' } })).output.updated).toBe(1);
    await overTrpc('and-others', { rows: [{ name: 'By a frontend', iban: 'FR76' }] });
    expect(await withIban('FR76')).toEqual([{ name: 'By a frontend' }]);
  });
});
