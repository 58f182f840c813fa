import { isPlainObject } from './arguments.js';
import type { Failure } from './errors.js';

export const TABLE_VERBS = ['read', 'list', 'create', 'update', 'delete'] as const;
export type TableVerb = (typeof TABLE_VERBS)[number];

export const BULK_VERBS = ['update', 'delete'] as const;
export type BulkVerb = (typeof BULK_VERBS)[number];

/** The operators that tools offer. The core defines these and more, and its types check that each of these exists. */
export const FILTER_OPS = [
  'eq',
  'ne',
  'lt',
  'lte',
  'gt',
  'gte',
  'in',
  'notIn',
  'contains',
  'startsWith',
  'isNull',
  'isNotNull',
] as const;

/** What a date can be grouped by, as in `created_at:month`. */
export const PERIODS: readonly string[] = ['day', 'week', 'month', 'quarter', 'year'];

/** `args` are the caller's own, unchecked: the core validates them. */
export interface TableOperation {
  readonly kind: TableVerb;
  /** The table's name in the app file, or `auth_<table>` or `system_<table>` for an internal one. */
  readonly table: string;
  readonly args: unknown;
}

export interface RunOperation {
  readonly kind: 'automation' | 'action';
  readonly name: string;
  readonly args: unknown;
}

/** Table writes that commit together. A value `{"$result": n}` in `args` is the id from call n. */
export interface BatchOperation {
  readonly kind: 'batch';
  /** `callId` ties a write's change row to that write's audit row. It defaults to the batch's call id. */
  readonly calls: readonly (TableOperation & { readonly callId?: string })[];
  readonly dryRun: boolean;
  /** Each record in the result has only its id. */
  readonly idsOnly?: boolean;
}

/** A caller's `SELECT`. */
export interface QueryOperation {
  readonly kind: 'query';
  readonly args: unknown;
  /** Set where Postern's own tables have no tools, so that a query is no way round that. */
  readonly hidesInternals?: boolean;
}

export interface WhoamiOperation {
  readonly kind: 'whoami';
  readonly args: unknown;
  /** The caller's limits on MCP, which only the gateway knows. */
  readonly rateLimit?: { readonly perMinute: number; readonly perDay: number };
}

/** Asks what has become of the caller's own requests for approval. */
export interface ApprovalsOperation {
  readonly kind: 'approvals';
  readonly args: unknown;
}

/** One change to all the records that match a condition. */
export interface BulkOperation {
  readonly kind: 'bulk';
  readonly args: unknown;
  /** For the audit row: the table that `args` name, if the caller has it. */
  readonly target?: string | undefined;
  /** Set where queries are turned off, so that a condition is no way round that. */
  readonly withoutSubqueries?: boolean;
}

/** What the core is asked to do, whichever interface the request came through. */
export type Operation =
  | TableOperation
  | RunOperation
  | BatchOperation
  | BulkOperation
  | QueryOperation
  | WhoamiOperation
  | ApprovalsOperation;

export interface OperationResult {
  /** The result as JSON text, so that rows pass from PostgreSQL to the client without being parsed. */
  readonly json: string;
  /** For a batch, one id for each call, in order. */
  readonly recordIds: readonly string[];
  /** The tables that a query read, for its audit row. */
  readonly tables?: readonly string[];
}

export type Outcome = OperationResult | Failure;

export function isRun(operation: Operation): operation is RunOperation {
  return operation.kind === 'automation' || operation.kind === 'action';
}

export function onlyReads({ kind }: Operation): boolean {
  return kind === 'read' || kind === 'list' || kind === 'query' || kind === 'whoami' || kind === 'approvals';
}

/** False for reads, for dry runs, and for fetching the rest of a run's output. */
export function mayHaveEffects(operation: Operation): boolean {
  if (operation.kind === 'batch') return !operation.dryRun;
  if (operation.kind === 'bulk') return !isPlainObject(operation.args) || operation.args.dryRun !== true;
  return isRun(operation) ? !fetchesOutput(operation.args) : !onlyReads(operation);
}

/** Whether a run's arguments only ask for the next part of an earlier output. Some models fill in every argument. */
export function fetchesOutput(args: unknown): boolean {
  return isPlainObject(args) && (args.outputCursor ?? '') !== '';
}
