import fc from 'fast-check';
import pg from 'pg';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import type { Stack } from '../../../support/index.js';
import { BulkModel, MAX_ROWS, type BulkCall, type Term } from './bulk-model.js';
import { CALLS_ON_PAIRS, orderedWorlds } from './bulk-worlds.js';
import { Coverage, onSurface } from './coverage.js';
import { Dice } from './dice.js';
import { sampleMixedWorlds } from './expression-worlds.js';
import { comparable, describeWorld, serveWorlds } from './serve-worlds.js';
import { addIdleTriggers, byRecord, newChanges, predictedRows, restoreRows, storedRows } from './stored.js';
import { EFFORT, KINDS, OWNERS, POINTERS, SEED, WORDS, type World } from './worlds.js';

const sampled = sampleMixedWorlds(SEED + 1, { plain: 5, total: 20 });
const ordered = orderedWorlds(sampled.length);
const worlds = [...sampled, ...ordered];
for (const { aiAccess } of worlds.flatMap(({ rules }) => Object.values(rules))) {
  const offers = (verb: string) => aiAccess.operations?.includes(verb) ?? true;
  if (aiAccess && offers('list') && (offers('update') || offers('delete'))) aiAccess.bulk = { maxRows: MAX_ROWS };
}

let stack: Stack;
let database: pg.Client;
vi.setConfig({ testTimeout: 240_000 * EFFORT });

beforeAll(async () => {
  stack = await serveWorlds(worlds);
  database = new pg.Client(stack.databaseUrl);
  await database.connect();
  await addIdleTriggers(database, worlds);
});
afterAll(async () => {
  await database?.end();
  await stack?.stop();
});

function randomCall(dice: Dice, model: BulkModel): BulkCall {
  const kind = dice.pick(...KINDS);
  const verb = dice.pick('update', 'update', 'delete');
  const pointer = POINTERS[kind]?.name;
  const path = (name: string) => (pointer && dice.oneIn(5) ? `${pointer}.${name}` : name);
  const id = () => String(dice.pick(1, 2, 3, 4, 5, 6, 7, 8, 9));
  const condition = () =>
    dice.either<BulkCall['filter'][number]>(
      () => ({ field: 'id', op: dice.pick('lt', 'gte'), value: Number(id()) }),
      () => ({ field: path('size'), op: dice.pick('eq', 'lt', 'gte'), value: dice.pick(1, 2) }),
      () => ({ field: path('name'), op: 'eq', value: dice.pick(...WORDS) }),
      () => ({ field: path('owner'), op: dice.pick('isNull', 'isNotNull') }),
    );
  const assignment = () =>
    dice.either<[string, Term]>(
      () => ['size', dice.pick({ field: path('size'), plus: dice.pick(1, -1) }, { value: dice.pick(0, 2, null) })],
      () => ['name', dice.pick({ field: path('name') }, { field: 'owner' }, { value: dice.pick(...WORDS) })],
      () => ['owner', { value: dice.pick(...OWNERS, null) }],
      () => (pointer ? [pointer, { value: dice.oneIn(5) ? null : id() }] : ['size', { value: 1 }]),
    );
  // One refused record refuses the call, so most calls aim at those that may be changed.
  const changeable = model.visible(kind).filter((row) => model.permits(kind, verb, row) && !dice.oneIn(3));
  const values = changeable.map((row) => row.id);
  const aim = values.length > 0 && !dice.oneIn(3) ? [{ field: 'id', op: 'in', values }] : undefined;
  const several = <Item>(make: () => Item) => Array.from({ length: dice.pick(1, 1, 2) }, make);
  const set = verb === 'update' ? Object.fromEntries(several(assignment)) : {};
  return {
    kind,
    verb,
    filter: aim ? [...aim, ...(dice.oneIn(3) ? [condition()] : [])] : several(condition),
    set,
    dryRun: dice.oneIn(verb === 'delete' ? 3 : 8),
  };
}

const OPERATORS: Record<string, string> = { eq: '=', lt: '<', gte: '>=', isNull: 'is null', isNotNull: 'is not null' };
const constant = (value: unknown) => (typeof value === 'string' ? `'${value}'` : String(value ?? 'null'));
const sqlOf = (term: Term) =>
  'value' in term ? constant(term.value) : term.field + (term.plus ? ` + ${term.plus}` : '');

async function send({ index }: World, role: string, surface: string, call: BulkCall, expectRows: number) {
  const conditions = call.filter.map(({ field, op, value, values }) =>
    values ? `${field} in (${values})` : `${field} ${OPERATORS[op]} ${value ? constant(value) : ''}`,
  );
  const set = Object.fromEntries(Object.entries(call.set).map(([name, term]) => [name, sqlOf(term)]));
  const args = {
    table: call.kind + index,
    operation: call.verb,
    where: conditions.join(' and '),
    set,
    expectRows,
    dryRun: call.dryRun,
  };
  const { error, ...result } = await (surface === 'mcp'
    ? stack.call(role, 'p_bulk', args)
    : stack
        .trpc(role)
        .bulk.mutate(args)
        .catch(({ data }: any) => ({ error: data.postern })));
  return {
    result: error?.code === -32602 ? 'forbidden' : (error?.code ?? comparable(result)),
    message: error?.message,
  };
}

const GUARDED = ['update', 'delete', 'cascade', 'lost link'];
const DONE = ['update of several', 'delete of several', 'dry run', 'cascade', 'set-null', 'new parent'].concat(
  GUARDED.map((cause) => `guard allows ${cause}`),
  ['mask in filter'],
);
const REFUSED = [
  'later record refused',
  'update refused for its result',
  'cascade refused by a rule',
  'restrict',
].concat(
  GUARDED.flatMap((cause) => [`guard refuses ${cause}`, `guard refuses ${cause} in its turn`]),
  ['old parent refused', 'new parent refused', 'masked field refused', 'hidden link'],
);
const REFUSED_TO_AI = ['too many', 'cascade refused by aiAccess'];

function predict(model: BulkModel, call: BulkCall) {
  const result = model.bulk(call);
  const isRefused = typeof result === 'string';
  const possible = isRefused ? [...REFUSED, ...REFUSED_TO_AI] : call.dryRun ? ['dry run'] : DONE;
  return {
    result,
    isRefused,
    events: onSurface(
      model.surface,
      possible.filter((name) => model.events.has(name)),
    ),
  };
}

function countOf(model: BulkModel, { kind, filter }: BulkCall) {
  return model.visible(kind).filter((row) => model.matches(kind, row, filter, 'all')).length;
}

test('a bulk change gives the result, rows and change rows of the single writes in the model', async () => {
  const coverage = new Coverage([...DONE, ...REFUSED], REFUSED_TO_AI);
  let tried = 0;
  async function compare(world: World, role: string, surface: string, call: BulkCall) {
    const model = new BulkModel({ ...world, rows: structuredClone(world.rows) }, role, surface);
    const predicted = predict(model, call);
    // Most calls are refused, so fewer of those are sent.
    if (tried++ % (predicted.isRefused ? 25 : 11) !== 0 && !coverage.wants(predicted.events)) return;

    const about = `${JSON.stringify({ role, surface, call })} in ${describeWorld(world)}`;
    const count = countOf(new BulkModel(world, role, surface), call);
    const { result, message } = await send(world, role, surface, call, count);

    expect(result, `${message} ${about}`).toEqual(predicted.result);
    expect(message?.match(/^Record "(\d+)"/)?.[1], about).toBe(model.failedId);
    expect(await storedRows(database, world), about).toEqual(predictedRows(model.world));
    expect(byRecord(await newChanges(database)), about).toEqual(byRecord(model.changes));
    coverage.count(predicted.events);
    if (model.changes.length > 0) await restoreRows(database, world);
  }

  const property = fc.asyncProperty(fc.gen(), async (generate) => {
    const dice = new Dice(generate);
    const world = dice.pick(...worlds);
    const role = dice.pick('member', 'clerk', 'member', 'clerk', 'admin', 'viewer');
    const surface = dice.pick('mcp', 'api');
    await compare(world, role, surface, randomCall(dice, new BulkModel(world, role, surface)));
  });
  await fc.assert(property, { seed: SEED, endOnFailure: true, unbiased: true, numRuns: 4000 * EFFORT });
  for (const world of ordered) {
    for (const call of CALLS_ON_PAIRS)
      for (const surface of ['mcp', 'api']) await compare(world, 'member', surface, call);
  }
  expect(coverage.missing()).toEqual([]);
});
