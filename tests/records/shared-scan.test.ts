import pg from 'pg';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { eventually, mcpToken, postJson, bearer } from '../support/index.js';
import { useLibrary, where } from './library.js';

const library = useLibrary();
const { call, add, sql } = library;
const ROLES = ['member', 'clerk'];
const starsOf = (stars: number) => ({ filter: [where('stars', 'eq', stars)], sort: ['-id'], limit: 2 });

beforeAll(async () => {
  for (const role of ROLES) for (const stars of [1, 1, 1, 2, 2, 3]) await add('reviews', { stars }, role);
});

/** The calls of a JSON-RPC batch reach the core in one turn. */
async function together(role: string, calls: readonly object[]) {
  const messages = calls.map((args, id) => ({
    jsonrpc: '2.0',
    id,
    method: 'tools/call',
    params: { name: 'lib_reviews_list', arguments: args },
  }));
  const { body } = await postJson(library.stack.mcpUrl, messages, bearer(mcpToken(role)));
  return (body as any[]).map(({ result }) => JSON.parse(result.content[0].text));
}

const statementsLike = (pattern: string) =>
  sql(
    `select from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid() and wait_event_type = 'Lock' and query like $1`,
    [pattern],
  );

test.each(ROLES)('pages and totals that share a statement equal those asked alone, as %s', async (role) => {
  const totals = (stars: number) => ({ filter: [where('stars', 'ne', stars)], groupBy: ['stars'], sort: ['-count'] });
  const calls = [1, 2, 3, 4].flatMap((stars) => [starsOf(stars), totals(stars)]);
  const alone = [];
  for (const args of calls) alone.push(await call('reviews_list', args, role));
  expect(alone.flatMap(({ records = [] }) => records.map(({ owner }: any) => owner))).toEqual(
    Array(5).fill(`token:${role}`),
  );
  expect(await together(role, calls)).toEqual(alone);
});

test('a shared statement that overruns is left, and its members run by themselves', async () => {
  const calls = [starsOf(1), starsOf(2)];
  const alone = [];
  for (const args of [...calls, ...calls, ...calls]) alone.push(await call('reviews_list', args));
  const holder = new pg.Client(library.stack.databaseUrl);
  await holder.connect();
  onTestFinished(() => holder.end());
  await holder.query('begin; lock table reviews');
  const waiting = together('member', calls);
  await eventually(async () => {
    expect(await statementsLike('select input.n as "#n"%')).toHaveLength(1);
    expect(await statementsLike('select (concat%')).toHaveLength(2);
  });
  await holder.query('rollback');
  expect(await waiting).toEqual(alone.slice(0, 2));
});
