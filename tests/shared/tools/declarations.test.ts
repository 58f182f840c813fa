import { describe, expect, test } from 'vitest';
import { ARGUMENTS, parseArguments } from '../../../services/core/data/records/arguments.js';
import { TABLE_VERBS } from '../../../shared/operation.js';
import { automation, step } from '../../core/features/automations/build.js';
import { appFile, runCli } from '../../support/index.js';
import { table, toolsOf } from './catalogs.js';

const app = {
  name: 'desk',
  tables: [table('notes')],
  automations: [automation('tidy', {}, [step('add', 'record.create', { table: 'notes', data: { title: 'A' } })])],
};
const full = await toolsOf(app, 'admin');
const compact = await toolsOf(app, 'admin', { mode: 'compact' });
const types = (await runCli(['types', appFile(app), '--role', 'member'])).stdout.replace(/^ *\/\*\*.*\n/gm, '');

const schemaOf = (name, tools = full) => tools.definitions.find((tool) => tool.name === `desk_${name}`).inputSchema;

/** The members of the object type that follows `opening` in the client types. */
function clientMembers(opening) {
  const [, body] = new RegExp(`${opening} \\{\\n([^}]*)\\}`).exec(types);
  return [...body.matchAll(/(\w+)(\??): (.*);/g)].map(([, name, mark, type]) => ({ name, required: !mark, type }));
}

function jsonTypeOf(typescript) {
  if (typescript.startsWith('readonly')) return 'array';
  if (typescript.endsWith('Data<T>')) return 'object';
  return { number: 'integer', boolean: 'boolean' }[typescript] ?? 'string';
}

const summary = (members) => new Set(members.map(({ name, type }) => `${name}: ${jsonTypeOf(type)}`));
const advertised = ({ properties }, aiOnly = []) =>
  new Set(Object.entries(properties).flatMap(([name, { type }]) => (aiOnly.includes(name) ? [] : `${name}: ${type}`)));
const requiredOf = (members) => members.filter(({ required }) => required).map(({ name }) => name);

/** A value that the schema allows, with every property present. */
function sample(schema) {
  if (schema.enum) return schema.enum.at(-1);
  if (schema.type === 'array') return [sample(schema.items)];
  if (schema.type !== 'object') return { string: '1', integer: schema.maximum, boolean: true }[schema.type];
  return Object.fromEntries(Object.entries(schema.properties ?? {}).map(([name, inner]) => [name, sample(inner)]));
}

const wrongFor = ({ type }) => (type === 'boolean' || type === 'integer' ? 'many' : true);

describe.each(TABLE_VERBS)('the %s tool', (verb) => {
  const schema = schemaOf(`notes_${verb}`);
  // Only AI calls have `offset`, which is checked before the rest.
  const { offset: _offset, ...args } = sample(schema);
  const parse = (given) => parseArguments(ARGUMENTS[verb], given);

  test('takes exactly the arguments that it advertises', () => {
    expect(parse(args)).toEqual(args);
    expect(() => parse({ ...args, other: 1 })).toThrow(`The arguments are ${Object.keys(args).join(', ')}.`);
  });

  test.each(Object.keys(args))('checks %s as it is advertised', (name) => {
    const { maximum, minimum } = schema.properties[name];
    for (const wrong of [wrongFor(schema.properties[name]), ...(maximum ? [minimum - 1, maximum + 1] : [])]) {
      expect(() => parse({ ...args, [name]: wrong })).toThrow(expect.objectContaining({ field: name }));
    }
    const without = () => parse({ ...args, [name]: undefined });
    if (schema.required?.includes(name)) expect(without).toThrow(expect.objectContaining({ field: name }));
    else expect(without).not.toThrow();
  });

  test('has the same arguments in the client types', () => {
    const members = clientMembers(`  ${verb}:(?= \\{\\n    \\w)`);
    const forGroups = verb === 'list' ? clientMembers('  aggregate:') : [];
    expect(summary([...members, ...forGroups])).toEqual(advertised(schema, ['offset']));
    expect(requiredOf(members)).toEqual(schema.required ?? []);
  });
});

test('a condition has the same parts and operators in the schema, the parser and the client types', () => {
  const { properties, required } = schemaOf('notes_list').properties.filter.items;
  const members = clientMembers('interface Condition<Field extends string>');
  const ops = properties.op.enum;
  expect(summary(members)).toEqual(advertised({ properties }));
  expect(requiredOf(members)).toEqual(required);
  expect(members.find(({ name }) => name === 'op').type).toBe(ops.map((op) => `"${op}"`).join(' | '));
  expect(() => parseArguments(ARGUMENTS.list, { filter: { field: 'title', op: 'matches' } })).toThrow(
    `must be one of ${ops.join(', ')}.`,
  );
});

test('batch and the run tools have the same arguments in the client types', () => {
  expect(summary(clientMembers('type BatchInput ='))).toEqual(advertised(schemaOf('batch'), ['returnRecords']));
  expect(summary(clientMembers('type RunArguments ='))).toEqual(
    advertised(schemaOf('automation_tidy'), ['outputCursor']),
  );
});

const call = { tool: 'desk_notes_create', arguments: {} };

test.each([
  ['batch', { calls: [call] }],
  ['write', call],
  ['find', {}],
  ['describe', { tool: call.tool, tables: ['notes'] }],
])('the %s tool checks each argument that it advertises, and takes no other', (name, needed) => {
  const schema = schemaOf(name, compact);
  const args = { ...sample(schema), ...needed };
  const resolve = (given) => compact.resolve(`desk_${name}`, given);
  expect(resolve(args)).toBeDefined();
  expect(() => resolve({ ...args, other: 1 })).toThrow(`takes ${Object.keys(schema.properties).join(' and ')}.`);
  for (const [field, property] of Object.entries(schema.properties)) {
    expect(() => resolve({ ...args, [field]: wrongFor(property) })).toThrow(expect.objectContaining({ field }));
  }
});
