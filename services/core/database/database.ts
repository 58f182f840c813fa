import createKnex, { type Knex } from 'knex';
import pg from 'pg';
import { Histogram } from 'prom-client';
import { PosternError } from '../../../shared/errors.js';
import { LIMITS } from '../../../shared/limits.js';
import { log } from '../../../shared/log.js';
import { tracer } from '../../../shared/tracing/tracer.js';
import { Admission, POOL_WAIT_MS, type Claim } from './admission.js';
import type { DatabaseSettings } from './settings.js';
import { quoteName } from './sql-text.js';
import { StatementNames } from './statement-names.js';

export interface Queryable {
  /** Runs one statement with `$1` parameters. PostgreSQL's refusals arrive as `pg.DatabaseError`. */
  query<Row>(sql: string, values?: readonly unknown[]): Promise<Row[]>;
}

export interface Transaction extends Queryable {
  /** Runs work that may fail without spoiling the transaction. */
  savepoint<Result>(work: () => Promise<Result>): Promise<Result>;
}

export const LOCK_TIMEOUT_MS = 2000;
/** Ends the wait when the server is frozen and so cannot enforce its own timeout. */
const CLIENT_TIMEOUT_MS = LIMITS.statementMs + 2000;
const QUICK: Claim = { lane: 'quick' };
/**
 * Ids, cursors and durations are made from PostgreSQL's text, which a database's own defaults could respell or round.
 * JIT would compile each of an expansion's subqueries, only to run them for one page.
 */
const sessionSettings = (set: string): string =>
  `${set} datestyle = 'ISO'; ${set} intervalstyle = 'postgres'; ${set} extra_float_digits = 1; ${set} jit = off`;
const BEGIN_WITH_SETTINGS = `begin; set local statement_timeout = ${LIMITS.statementMs}; set local lock_timeout = ${LOCK_TIMEOUT_MS}; ${sessionSettings('set local')}`;

function applySessionSettings(connection: pg.Client, done: (error: unknown) => void): void {
  connection.query(sessionSettings('set'), done);
}

const poolWait = new Histogram({
  name: 'postern_database_pool_wait_seconds',
  help: 'Time spent waiting for a PostgreSQL connection',
  buckets: [0.001, 0.01, 0.1, 0.5, 1, 2],
});

/** The connection broke, as opposed to PostgreSQL refusing a statement. Classes 08 and 57P are shutdowns. */
function isDisconnect(error: unknown): boolean {
  return !(error instanceof pg.DatabaseError) || /^(08|57P)/.test(error.code ?? '');
}

function unreachable(): PosternError {
  return new PosternError('unavailable', 'The database is not reachable and nothing was done. Try again shortly.');
}

function outcomeUnknown(): PosternError {
  return new PosternError(
    'unavailable',
    'The database connection was lost, so the outcome of this write is unknown. Check whether it happened before you repeat it, or repeat it with the same idempotencyKey.',
  );
}

export function connectionOptions({ DATABASE_URL, DATABASE_POOLER }: DatabaseSettings): pg.ClientConfig {
  return {
    connectionString: DATABASE_URL,
    application_name: 'postern',
    ...(!DATABASE_POOLER && { statement_timeout: LIMITS.statementMs, lock_timeout: LOCK_TIMEOUT_MS }),
  };
}

/** The one path to PostgreSQL. knex owns the pool and builds DDL; hot statements go straight to its pg connections. */
export class Database implements Queryable {
  readonly knex: Knex;
  readonly admission: Admission;
  readonly schemaNames: { readonly system: string; readonly auth: string };
  /** Postern's own schemas, quoted for use in SQL. */
  readonly system: string;
  readonly auth: string;
  readonly #pooled: boolean;
  readonly #names: StatementNames | undefined;

  /** `embedded` is PGlite, where named statements collide across connections. */
  constructor(settings: DatabaseSettings, { embedded = false }: { embedded?: boolean } = {}) {
    const poolSize = embedded ? 1 : settings.DATABASE_POOL_SIZE;
    this.#pooled = settings.DATABASE_POOLER;
    this.#names = this.#pooled || embedded ? undefined : new StatementNames();
    this.admission = new Admission(poolSize);
    this.schemaNames = { system: settings.DATABASE_SYSTEM_SCHEMA, auth: settings.DATABASE_AUTH_SCHEMA };
    this.system = quoteName(this.schemaNames.system);
    this.auth = quoteName(this.schemaNames.auth);
    this.knex = createKnex({
      client: 'pg',
      connection: {
        ...connectionOptions(settings),
        connectionTimeoutMillis: POOL_WAIT_MS,
        keepAlive: true,
      } as Knex.PgConnectionConfig,
      pool: {
        min: embedded ? 1 : 0,
        max: poolSize,
        idleTimeoutMillis: 300_000,
        ...(!this.#pooled && { afterCreate: applySessionSettings }),
      },
      acquireConnectionTimeout: POOL_WAIT_MS,
      compileSqlOnError: false,
      log: { warn: (message) => log.debug(String(message)), error: (message) => log.error(String(message)) },
    });
  }

  /** Runs one statement, which commits by itself. Pass the `write` lane for anything that changes data. */
  query<Row>(sql: string, values: readonly unknown[] = [], claim: Claim = QUICK): Promise<Row[]> {
    if (this.#pooled) return this.transaction((transaction) => transaction.query<Row>(sql, values), claim);
    return this.withConnection(claim, async (connection) => {
      const lost = claim.lane === 'write' ? outcomeUnknown : unreachable;
      return (await this.#send(connection, sql, values, lost)).rows as Row[];
    });
  }

  /** Resolves only once the work is committed. The work must not ask the database for a second connection. */
  transaction<Result>(
    work: (transaction: Transaction) => Promise<Result>,
    claim: Claim = { lane: 'write' },
  ): Promise<Result> {
    return this.withConnection(claim, async (connection) => {
      const send = (sql: string, values: readonly unknown[] = []): Promise<pg.QueryResult> =>
        this.#send(connection, sql, values, unreachable);
      const undoOnFailure = async <Value>(attempt: () => Promise<Value>, undo: string): Promise<Value> => {
        try {
          return await attempt();
        } catch (error) {
          await send(undo);
          throw error;
        }
      };
      const transaction: Transaction = {
        query: async <Row>(sql: string, values?: readonly unknown[]) => (await send(sql, values)).rows as Row[],
        savepoint: async (attempt) => {
          await send('savepoint attempt');
          const result = await undoOnFailure(attempt, 'rollback to attempt; release attempt');
          await send('release attempt');
          return result;
        },
      };
      await send(this.#pooled ? BEGIN_WITH_SETTINGS : 'begin');
      const result = await undoOnFailure(() => work(transaction), 'rollback');
      const { command } = await this.#send(
        connection,
        'commit',
        [],
        claim.lane === 'write' ? outcomeUnknown : unreachable,
      );
      // PostgreSQL answers COMMIT with ROLLBACK, and no error, when a caught error has spoilt the transaction.
      if (command !== 'COMMIT') throw new Error('The transaction was rolled back by an earlier error');
      return result;
    });
  }

  /** Lends a pooled connection, for libraries that bring their own SQL. */
  async withConnection<Result>(claim: Claim, work: (connection: pg.Client) => Promise<Result>): Promise<Result> {
    const stopTimer = poolWait.startTimer();
    await this.admission.enter(claim);
    let connection: pg.Client | undefined;
    try {
      connection = await this.#acquire();
      stopTimer();
      claim.onStart?.();
      return await work(connection);
    } finally {
      if (connection) void this.knex.client.releaseConnection(connection);
      this.admission.leave(claim);
    }
  }

  /** Call after a migration. */
  forgetStatements(): void {
    this.#names?.forget();
  }

  close(): Promise<void> {
    return this.knex.destroy();
  }

  async #acquire(): Promise<pg.Client> {
    try {
      return await this.knex.client.acquireConnection();
    } catch (error) {
      log.warn({ err: error }, 'Could not connect to PostgreSQL');
      throw unreachable();
    }
  }

  async #send(
    connection: pg.Client,
    text: string,
    values: readonly unknown[],
    whenLost: () => PosternError,
  ): Promise<pg.QueryResult> {
    const isOneStatement = values.length > 0 || (text.startsWith('select') && !text.includes(';'));
    const name = isOneStatement ? this.#names?.nameOf(text) : undefined;
    const query = { name, text, values: values as unknown[], query_timeout: CLIENT_TIMEOUT_MS } as pg.QueryConfig;
    try {
      return await (tracer ? tracer.statement(text, () => connection.query(query)) : connection.query(query));
    } catch (error) {
      if (!isDisconnect(error)) {
        // Another replica's migration changed a column under a prepared statement.
        if ((error as pg.DatabaseError).routine === 'RevalidateCachedQuery') this.forgetStatements();
        throw error;
      }
      log.warn({ err: error }, 'Lost a PostgreSQL connection');
      // knex discards a connection that carries this mark.
      Object.assign(connection, { __knex__disposed: error });
      void connection.end().catch(() => undefined);
      throw whenLost();
    }
  }
}
