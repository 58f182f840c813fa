import fc from 'fast-check';
import pg from 'pg';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import type { Stack } from '../../../support/index.js';
import { agent, ALL_ACTIONS } from '../../features/agents/desk-app.js';
import { calling, chatWith, startProvider, type ScriptedProvider } from '../../features/agents/scripted-provider.js';
import { automation, step } from '../../features/automations/build.js';
import { ApprovalModel, sampleApprovalWorlds } from './approval-model.js';
import { Coverage, onSurface } from './coverage.js';
import { callsOf, turnsIn } from './random-writes.js';
import { describeWorld, serveWorlds } from './serve-worlds.js';
import { addIdleTriggers, byRecord, newChanges, predictedRows, storedRows } from './stored.js';
import { EFFORT, KINDS, SEED, type World } from './worlds.js';

const worlds = sampleApprovalWorlds(SEED + 2, 18);
const PATHS = ['alone', 'compact', 'key', 'batch', 'dry run', 'bulk', 'bulk dry run', 'step', 'system', 'agent'];
const LONE_PATHS = ['alone', 'compact', 'step', 'system', 'agent'];
let stack: Stack;
let database: pg.Client;
let provider: ScriptedProvider;
vi.setConfig({ testTimeout: 240_000 * EFFORT, hookTimeout: 120_000 });

function runnablesOf({ index }: World) {
  const [id, data] = ['{{trigger.data.id}}', '{{trigger.data.data}}'];
  return KINDS.flatMap((kind) =>
    Object.entries({ create: { data }, update: { id, data }, delete: { id } }).flatMap(([verb, props]) =>
      ['step', 'system'].map((path) =>
        automation(
          `${path}-${kind}${index}-${verb}`,
          { id: 'string', data: 'object' },
          [
            step('write', `record.${verb}`, {
              table: kind + index,
              ...props,
              ...(path === 'system' && { runAs: path }),
            }),
          ],
          { trigger: { requiredRole: undefined }, permissions: { trigger: 'authenticated' } },
        ),
      ),
    ),
  );
}

beforeAll(async () => {
  provider = await startProvider();
  const limits = { maxActionsPerMinute: 1e6, maxTokensPerDay: 1e9 };
  const agents = worlds.map(({ index }) =>
    agent(`agent${index}`, {
      role: 'admin',
      limits,
      tools: { tables: KINDS.map((kind) => kind + index), actions: ALL_ACTIONS },
    }),
  );
  // With this many tools, `auto` serves the compact ones and the full ones too.
  stack = await serveWorlds(
    worlds,
    { agents, automations: worlds.flatMap(runnablesOf) },
    { ...provider.env, MCP_TOOL_MODE: 'auto' },
  );
  database = new pg.Client(stack.databaseUrl);
  await database.connect();
  await addIdleTriggers(database, worlds);
});
afterAll(async () => {
  provider?.close();
  await database?.end();
  await stack?.stop();
});

/** The first call's change, for its record and the next two. */
function bulkOf({ kind, verb, args }: any, dryRun: boolean) {
  const values = [0, 1, 2].map((more) => String(Number(args.id ?? 1) + more));
  const set = verb === 'delete' ? {} : { size: { value: args.data.size ?? 3 } };
  return {
    kind,
    verb: verb === 'delete' ? verb : 'update',
    filter: [{ field: 'id', op: 'in', values }],
    set,
    dryRun,
  } as const;
}

/** Gives a number for a bulk change, a text for a refusal, and otherwise the results. A dry run is made for real. */
function make(model: ApprovalModel, path: string, calls: any[], newIds: string[] = []) {
  if (path.startsWith('bulk')) {
    const outcome = model.bulk(bulkOf(calls[0], false) as any);
    return typeof outcome === 'string' ? outcome : outcome.count;
  }
  const unused = [...newIds];
  return model.transact(
    calls,
    calls.map(({ verb }) => (verb === 'create' ? unused.shift() : undefined)),
  );
}

/** Gives the error, if there is one. */
async function send({ world, role, path }: any, calls: any[], count: unknown, key: string) {
  const toolOf = ({ kind, verb }: any) => `p_${kind}${world}_${verb}`;
  const [first] = calls;
  const dryRun = path.endsWith('dry run');
  const call = async (tool: string, args: object) => (await stack.call(role, tool, args)).error;
  if (path === 'alone') return call(toolOf(first), first.args);
  if (path === 'key') return call(toolOf(first), { ...first.args, idempotencyKey: key });
  if (path === 'compact')
    return call(first.verb === 'delete' ? 'p_delete' : 'p_write', { tool: toolOf(first), arguments: first.args });
  if (path === 'step' || path === 'system')
    return call(`p_automation_${path}-${first.kind}${world}-${first.verb}`, first.args);
  if (path === 'agent') {
    provider.play(calling([toolOf(first), first.args]));
    return (await chatWith(stack, `agent${world}`, role)).body.toolCalls[0].error;
  }
  if (!path.startsWith('bulk'))
    return call('p_batch', { calls: calls.map((each) => ({ tool: toolOf(each), arguments: each.args })), dryRun });
  const { kind, verb, filter, set } = bulkOf(first, dryRun);
  const sql = { where: `id in (${filter[0].values})`, set: set.size && { size: set.size.value } };
  return call('p_bulk', { table: kind + world, operation: verb, ...sql, expectRows: count, dryRun });
}

const CAUSES = ['create', 'update', 'delete', 'link', 'lost link', 'cascade', 'set-null'];
const CASES = [
  ...CAUSES.flatMap((cause) => [`holds ${cause}`, `holds ${cause} always`, `passes ${cause}`]),
  'holds null',
  'over its rows',
  'within its rows',
  ...[...PATHS, 'one statement'].flatMap((path) =>
    ['approval_pending', 'limit_reached', 'done'].map((outcome) => `${path} ${outcome}`),
  ),
];

test('on every path, a call is held, limited or made as the model predicts, and its approval makes it once', async () => {
  const coverage = new Coverage([], CASES);
  const spent = new Map<string, number>();
  const approver = stack.trpc('admin').approvals;
  const turns = fc.record({
    turn: turnsIn(worlds),
    role: fc.constantFrom('member', 'clerk'),
    path: fc.constantFrom(...PATHS),
  });
  let tried = 0;
  const property = fc.asyncProperty(turns, async ({ turn, role, path }) => {
    const planned = { ...turn, role, path, mode: path === 'batch' || path === 'dry run' ? 'batch' : 'alone' };
    const world = worlds[planned.world]!;
    const modelOf = (rows: World['rows']) => new ApprovalModel({ ...world, rows }, role, path === 'system');
    const calls = callsOf(modelOf(world.rows), planned);
    const trial = modelOf(structuredClone(world.rows));
    const outcome = make(trial, path, calls);
    // The other tests are about refusals.
    if (typeof outcome === 'string') return;
    const [rules, spending] = [trial.holdingRules(), trial.spending()];
    const isOver = spending.some(({ budget, rows, most }) => (spent.get(budget) ?? 0) + rows > most);
    const code = isOver ? 'limit_reached' : rules.length > 0 ? 'approval_pending' : undefined;
    const isDry = path.endsWith('dry run');
    const isLone = LONE_PATHS.includes(path) && trial.fitsOneStatement(calls[0]);
    const endings = [path, ...(isLone ? ['one statement'] : [])].map((way) => `${way} ${code ?? 'done'}`);
    const events = onSurface('mcp', [...endings, ...(isOver || isDry ? [] : trial.events)]);
    // Such a limit is reached only once earlier calls have used it up.
    const leadsTo = isLone && spending.length > 0 ? onSurface('mcp', ['one statement limit_reached']) : [];
    const deletes = calls.some(({ verb }) => verb === 'delete');
    if (tried++ % (deletes && !code ? 100 : 25) !== 0 && !coverage.wants([...events, ...leadsTo])) return;
    coverage.count(events);

    const about = `${JSON.stringify({ role, path, calls })} in ${describeWorld(world)}`;
    const sendIt = () => send(planned, calls, outcome, `key ${tried}`);
    const error = await sendIt();
    expect(error?.code, `${error?.message} ${about}`).toBe(isDry ? undefined : code);
    if (code || isDry) {
      expect(await newChanges(database), about).toEqual([]);
      expect(await storedRows(database, world), about).toEqual(predictedRows(world));
    }
    if (isDry) return;
    if (isOver) {
      // Time passes now and then, which frees every budget.
      if (tried % 4 !== 0) return;
      await database.query(`update system.budget_spends set created_at = created_at - interval '2 days'`);
      return spent.clear();
    }
    if (code) {
      const { id } = error.approval;
      expect((await sendIt()).approval.id, about).toBe(id);
      const { requirements, fromModel } = await approver.get.query({ id, limit: 200 });
      expect(requirements.map(({ source }: any) => source).sort(), about).toEqual(rules.sort());
      const isStored = (table: string, recordId: string) =>
        world.rows[table.replace(/\d+$/, '')]!.some((row) => row.id === recordId);
      const outline = (changes: any[]) =>
        changes
          .map(
            ({ table, operation, id: own, recordId = own }) =>
              `${operation} ${table} ${isStored(table, recordId) ? recordId : 'new'}`,
          )
          .sort();
      expect(outline(fromModel.changes), about).toEqual(outline(trial.shownChanges()));
      // Deletes would soon leave no rows.
      if (tried % (deletes ? 3 : 1) !== 0) return void (await approver.reject.mutate({ id, reason: 'No.' }));
      expect(await approver.approve.mutate({ id }), about).toEqual({ id, status: 'applied' });
    }
    // A replay neither asks, nor spends, nor acts.
    if (path === 'key') expect(await sendIt(), about).toBeUndefined();

    const changes = await newChanges(database);
    const model = modelOf(world.rows);
    make(
      model,
      path,
      calls,
      changes.flatMap(({ operation, id }) => (operation === 'create' ? id : [])),
    );
    world.rows = model.world.rows;
    for (const { budget, rows } of spending) spent.set(budget, (spent.get(budget) ?? 0) + rows);
    expect(await storedRows(database, world), about).toEqual(predictedRows(world));
    expect(byRecord(changes), about).toEqual(byRecord(model.changes));
  });
  await fc.assert(property, { seed: SEED, endOnFailure: true, unbiased: true, numRuns: 6000 * EFFORT });
  expect(coverage.missing()).toEqual([]);
  expect((await database.query(`select from system.approval_requests where status = 'pending'`)).rows).toEqual([]);
});
