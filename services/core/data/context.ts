import type { Caller } from '../../../shared/caller.js';
import type { Reservation } from '../../../shared/reply-budget.js';
import type { Database, Transaction } from '../database/database.js';
import type { Runner } from '../database/runner.js';
import type { App } from '../model/app.js';
import type { Origin } from './origin.js';
import type { Oversight } from './oversight.js';
import type { TableAccess } from './policy/table-access.js';
import type { DataSettings } from './settings.js';

/** What a running core holds for its lifetime. Code above this layer names the further settings and sections it needs. */
export interface Core<Settings = unknown, Sections = unknown> {
  readonly config: DataSettings & Settings;
  readonly database: Database;
  readonly runner: Runner;
  /** Where browsers reach it, with no trailing slash: `BASE_URL`, or its own address. */
  readonly baseUrl: string;
  /** The app being served. A reload replaces it. */
  app: App & Sections;
}

/** One call, from whichever interface. */
export interface CallContext<OnCore extends Core = Core> {
  readonly core: OnCore;
  /** The app as it was when the call began. */
  readonly app: OnCore['app'];
  readonly caller: Caller;
  readonly origin: Origin;
  /** A UUID that ties the call's audit row, runs, change rows and log lines together. */
  readonly callId: string;
  /** The calls that led to this one, outermost first. */
  readonly causedBy?: readonly string[] | undefined;
  /** In `Date.now()` terms. The caller stops waiting soon after, so nothing commits past it. */
  readonly deadline?: number | undefined;
  /** For each statement of its transactions, where the usual limit is too short. */
  readonly statementMs?: number;
  /** Counts the result until its reply is sent. Only a call that came over HTTP has one. */
  readonly reservation?: Reservation;
  /** The names of its tables, joined. Its transactions count against them in the pool. */
  readonly tables?: string;
  /** The tables in which a batch or a run may update or delete records. */
  readonly mayChange?: readonly string[];
  /** For undo, erase and seeds, which state how records are rather than change them. */
  readonly skipsGuards?: boolean;
  /** Without it, a call that an AI causes cannot write to a table that has approval rules or budgets. */
  readonly oversight?: Oversight | undefined;
  /** When set, every read and write joins it. */
  readonly transaction?: Transaction;
  /** Told of the result of every table operation. */
  readonly reads?: { note(context: CallContext, access: TableAccess, json: string): void } | undefined;
}

export type TransactionContext = CallContext & { readonly transaction: Transaction };

/** The context of a call that this one makes. */
export function causedCall<Context extends CallContext>(context: Context, callId: string): Context {
  return { ...context, callId, causedBy: [...(context.causedBy ?? []), context.callId] };
}
