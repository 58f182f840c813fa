import pg from 'pg';

/** How a statement that a caller wrote is run. */
export interface ReadOnly {
  readonly timeZone: string;
  /** It is checked for errors, and neither planned nor run. */
  readonly onlyParses?: boolean;
  /** It may be named if it recurs, since none of its constants depends on the day or the zone. */
  readonly isPrepared?: boolean;
}

/** Gives no row. Both settings end with the transaction. */
const PREAMBLE = `select where set_config('transaction_read_only', 'on', true) || set_config('timezone', $1, true) is null`;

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

  static run(client: pg.ClientBase, config: pg.QueryConfig, options: ReadOnly): Promise<pg.QueryResult> {
    return new Promise((resolve, reject) => {
      const settle = (error: unknown, results: unknown): void =>
        error ? reject(error) : resolve([results].flat().at(-1) as pg.QueryResult);
      client.query(new ReadOnlyQuery(config, options, settle));
    });
  }

  prepare(connection: pg.Connection): void {
    const { name, text } = this;
    // The driver takes the first Parse that succeeds to be the named statement's.
    if (name && !this.hasBeenParsed(connection)) {
      connection.parse({ name, text, types: [] }, true);
      (connection as Tracking).submittedNamedStatements[name] = text;
    }
    connection.parse({ name: '', text: PREAMBLE, types: [] }, true);
    connection.bind({ values: [this.#options.timeZone] }, true);
    connection.execute({}, true);
    if (!this.#options.onlyParses) return prepare.call(this, connection);
    connection.parse({ name: '', text, types: [] }, true);
    connection.sync();
  }
}
