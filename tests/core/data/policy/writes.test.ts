import fc from 'fast-check';
import pg from 'pg';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import type { Stack } from '../../../support/index.js';
import { Coverage, onSurface } from './coverage.js';
import { sampleMixedWorlds } from './expression-worlds.js';
import { callsOf, turnsIn } from './random-writes.js';
import { describeWorld, serveWorlds, comparable } from './serve-worlds.js';
import { addIdleTriggers, byRecord, newChanges, predictedRows, storedRows } from './stored.js';
import { EFFORT, SEED, type World } from './worlds.js';
import { WriteModel } from './write-model.js';

const worlds = sampleMixedWorlds(SEED, { plain: 12, total: 36 });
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

/** The result, or the error's code and message. */
async function send({ world, role, surface, mode }: any, calls: any[]) {
  const toolOf = ({ kind, verb }: any) => `p_${kind}${world}_${verb}`;
  const [first] = calls;
  const dryRun = mode === 'dry run';
  let reply: Promise<any>;
  if (surface === 'mcp') {
    const members = calls.map((call) => ({ tool: toolOf(call), arguments: call.args }));
    reply =
      mode === 'alone'
        ? stack.call(role, toolOf(first), first.args)
        : stack.call(role, 'p_batch', { calls: members, dryRun, returnRecords: true });
  } else {
    const api = stack.trpc(role);
    const members = calls.map(({ kind, verb, args }) => ({ table: kind + world, operation: verb, arguments: args }));
    reply = (
      mode === 'alone'
        ? api.tables[first.kind + world][first.verb].mutate(first.args)
        : api.batch.mutate({ calls: members, dryRun })
    ).catch(({ data }: any) => ({ error: data.postern }));
  }
  const { error, ...result } = await reply;
  if (error?.code === -32602) return { result: mode === 'alone' ? 'forbidden' : 'invalid_input' };
  return { result: error?.code ?? comparable(result), message: error?.message };
}

const GUARDED = ['create', 'update', 'delete', 'link', 'lost link', 'cascade', 'set-null'];
const DONE = [
  'link from items',
  'link from tags',
  'cascade',
  'set-null',
  'batch',
  'dry run',
  'new parent',
  'default from id',
  'default from region',
  ...GUARDED.map((cause) => `guard allows ${cause}`),
];
const REFUSED = [
  'create refused for its result',
  'update refused for its result',
  'link refused by a table rule',
  'link refused by a row rule',
  'cascade refused by a rule',
  'hidden link',
  'restrict',
  'batch refused midway',
  'old parent refused',
  'new parent refused',
  "follow refuses for the parent's write rule",
  'masked field refused',
  ...GUARDED.map((cause) => `guard refuses ${cause}`),
  'guard refuses an admin',
  'guard refuses on null',
];
const REFUSED_TO_AI = ['link refused by aiAccess', 'cascade refused by aiAccess'];

/** Makes the calls in the model. Of a refusal only its causes count as met, and of a dry run nothing that it did. */
function predict(model: WriteModel, { mode }: any, calls: any[], newIds: string[] = []) {
  const outcome = mode === 'alone' ? model.transact(calls, newIds) : model.batch(calls, newIds, mode === 'dry run');
  const isRefused = typeof outcome === 'string';
  const possible = isRefused ? [...REFUSED, ...REFUSED_TO_AI] : mode === 'dry run' ? [mode] : DONE;
  const events = onSurface(
    model.surface,
    possible.filter((name) => model.events.has(name)),
  );
  return { result: Array.isArray(outcome) ? outcome[0] : outcome, isRefused, events };
}

test('writes, links, cascades and batches give the results, rows and change rows that the model predicts', async () => {
  const coverage = new Coverage([...DONE, ...REFUSED], REFUSED_TO_AI);
  let tried = 0;
  const property = fc.asyncProperty(turnsIn(worlds), async (planned) => {
    const world = worlds[planned.world]!;
    const modelOf = (rows: World['rows']) => new WriteModel({ ...world, rows }, planned.role, planned.surface);
    const calls = callsOf(modelOf(world.rows), planned);
    const trial = predict(modelOf(structuredClone(world.rows)), planned, calls);
    // Most calls are refused, and deletes would soon leave no rows, so fewer of those are sent.
    const deletes = calls.some(({ verb }) => verb === 'delete');
    if (tried++ % (trial.isRefused || deletes ? 14 : 3) !== 0 && !coverage.wants(trial.events)) return;

    const about = `${JSON.stringify(calls)} in ${describeWorld(world)}`;
    const { result, message } = await send(planned, calls);
    const newIds = (result.results ?? [result]).map(({ record }: any) => record?.id);
    const model = modelOf(world.rows);
    const predicted = predict(model, planned, calls, newIds);
    world.rows = model.world.rows;

    expect(result, about).toEqual(predicted.result);
    const guardMessage = message?.match(/Guard .* refuses\./)?.[0];
    expect(guardMessage, about).toBeOneOf(model.guardMessages.length > 0 ? model.guardMessages : [undefined]);
    expect(await storedRows(database, world), about).toEqual(predictedRows(world));
    expect(byRecord(await newChanges(database)), about).toEqual(byRecord(model.changes));
    coverage.count(predicted.events);
  });
  await fc.assert(property, { seed: SEED, endOnFailure: true, unbiased: true, numRuns: 8000 * EFFORT });
  expect(coverage.missing()).toEqual([]);
});
