import pg from 'pg';

/** How a statement that a caller wrote is run. */
export interface ReadOnly {
  readonly timeZone: string;
  /** Null keeps the session's. */
  readonly searchPath: string | null;
  /** Is added to the session's name while it runs. */
  readonly tag: string;
  /** The driver holds each message whole, and an error can quote a value of any size. */
  readonly maxReplyBytes: number;
  /** It is checked for errors, and neither planned nor run. */
  readonly onlyParses?: boolean;
  /** It may be named if it recurs, since none of its constants depends on the day or the zone. */
  readonly isPrepared?: boolean | undefined;
}

/** The database sent more than `maxReplyBytes`, so its connection was closed. */
export class ReplyTooLargeError extends Error {}

const BEFORE_TAG = `' query '`;
/** The two parts of a session's name, for a row of `pg_stat_activity`. */
export const SESSION_NAME = `split_part(application_name, ${BEFORE_TAG}, 1)`;
export const SESSION_TAG = `split_part(application_name, ${BEFORE_TAG}, 2)`;

/** Gives no row. The settings end with the transaction. */
const PREAMBLE = `select where set_config('transaction_read_only', 'on', true) || set_config('timezone', $1, true)
  || set_config('application_name', current_setting('application_name') || ${BEFORE_TAG} || $3, true)
  || case when $2::text is null then '' else set_config('search_path', $2, true) end is null`;

/** What the driver calls to write a statement's messages, which its types leave out. */
const { prepare } = pg.Query.prototype as unknown as { prepare(this: pg.Query, connection: pg.Connection): void };
type Tracking = pg.Connection & { submittedNamedStatements: Record<string, string> };

/**
 * Sends the preamble and the statement before one Sync message. PostgreSQL runs all that comes before a
 * Sync as one transaction, so it takes one round trip and leaves nothing in the session.
 */
export class ReadOnlyQuery extends pg.Query {
  declare readonly text: string;
  declare readonly name: string | undefined;
  declare readonly hasBeenParsed: (connection: pg.Connection) => boolean;
  readonly query_timeout: number | undefined;
  readonly #options: ReadOnly;

  private constructor(config: pg.QueryConfig, options: ReadOnly, callback: (error: unknown, results: unknown) => void) {
    super({ ...config, queryMode: 'extended' } as pg.QueryConfig, callback);
    this.query_timeout = (config as { query_timeout?: number }).query_timeout;
    this.#options = options;
  }

  static run(
    client: pg.ClientBase & Pick<pg.Client, 'connection'>,
    config: pg.QueryConfig,
    options: ReadOnly,
  ): Promise<pg.QueryResult> {
    const { stream } = client.connection;
    let received = 0;
    function count({ length }: Buffer): void {
      received += length;
      if (received > options.maxReplyBytes) stream.destroy(new ReplyTooLargeError());
    }
    stream.on('data', count);
    return new Promise<pg.QueryResult>((resolve, reject) => {
      const settle = (error: unknown, results: unknown): void =>
        error ? reject(error) : resolve([results].flat().at(-1) as pg.QueryResult);
      client.query(new ReadOnlyQuery(config, options, settle));
    }).finally(() => stream.off('data', count));
  }

  prepare(connection: pg.Connection): void {
    const { name, text } = this;
    const { timeZone, searchPath, tag, onlyParses } = this.#options;
    // The driver takes the first Parse that succeeds to be the named statement's.
    if (name && !this.hasBeenParsed(connection)) {
      connection.parse({ name, text, types: [] }, true);
      (connection as Tracking).submittedNamedStatements[name] = text;
    }
    connection.parse({ name: '', text: PREAMBLE, types: [] }, true);
    connection.bind({ values: [timeZone, searchPath, tag] }, true);
    connection.execute({}, true);
    if (!onlyParses) return prepare.call(this, connection);
    connection.parse({ name: '', text, types: [] }, true);
    connection.sync();
  }
}
