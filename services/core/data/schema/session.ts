import { setTimeout as sleep } from 'node:timers/promises';
import type { Knex } from 'knex';
import type pg from 'pg';
import type { App } from '../../model/app.js';
import type { Database, Queryable } from '../../database/database.js';
import { SESSION_NAME } from '../../database/read-only-query.js';
import { TRANSACTION_SETTINGS } from '../../database/session-settings.js';
import type { Progress } from './progress.js';

/** What all the steps of one migration share. */
export interface Migrator {
  readonly database: Database;
  readonly app: App;
  readonly progress: Progress;
  /** How long to keep trying for a table that another session holds. */
  readonly lockWaitMs: number;
}

/** One of a migration's transactions. Nothing in it may wait for another connection from the pool. */
export interface MigrationSession
  extends Queryable, Omit<Migrator, 'database'>, Pick<Database, 'system' | 'auth' | 'schemaNames' | 'shares'> {
  /** For the schema builder. Text from an app file goes through `query`, because knex rewrites every `?`. */
  readonly knex: Knex.Transaction;
  /** For libraries that bring their own SQL. */
  readonly connection: pg.Client;
}

/** What a session's work gives when another migration is under way, so that it is run again later. */
export const NOT_YET = Symbol('not yet');

const POLL_MS = 250;

/** A conversion between dates, instants and text must not depend on the database's zone. */
export const MIGRATION_SETTINGS = `${TRANSACTION_SETTINGS}; set local time zone 'UTC'; set local statement_timeout = 0`;

/** One lock for the whole database, since apps with separate system schemas still share `public`. */
const TRY_LOCK = `select pg_try_advisory_xact_lock(hashtextextended('postern migration', 0)) as held`;

/** Runs `work` in a transaction that holds no lock against other migrations. */
export function inSession<Result>(
  { database, ...migrator }: Migrator,
  work: (session: MigrationSession) => Promise<Result>,
): Promise<Result> {
  const { system, auth, schemaNames, shares } = database;
  return database.withConnection({ lane: 'own' }, (connection) => {
    // Without values, the text may hold several statements.
    const query = async <Row>(sql: string, values: readonly unknown[] = []): Promise<Row[]> =>
      (await connection.query(sql, [...values])).rows as Row[];
    return database.knex.transaction(
      async (knex) => {
        await query(`${MIGRATION_SETTINGS}; set local lock_timeout = ${migrator.lockWaitMs}`);
        return work({ ...migrator, knex, connection, query, system, auth, schemaNames, shares });
      },
      // A stricter level would hide what another replica migrated just before this one got the lock.
      { connection, isolationLevel: 'read committed' },
    );
  });
}

/**
 * Runs `work` in one transaction, during which no other migration has one. It waits for its turn outside any
 * transaction, because a concurrent index build waits for those that are open.
 */
export async function inLockedSession<Result>(
  migrator: Migrator,
  work: (session: MigrationSession) => Promise<Result | typeof NOT_YET>,
): Promise<Result> {
  const attempt = (): Promise<Result | typeof NOT_YET> =>
    inSession(migrator, async (session) => {
      const [lock] = await session.query<{ held: boolean }>(TRY_LOCK);
      return lock!.held ? work(session) : NOT_YET;
    });
  let result = await attempt();
  if (result !== NOT_YET) return result;
  return migrator.progress.during('Waiting for another migration to end', async () => {
    while (result === NOT_YET) result = await sleep(POLL_MS).then(attempt);
    return result;
  });
}

/** Runs `work` and takes back all that it did, with the locks that it took. */
export async function rolledBack<Result>({ query }: MigrationSession, work: () => Promise<Result>): Promise<Result> {
  await query('savepoint trial');
  try {
    return await work();
  } finally {
    await query('rollback to trial; release trial');
  }
}

/** The extended protocol takes one statement, so SQL in an app file cannot carry a second. */
export async function runOne<Row>(connection: pg.ClientBase, text: string): Promise<Row[]> {
  return (await connection.query({ text, queryMode: 'extended' } as pg.QueryConfig)).rows as Row[];
}

/** Looks for other cores' connections. Behind a pooler our process id matches none, so the answer is always yes. */
export async function othersMayBeServing({ query, connection }: MigrationSession): Promise<boolean> {
  const others = await query(
    `select from pg_stat_activity where pid <> $1 and datname = current_database()
       and ${SESSION_NAME} = current_setting('application_name')`,
    [(connection as pg.Client & { processID: number }).processID],
  );
  return others.length > 0;
}
