import pg from 'pg';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import type { Stack } from '../../../support/index.js';
import { Dice } from './dice.js';
import { sampleMixedWorlds } from './expression-worlds.js';
import { RandomQueries, type QueryTable } from './random-queries.js';
import { Rights } from './rights.js';
import { describeWorld, serveWorlds } from './serve-worlds.js';
import { EFFORT, KINDS, POINTERS, ROLES, SEED } from './worlds.js';

const worlds = sampleMixedWorlds(SEED, { plain: 3, total: 12 });
let stack: Stack;
let copy: pg.Client;

beforeAll(async () => {
  stack = await serveWorlds(worlds);
  copy = new pg.Client({ connectionString: stack.databaseUrl, options: '-c jit=off' });
  await copy.connect();
});
afterAll(async () => {
  await copy?.end();
  await stack?.stop();
});
vi.setConfig({ testTimeout: 240_000 * EFFORT });

const TYPES: Record<string, string> = { name: 'text', owner: 'text', label: 'text', size: 'int', score: 'int' };

/** Makes a table of just what the model shows the caller. It tells the generator of a hidden field now and then. */
async function copyTable(rights: Rights, kind: string, dice: Dice): Promise<QueryTable> {
  const { index, rows, computed } = rights.world;
  const all = ['id', 'name', 'size', 'owner', ...Object.keys(computed[kind] ?? {}), POINTERS[kind]?.name ?? []].flat();
  const shown = all.filter((name) => rights.sees(kind, name));
  const records = rights
    .visible(kind)
    .map((row) => Object.fromEntries(shown.map((name) => [name, rights.callerView.value(kind, row, name)])));
  if (rights.offers(kind, 'list')) {
    const definitions = shown.map((name) => `${name} ${TYPES[name] ?? 'bigint'}`);
    await copy.query(
      `create table ${kind}${index} as select * from json_to_recordset('${JSON.stringify(records)}') given (${definitions})`,
    );
  }
  const columnsOf = (isText: boolean) => {
    const names = all.filter((name) => (TYPES[name] === 'text') === isText);
    const offered = names.filter((name) => shown.includes(name) || dice.oneIn(4));
    return (offered.length > 0 ? offered : names).map((name) => {
      const stored = rows[kind]!.map((row) => rights.systemView.value(kind, row, name));
      const unseen = stored.filter(
        (value) => value !== null && records.every((each) => `${each[name]}` !== `${value}`),
      );
      // A score that is a sum is a decimal.
      return { sql: name === 'score' ? 'score::int' : name, unseen: unseen.length > 0 ? unseen : [-99] };
    });
  };
  return { name: kind + index, numbers: columnsOf(false), texts: columnsOf(true) };
}

const NO_SUCH_NAME = 'no such name';

async function onCopy(text: string) {
  try {
    return (await copy.query({ text, rowMode: 'array' })).rows;
  } catch (error: any) {
    if (['42703', '42P01'].includes(error.code)) return NO_SUCH_NAME;
    if (error.code === '22012') return error.message;
    throw new Error(`${error.message} in ${text}`, { cause: error });
  }
}

async function throughPostern(surface: string, role: string, sql: string) {
  const { rows, error } = await (surface === 'mcp'
    ? stack.call(role, 'p_query', { sql })
    : stack
        .trpc(role)
        .query.query({ sql })
        .catch(({ data }: any) => ({ error: data.postern })));
  if (!error) return rows;
  if (/is not a (field|table)/.test(error.message)) return NO_SUCH_NAME;
  return /division by zero/.exec(error.message)?.[0] ?? error;
}

test('a query ends as it does on a copy that has only what the caller sees', async () => {
  const outcomes: unknown[] = [];
  const used = new Set<string>();
  const callers = ROLES.flatMap((role) => (['mcp', 'api'] as const).map((surface) => ({ role, surface })));
  for (const world of worlds) {
    for (const { role, surface } of callers) {
      const dice = Dice.seeded(SEED + outcomes.length);
      const rights = new Rights(world, role, surface);
      await copy.query('drop schema if exists copy cascade; create schema copy; set search_path = copy');
      const tables: QueryTable[] = [];
      for (const kind of KINDS) {
        const table = await copyTable(rights, kind, dice);
        if (rights.offers(kind, 'list') || dice.oneIn(4)) tables.push(table);
      }
      if (tables.length === 0) continue;
      await copy.query(
        `analyze ${KINDS.filter((kind) => rights.offers(kind, 'list')).map((kind) => kind + world.index)}`,
      );
      // All but the first are served by the statement that was kept.
      const { name, numbers, texts } = dice.pick(...tables);
      for (let id = 1; id <= 6; id++) {
        const sql = `select ${numbers.at(-1)!.sql}::int, ${texts.at(-1)!.sql} from ${name} where id = ${id}`;
        expect(await throughPostern(surface, role, sql), `${role} on ${surface}: ${sql}`).toEqual(await onCopy(sql));
      }
      for (let run = 0; run < (role === 'admin' ? 3 : 10) * EFFORT; run++) {
        const random = new RandomQueries(dice, tables);
        const sql = random.query();
        const [ours, theirs] = await Promise.all([throughPostern(surface, role, sql), onCopy(sql)]);
        expect(ours, `${role} on ${surface}: ${sql}\n${describeWorld(world)}`).toEqual(theirs);
        outcomes.push(ours);
        if (Array.isArray(ours) && ours.length > 0) random.used.forEach((name) => used.add(name));
      }
    }
  }
  const share = (holds: (outcome: unknown) => boolean) => outcomes.filter(holds).length / outcomes.length;
  expect(share((outcome) => Array.isArray(outcome) && outcome.length > 0)).toBeGreaterThan(0.2);
  for (const failure of [NO_SUCH_NAME, 'division by zero'])
    expect(
      share((outcome) => outcome === failure),
      failure,
    ).toBeGreaterThan(0.005);
  expect([...used]).toEqual(
    expect.arrayContaining(['exists', 'in', 'scalar', 'lateral', 'full join', 'union all', 'window', 'having', 'cte']),
  );
});
