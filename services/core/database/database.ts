import createKnex, { type Knex } from 'knex';
import type pg from 'pg';
import { Histogram } from 'prom-client';
import { LIMITS } from '../../../shared/limits.js';
import { OutOfTimeError, type Connection, type SendOptions } from './connection.js';
import { CONNECT_TIMEOUT_MS, Pool } from './pool.js';
import type { ReadOnly } from './read-only-query.js';
import { TRANSACTION_SETTINGS } from './session-settings.js';
import type { DatabaseSettings } from './settings.js';
import { POOL_WAIT_MS, Shares, type Claim } from './shares.js';
import { quoteName } from './sql-text.js';
import type { Restart } from './watchdog.js';

/** Text with `$1` parameters, or a query built with knex, which brings its own values. */
export type Query = string | Pick<Knex.QueryBuilder, 'toSQL'>;

export interface Queryable {
  /** Runs one statement. PostgreSQL's refusals arrive as `pg.DatabaseError`. */
  query<Row>(query: Query, values?: readonly unknown[]): Promise<Row[]>;
}

export interface Transaction extends Queryable {
  /** Runs work that may fail without spoiling the transaction. */
  savepoint<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Runs a statement that a caller wrote, and then gives the transaction its own settings back. */
  queryReadOnly<Row>(text: string, values: readonly unknown[], readOnly: ReadOnly): Promise<Row[]>;
  /** Runs work whose statements have an earlier deadline than the transaction. */
  until<Result>(deadline: number, work: () => Promise<Result>): Promise<Result>;
}

export interface QueryOptions extends Claim {
  /** In `Date.now()` terms. Nothing starts or commits after it. */
  readonly deadline?: number | undefined;
  /** For each statement, in place of the usual limit. Only in a transaction may it be longer. */
  readonly timeoutMs?: number;
  /** For a lone statement that a caller wrote. */
  readonly readOnly?: ReadOnly;
}

const poolWait = new Histogram({
  name: 'postern_database_pool_wait_seconds',
  help: 'Time spent waiting for a PostgreSQL connection',
  buckets: [0.001, 0.01, 0.1, 0.5, 1, 2],
});

/** How long the next statement may take. Throws once the deadline has passed. */
function timeLeft({ deadline = Infinity, timeoutMs = LIMITS.statementMs }: QueryOptions): number {
  const left = deadline - Date.now();
  if (left <= 0) throw new OutOfTimeError();
  return Math.min(left, timeoutMs);
}

function textAndValues(query: Query, values: readonly unknown[]): [string, readonly unknown[]] {
  if (typeof query === 'string') return [query, values];
  const { sql, bindings } = query.toSQL().toNative();
  return [sql, bindings];
}

type Send = (text: string, values: readonly unknown[], more?: SendOptions) => Promise<pg.QueryResult>;

async function runTransaction<Result>(
  connection: Connection,
  options: QueryOptions,
  work: (transaction: Transaction, send: Send) => Promise<Result>,
): Promise<Result> {
  function send(text: string, values?: readonly unknown[], more?: SendOptions): Promise<pg.QueryResult> {
    timeLeft(options);
    return connection.send(text, values, { deadline: options.deadline, timeoutMs: options.timeoutMs, ...more });
  }
  /** Runs `attempt` and then `keep`, or `undo` if either fails. */
  async function settle<Value>(attempt: () => Promise<Value>, keep: () => unknown, undo: string): Promise<Value> {
    try {
      const value = await attempt();
      await keep();
      return value;
    } catch (error) {
      await connection.rollBack(undo);
      throw error;
    }
  }
  async function commit(): Promise<void> {
    const { command } = await send('commit', [], { commits: options.lane === 'write' });
    // PostgreSQL answers COMMIT with ROLLBACK, and no error, when a caught error has spoilt the transaction.
    if (command !== 'COMMIT') throw new Error('The transaction was rolled back by an earlier error');
  }
  async function limitTo(deadline: number | undefined): Promise<void> {
    options = { ...options, deadline };
    await send(`set local statement_timeout = ${timeLeft(options)}`);
  }
  const transaction: Transaction = {
    query: async (query, values = []) => (await send(...textAndValues(query, values))).rows,
    async savepoint(attempt) {
      await send('savepoint attempt');
      return settle(attempt, () => send('release attempt'), 'rollback to attempt; release attempt');
    },
    async queryReadOnly(text, values, readOnly) {
      const undo = 'rollback to reading; release reading';
      await send('savepoint reading');
      return (
        await settle(
          () => send(text, values, { readOnly }),
          () => send(undo),
          undo,
        )
      ).rows;
    },
    async until(deadline, attempt) {
      const outer = options.deadline;
      try {
        await limitTo(deadline);
        return await attempt();
      } finally {
        // This fails only in a transaction that can no longer commit.
        await limitTo(outer).catch(() => undefined);
      }
    },
  };
  const settings = connection.behindPooler ? TRANSACTION_SETTINGS : '';
  // Whatever the database's default is: a statement that follows a lock must see what its earlier holders wrote.
  const begin = `begin isolation level read committed; ${settings}; set local statement_timeout = ${timeLeft(options)}`;
  return settle(() => send(begin).then(() => work(transaction, send)), commit, 'rollback');
}

export interface DatabaseOptions {
  /** `DATABASE_URL` leads to PGlite, which has one session. */
  readonly embedded?: boolean;
  readonly restart?: Restart | undefined;
}

/** The one way to PostgreSQL. */
export class Database implements Queryable {
  /** Builds queries and DDL. It has no connections of its own: pass what it builds to `query`. */
  readonly knex: Knex = createKnex({ client: 'pg', compileSqlOnError: false });
  readonly shares: Shares;
  readonly schemaNames: { readonly system: string; readonly auth: string };
  /** Postern's own schemas, quoted for use in SQL. */
  readonly system: string;
  readonly auth: string;
  readonly #pool: Pool;

  constructor(settings: DatabaseSettings, { embedded = false, restart }: DatabaseOptions = {}) {
    this.shares = new Shares(embedded ? 1 : settings.DATABASE_POOL_SIZE, () => this.#pool.awakeSince);
    this.#pool = new Pool(settings, this.shares.size, embedded, restart);
    this.schemaNames = { system: settings.DATABASE_SYSTEM_SCHEMA, auth: settings.DATABASE_AUTH_SCHEMA };
    this.system = quoteName(this.schemaNames.system);
    this.auth = quoteName(this.schemaNames.auth);
  }

  /** Starts a query on one of Postern's own tables. */
  systemTable(name: string): Knex.QueryBuilder {
    return this.knex(name).withSchema(this.schemaNames.system);
  }

  authTable(name: string): Knex.QueryBuilder {
    return this.knex(name).withSchema(this.schemaNames.auth);
  }

  /** Runs one statement, which commits by itself. Pass the `write` lane for anything that changes data. */
  async query<Row>(
    query: Query,
    values: readonly unknown[] = [],
    options: QueryOptions = { lane: 'own' },
  ): Promise<Row[]> {
    return (await this.execute(...textAndValues(query, values), options)).rows;
  }

  /** As `query`, with the driver's whole result. */
  execute(text: string, values: readonly unknown[], options: QueryOptions): Promise<pg.QueryResult> {
    return this.#lend(options, async (connection) => {
      const { deadline, lane, readOnly } = options;
      if (connection.behindPooler)
        return runTransaction(connection, options, (_, send) => send(text, values, { readOnly }));
      await connection.limitStatements(timeLeft(options));
      return connection.send(text, values, { deadline, commits: lane === 'write', readOnly });
    });
  }

  /** Resolves only once the work is committed. The work must not ask the database for a second connection. */
  transaction<Result>(
    work: (transaction: Transaction) => Promise<Result>,
    options: QueryOptions = { lane: 'write' },
  ): Promise<Result> {
    return this.#lend(options, (connection) => runTransaction(connection, options, (transaction) => work(transaction)));
  }

  /**
   * Lends a connection to work that runs its own transactions, which start with `TRANSACTION_SETTINGS`. It may change
   * the session's settings only if it is not behind a pooler.
   */
  withConnection<Result>(
    claim: Claim,
    work: (client: pg.PoolClient, behindPooler: boolean) => Promise<Result>,
  ): Promise<Result> {
    return this.#lend(claim, async (connection) => {
      await connection.limitStatements(LIMITS.statementMs);
      try {
        return await work(connection.client, connection.behindPooler);
      } finally {
        await connection.setUpSession().catch(() => undefined);
      }
    });
  }

  /** Whether the server takes writes. If not, the pool starts to look for one that does. */
  isWritable(): Promise<boolean> {
    return this.#lend({ lane: 'own' }, (connection) => connection.isWritable());
  }

  /** Call after a migration. */
  forgetStatements(): void {
    this.#pool.names.forget();
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  #lend<Result>(options: QueryOptions, work: (connection: Connection) => Promise<Result>): Promise<Result> {
    const { deadline = Infinity } = options;
    const connectBy = Math.min(Date.now() + CONNECT_TIMEOUT_MS, Math.max(deadline, Date.now() + POOL_WAIT_MS));
    const stopTimer = poolWait.startTimer();
    function timed(connection: Connection): Promise<Result> {
      stopTimer();
      return work(connection);
    }
    return this.shares.within(options, () => this.#pool.lend(connectBy, deadline, timed), connectBy);
  }
}
