import pg from 'pg';

/** How a statement that a caller wrote is run. */
export interface ReadOnly {
  readonly timeZone: string;
  /** Null keeps the session's. */
  readonly searchPath: string | null;
  /** The driver holds each message whole, and an error can quote a value of any size. */
  readonly maxReplyBytes: number;
  /** It is checked for errors, and neither planned nor run. */
  readonly onlyParses?: boolean;
}

/** The database sent more than `maxReplyBytes`, so its connection was closed. */
export class ReplyTooLargeError extends Error {}

/** Gives no row. The settings end with the transaction. */
const PREAMBLE = `select where set_config('transaction_read_only', 'on', true) || set_config('timezone', $1, true)
  || case when $2::text is null then '' else set_config('search_path', $2, true) end is null`;

/** What the driver calls to write a statement's messages, which its types leave out. */
const { prepare } = pg.Query.prototype as unknown as { prepare(this: pg.Query, connection: pg.Connection): void };

/**
 * Sends the preamble and the statement, both unnamed, before one Sync message. PostgreSQL runs all that comes before a
 * Sync as one transaction, so it takes one round trip and leaves nothing in the session.
 */
export class ReadOnlyQuery extends pg.Query {
  declare readonly text: string;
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
    connection.parse({ name: '', text: PREAMBLE, types: [] }, true);
    connection.bind({ values: [this.#options.timeZone, this.#options.searchPath] }, true);
    connection.execute({}, true);
    if (!this.#options.onlyParses) return prepare.call(this, connection);
    connection.parse({ name: '', text: this.text, types: [] }, true);
    connection.sync();
  }
}
