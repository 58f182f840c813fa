import pg from 'pg';
import { PosternError } from '../../../shared/errors.js';
import { LIMITS } from '../../../shared/limits.js';
import { log } from '../../../shared/log.js';
import { tracer } from '../../../shared/tracing/tracer.js';
import { ReadOnlyQuery, ReplyTooLargeError, type ReadOnly } from './read-only-query.js';
import { SESSION_SETTINGS } from './session-settings.js';
import type { StatementNames } from './statement-names.js';
import { Watchdog, type Restart } from './watchdog.js';

/** PostgreSQL keeps each plan until the connection ends, so one with more is replaced. */
const MAX_PREPARED = 1000;
/** A shorter session timeout could stop the very statement that sets the next one. */
const MIN_KEPT_TIMEOUT_MS = 200;
/** How long past a limit PostgreSQL has to enforce it by itself. A frozen server cannot, and a commit has no limit. */
const GRACE_MS = 2000;
const HEARTBEAT_MS = 1000;
/** From version 14, PostgreSQL reports a change of these by itself. */
const READ_ONLY_PARAMETERS = new Set(['default_transaction_read_only', 'in_hot_standby']);
const IS_WRITABLE = `current_setting('transaction_read_only') = 'off' as writable`;
const READ_ONLY = '25006';
/** The server ended the session, and rolled its transaction back. */
const IDLE_TOO_LONG = '25P03';

export function unreachable(): PosternError {
  return new PosternError('unavailable', 'The database is not reachable and nothing was done. Try again shortly.');
}

/** A deadline passed before the work was committed. */
export class OutOfTimeError extends PosternError {
  constructor(message = 'The call ran out of time, and nothing was written. Do less in one call.') {
    super('failed', message);
  }
}

/** A write may or may not have been committed, so it must not simply be made again. */
export class OutcomeUnknownError extends PosternError {
  constructor() {
    super(
      'unavailable',
      'The database connection was lost or timed out, so the outcome of this write is unknown. Check whether it happened before you repeat it, or repeat it with the same idempotencyKey.',
    );
  }
}

/** `postgres_fdw` and `dblink` pass on what befalls their own connections, under the same SQLSTATEs. */
export function isFromForeignServer({ file }: pg.DatabaseError): boolean {
  return file === 'connection.c' || file === 'dblink.c';
}

/** The connection broke, as opposed to PostgreSQL refusing a statement. Classes 08 and 57P are shutdowns. */
function isDisconnect(error: unknown): boolean {
  if (!(error instanceof pg.DatabaseError)) return true;
  if (isFromForeignServer(error)) return false;
  return /^(08|57P)/.test(error.code ?? '') || error.code === IDLE_TOO_LONG;
}

/** PostgreSQL stopped the statement, and stored none of it. */
export function isTimeout(error: unknown): boolean {
  return error instanceof pg.DatabaseError && error.code === '57014';
}

export interface SendOptions {
  readonly deadline?: number | undefined;
  /** The limit that PostgreSQL has been given, where that is longer than the usual one. */
  readonly timeoutMs?: number | undefined;
  /** The statement makes a write final, so losing the connection leaves its outcome unknown. */
  readonly commits?: boolean;
  readonly readOnly?: ReadOnly | undefined;
}

export interface ConnectionOptions {
  readonly names: StatementNames | undefined;
  /** Found out if it is not given. */
  readonly behindPooler: boolean | undefined;
  readonly restart: Restart | undefined;
  /** The server has turned read-only or stopped answering, so its name may lead to another by now. */
  onSuspect(): void;
}

/** What the driver knows and its types leave out. */
type Client = pg.PoolClient & Pick<pg.Client, 'connection'> & { processID: number; readyForQuery: boolean };

/** A pooler greets its client before it has chosen a server process, so the id in its greeting is made up. */
export function leadsToPooler(client: pg.ClientBase, serverProcess: number): boolean {
  return serverProcess !== (client as Client).processID;
}

/** One of the pool's connections, with what is known of its session. */
export class Connection {
  readonly client: Client;
  readonly #options: ConnectionOptions;
  readonly #prepared = new Set<string>();
  #behindPooler = false;
  #openedAt = 0;
  #idleSince = 0;
  #timeoutMs: number = LIMITS.statementMs;
  #lost = false;

  private constructor(client: Client, options: ConnectionOptions) {
    this.client = client;
    this.#options = options;
    // With no listener, an error between two statements would end the process.
    client.on('error', () => (this.#lost = true));
    client.on('drain', () => (this.#idleSince = Date.now()));
    client.connection.on('parameterStatus', ({ parameterName, parameterValue }) => {
      if (READ_ONLY_PARAMETERS.has(parameterName) && parameterValue === 'on') options.onSuspect();
    });
  }

  /** Finds out what a new client is connected to, and sets its session up. */
  static async open(client: pg.PoolClient, options: ConnectionOptions, waitMs: number): Promise<Connection> {
    const connection = new Connection(client as Client, options);
    const { rows } = await client.query({
      text: `select pg_backend_pid() as pid, ${IS_WRITABLE}`,
      query_timeout: waitMs,
    } as pg.QueryConfig);
    const [{ pid, writable }] = rows as [{ pid: number; writable: boolean }];
    connection.#behindPooler = options.behindPooler ?? leadsToPooler(client, pid);
    await connection.setUpSession();
    connection.#openedAt = Date.now();
    if (!writable) options.onSuspect();
    return connection;
  }

  /** Each transaction may then get another session, so nothing can be kept in one. */
  get behindPooler(): boolean {
    return this.#behindPooler;
  }

  get openedAt(): number {
    return this.#openedAt;
  }

  /** Puts Postern's settings in force. A connection on which that fails is not used again. */
  async setUpSession(): Promise<void> {
    if (this.#behindPooler) return;
    try {
      await this.send(SESSION_SETTINGS);
      this.#timeoutMs = LIMITS.statementMs;
    } catch (error) {
      this.#lost = true;
      throw error;
    }
  }

  async isWritable(): Promise<boolean> {
    const [{ writable }] = (await this.send(`select ${IS_WRITABLE}`)).rows as [{ writable: boolean }];
    if (!writable) this.#options.onSuspect();
    return writable;
  }

  /** Tells the server that a transaction which has been waiting for the core still has its client. */
  keepTransactionOpen(): void {
    const isIdle = this.client.readyForQuery && Date.now() - this.#idleSince >= HEARTBEAT_MS;
    if (this.#lost || !isIdle || this.client.getTransactionStatus() === 'I') return;
    this.client.query('-- still at work').catch(() => (this.#lost = true));
  }

  /** Sets the session's statement timeout, unless it already has that one. */
  async limitStatements(timeoutMs: number): Promise<void> {
    if (timeoutMs === this.#timeoutMs) return;
    await this.send(`set statement_timeout = ${timeoutMs}`);
    this.#timeoutMs = timeoutMs;
  }

  /** PostgreSQL's refusals arrive as `pg.DatabaseError`, and any other failure as a `PosternError`. */
  async send(
    text: string,
    values: readonly unknown[] = [],
    { deadline = Infinity, timeoutMs = 0, commits, readOnly }: SendOptions = {},
  ): Promise<pg.QueryResult> {
    if (this.#lost) throw unreachable();
    const isOneStatement = values.length > 0 || (text.startsWith('select') && !text.includes(';'));
    const mayPrepare = isOneStatement && (!readOnly || readOnly.isPrepared) && !this.#behindPooler;
    const name = mayPrepare ? this.#options.names?.nameOf(text) : undefined;
    if (name) this.#prepared.add(name);
    const waitMs = Math.max(0, Math.min(Math.max(LIMITS.statementMs, timeoutMs), deadline - Date.now())) + GRACE_MS;
    const query = { name, text, values: values as unknown[], query_timeout: waitMs } as pg.QueryConfig;
    const submit = (): Promise<pg.QueryResult> =>
      readOnly ? ReadOnlyQuery.run(this.client, query, readOnly) : this.client.query(query);
    const sentAt = Date.now();
    const { restart } = this.#options;
    const watchdog = restart && new Watchdog(restart, waitMs - GRACE_MS / 2);
    try {
      return await (tracer ? tracer.statement(text, submit) : submit());
    } catch (error) {
      const { code, routine, message } = error as pg.DatabaseError;
      if (!isDisconnect(error)) {
        if (code === READ_ONLY && !readOnly) this.#options.onSuspect();
        // Another replica's migration changed a column under a prepared statement.
        if (routine === 'RevalidateCachedQuery') this.#options.names?.forget();
        throw isTimeout(error) && Date.now() >= deadline ? new OutOfTimeError() : error;
      }
      this.#lost = true;
      if (error instanceof ReplyTooLargeError) throw error;
      log.warn(`Lost a PostgreSQL connection: ${message}`);
      this.#options.onSuspect();
      if (commits && code !== IDLE_TOO_LONG) throw new OutcomeUnknownError();
      // PostgreSQL cannot stop in the middle of all that a caller may write.
      const isOverdue = watchdog?.hasFired || (readOnly && Date.now() - sentAt >= LIMITS.statementMs);
      throw isOverdue || Date.now() >= deadline ? new OutOfTimeError() : unreachable();
    } finally {
      if (watchdog) await watchdog.stop();
    }
  }

  /** Takes back the open transaction's work. If that fails, closing the connection does it. */
  async rollBack(statement: string): Promise<void> {
    if (!this.#lost) await this.send(statement).catch(() => (this.#lost = true));
  }

  /** Closing a connection also makes PostgreSQL cancel a statement that was abandoned on it. */
  release(isStale: boolean): void {
    const isSpent = this.#prepared.size > MAX_PREPARED || this.#timeoutMs < MIN_KEPT_TIMEOUT_MS;
    this.client.release(isStale || isSpent || this.#lost);
  }
}
