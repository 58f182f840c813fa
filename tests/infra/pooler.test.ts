import { Kysely, sql } from 'kysely';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { findOrInstall } from '../../scripts/servers/binaries.js';
import { registerClient, sessionCookie, userTokens } from '../../scripts/servers/oauth.js';
import { PGBOUNCER, startPgBouncer } from '../../scripts/servers/pgbouncer.js';
import { Relay } from '../../scripts/servers/relay.js';
import type { ThrowawayServer } from '../../scripts/servers/throwaway.js';
import { checkConnection } from '../../services/core/database/health.js';
import { pooledDialect } from '../../services/core/features/identity/kysely-pool.js';
import {
  callTool,
  eventually,
  freshDatabase,
  openDatabase,
  postJson,
  retryIfBusy,
  settingsFor,
  sqlOn,
  startStack,
  type Stack,
} from '../support/index.js';

const title = { name: 'title', type: 'single-line-text' };
const appWith = (...fields: object[]) => ({
  name: 'desk',
  auth: { strategies: [{ type: 'emailAndPassword' }] },
  tables: [{ name: 'notes', fields, aiAccess: { bulk: { maxRows: 50 } } }],
});
const admin = { AUTH_ADMIN_EMAIL: 'admin@example.com', AUTH_ADMIN_PASSWORD: 'a long enough password' };

describe.skipIf(!findOrInstall(PGBOUNCER))('behind PgBouncer in transaction mode, with no setting', () => {
  let directUrl: string;
  let pooler: ThrowawayServer;
  let stack: Stack;
  let token: string;
  const call = (tool: string, args: object) => callTool(stack.mcpUrl, token, `desk_notes_${tool}`, args);

  beforeAll(async () => {
    directUrl = await freshDatabase();
    pooler = await startPgBouncer(directUrl, 4);
    const env = { DATABASE_URL: pooler.url, MCP_AUTH_STRATEGY: 'oauth2', ...admin };
    stack = await startStack({ app: appWith(title), env });
    const cookie = await sessionCookie(stack.coreUrl, admin.AUTH_ADMIN_EMAIL, admin.AUTH_ADMIN_PASSWORD);
    token = (await userTokens(stack.coreUrl, { cookie, clientId: await registerClient(stack.coreUrl) })).access_token;
  });
  afterAll(async () => {
    await stack?.stop();
    await pooler?.remove();
  });

  test('many calls of a signed-in user share few server connections, and all are audited', async () => {
    const titles = Array.from({ length: 40 }, (_, index) => `note ${index}`);
    const read = titles.map(async (text) => {
      const { record, error } = await retryIfBusy(() =>
        call('create', { data: { title: text }, idempotencyKey: text }),
      );
      expect(error).toBeUndefined();
      return (await retryIfBusy(() => call('read', { id: record.id }))).record.title;
    });
    expect(await Promise.all(read)).toEqual(titles);
    await eventually(async () =>
      expect(
        await stack.sql(`select from system.ai_tool_calls where tool_name not like 'account.%' and error_code is null`),
      ).toHaveLength(80),
    );
  });

  test('queries run, and leave neither their zone nor read-only mode on a server connection', async () => {
    const ask = (text: string) =>
      callTool(stack.mcpUrl, token, 'desk_query', { sql: text, timeZone: 'Asia/Kathmandu' });
    const zoned = `select max(to_char(timestamptz '2026-01-01Z', 'HH24:MI')) from notes`;
    const results = await Promise.all(Array.from({ length: 3 }, () => ask(zoned)));
    expect(results.map(({ rows }) => rows)).toEqual(Array(3).fill([['05:45']]));
    expect((await ask('select 1 from notes where title > 1')).error.message).toContain('at position 33');
    const left = `select from pg_sleep(0.05) where current_setting('timezone') = 'Asia/Kathmandu'
      or current_setting('transaction_read_only') = 'on'`;
    expect((await Promise.all(Array.from({ length: 4 }, () => stack.sql(left)))).flat()).toEqual([]);
  });

  test('bulk changes that race lose nothing, and a retry acts once', async () => {
    await stack.sql(`insert into notes (title) select 'bulk' from generate_series(1, 50)`);
    const args = { table: 'notes', operation: 'update', where: "title like 'bulk%'", set: { title: "title || '!'" } };
    const append = (idempotencyKey: string) =>
      callTool(stack.mcpUrl, token, 'desk_bulk', { ...args, expectRows: 50, idempotencyKey });
    const results = await Promise.all(['a', 'a', 'b', 'c'].map(append));
    expect(results.map(({ count }) => count)).toEqual([50, 50, 50, 50]);
    expect(await stack.sql(`select distinct title from notes where title like 'bulk%'`)).toEqual([
      { title: 'bulk!!!' },
    ]);
  });

  test('wrong passwords are counted exactly', async () => {
    const guess = { email: 'nobody@example.com', password: 'a wrong guess' };
    const guesses = Array.from({ length: 12 }, () => postJson(`${stack.coreUrl}/api/auth/sign-in/email`, guess));
    expect((await Promise.all(guesses)).map(({ status }) => status).sort()).toEqual([...Array(10).fill(401), 429, 429]);
  });

  test('a write still gives up on a locked row, and no setting stays on the server connection', async () => {
    const blocker = new pg.Client(directUrl);
    await blocker.connect();
    await blocker.query('begin; select from notes for update');
    const { error } = await call('update', { id: '1', data: { title: 'late' } });
    await blocker.end();
    expect(error.message).toContain('Another change is holding these records');
    for (let turn = 0; turn < 4; turn++) expect(await stack.sql('show lock_timeout')).toEqual([{ lock_timeout: '0' }]);
  });

  test('a reload migrates, and leaves no lock behind', async () => {
    stack.reload(appWith(title, { name: 'body', type: 'long-text' }));
    await eventually(async () => expect((await call('create', { data: { body: 'new' } })).record.body).toBe('new'));
    const locks = `select from pg_locks join pg_database d on d.oid = database
      where locktype = 'advisory' and datname = current_database()`;
    await eventually(async () => expect(await stack.sql(locks)).toHaveLength(0));
  });

  test('the limits hold for lone statements, transactions and sign-in', async () => {
    const database = openDatabase(pooler.url);
    const limits = `select current_setting('statement_timeout') as statement, current_setting('lock_timeout') as lock,
      current_setting('idle_in_transaction_session_timeout') as idle`;
    const signIn = new Kysely({ dialect: pooledDialect(database, { lane: 'anonymous' }) });
    const found = await Promise.all([
      database.query(limits),
      database.transaction((transaction) => transaction.query(limits)),
      sql
        .raw(limits)
        .execute(signIn)
        .then(({ rows }) => rows),
    ]);
    expect(found.flat()).toEqual(Array(3).fill({ statement: '10s', lock: '2s', idle: '8s' }));
  });

  test('a transaction whose link to the pooler goes silent loses its locks', async () => {
    const relay = await new Relay(pooler.url).start();
    const database = openDatabase(relay.url);
    const silenced = relay.silenceAfter('for update');
    const stuck = database.transaction((transaction) => transaction.query('select from notes for update'));
    const failed = expect(stuck).rejects.toThrow('nothing was done');
    onTestFinished(() => relay.remove());
    await silenced;
    await eventually(() => expect(stack.sql('select from notes for update nowait')).rejects.toThrow('lock'));
    await eventually(() => stack.sql('select from notes for update nowait'));
    await Promise.all([relay.remove(), failed]);
  });
});

describe.skipIf(!findOrInstall(PGBOUNCER))('with DATABASE_POOLER=false', () => {
  async function start(poolSize: number, overrides: Record<string, string | number>) {
    const pooler = await startPgBouncer(await freshDatabase(), poolSize, overrides);
    onTestFinished(() => pooler.remove());
    // Opens every server connection, so that the pooler has a choice.
    await Promise.all(Array.from({ length: poolSize }, () => sqlOn(pooler.url)('select pg_sleep(0.1)')));
    return checkConnection(settingsFor(pooler.url, { DATABASE_POOLER: 'false' }));
  }

  test.each([0, 1])('the start refuses transaction mode, with server_round_robin = %i', async (server_round_robin) => {
    await expect(start(2, { server_round_robin })).rejects.toThrow(/in transaction mode.*Remove the setting/);
  });

  test.each([1, 2])('the start takes session mode, with a pool of %i', async (poolSize) => {
    await expect(start(poolSize, { pool_mode: 'session' })).resolves.toBeUndefined();
  });
});
