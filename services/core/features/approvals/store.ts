import type { Knex } from 'knex';
import type { CallContext } from '../../data/context.js';
import { queryFor } from '../../data/records/run.js';
import type { Database, Queryable } from '../../database/database.js';
import { storableText } from '../../database/storable-text.js';
import type { ApprovalRequest, Call, Change, Decision, Status } from './model.js';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

const EXPIRED = 'Nobody decided in time, so nothing was done.';
const CUT_OFF = 'It was approved, and then cut off. Some of it may have been done, so check before you ask again.';

// Housekeeping stores these once a minute, and readers do not wait for that.
const IS_OVERDUE = `status = 'pending' and expires_at <= statement_timestamp()`;
const OVERDUE_STATUS = `case when started_at is null then 'expired' else 'failed' end`;
const OVERDUE_REASON = `case when started_at is null then '${EXPIRED}' else '${CUT_OFF}' end`;
const STATUS = `case when ${IS_OVERDUE} then ${OVERDUE_STATUS} else status end`;

export const IS_PENDING = `status = 'pending' and expires_at > statement_timestamp()`;
/** Pending, and not yet approved and under way. */
export const IS_WAITING = `${IS_PENDING} and started_at is null`;

const COLUMNS = `id, ${STATUS} as status, created_at as "createdAt", expires_at as "expiresAt", decided_at as "decidedAt",
  ${IS_PENDING} and started_at is not null as "isRunning", approves, tool_name as tool, caller::json, surface, agent,
  caused_by::text[] as "causedBy", requirements, decisions, tables, definition, error,
  case when ${IS_OVERDUE} then ${OVERDUE_REASON} else reason end as reason`;

export const requestRows = (database: Database): Knex.QueryBuilder => database.systemTable('approval_requests');

/** Newest first. */
export function findRequests(
  context: CallContext,
  narrow: (rows: Knex.QueryBuilder) => Knex.QueryBuilder,
): Promise<ApprovalRequest[]> {
  const { database } = context.core;
  return queryFor(
    context,
    'read',
    narrow(requestRows(database).select(database.knex.raw(COLUMNS)).orderBy('id', 'desc')),
  );
}

export async function findRequest(context: CallContext, id: string): Promise<ApprovalRequest | undefined> {
  return UUID.test(id) ? (await findRequests(context, (rows) => rows.where({ id })))[0] : undefined;
}

export function withStatus(rows: Knex.QueryBuilder, status: Status): Knex.QueryBuilder {
  return rows.whereIn('status', ['pending', status]).whereRaw(`${STATUS} = ?`, [status]);
}

interface LargeColumns {
  readonly call: Call;
  readonly records: Readonly<Record<string, readonly string[]>>;
  readonly result: unknown;
}

/** Undefined if it is erased, or was never stored. */
export async function largeColumn<Name extends keyof LargeColumns>(
  context: CallContext,
  id: string,
  name: Name,
): Promise<LargeColumns[Name] | undefined> {
  const { database } = context.core;
  const query = requestRows(database)
    .first(database.knex.raw('??::text as json', [name]))
    .where({ id });
  const [row] = await queryFor<{ json: string | null }>(context, 'scan', query);
  return row?.json ? JSON.parse(row.json) : undefined;
}

const PAGE_BYTES = 1024 * 1024;

export interface StoredChange extends Change {
  readonly position: number;
}

/** In order, from after a position. With `page`, the first is given whatever its size. */
export function storedChanges(
  context: CallContext,
  id: string,
  page?: { readonly after: number; readonly limit: number },
): Promise<StoredChange[]> {
  const { knex, system } = context.core.database;
  const size = page ? `coalesce(octet_length(before::text), 0) + coalesce(octet_length(after::text), 0)` : '0';
  const query = knex.raw(
    `select position, table_name as "table", record_id as "recordId", operation, indirect, fields,
       coalesce(before, '{}') as before, coalesce(after, '{}') as after
     from (
       select *, sum(${size}) over (order by position rows between unbounded preceding and 1 preceding) as earlier
       from ${system}.approval_changes where request_id = ? and position > ? order by position limit ?
     ) changes where coalesce(earlier, 0) <= ? order by position`,
    [id, page?.after ?? 0, page?.limit ?? null, PAGE_BYTES],
  );
  return queryFor(context, 'scan', query);
}

/** What a decision, or the call that it let go, does to a request. */
export interface Transition {
  readonly status?: Status;
  readonly decision?: Decision;
  readonly reason?: string;
  readonly error?: string | undefined;
  readonly result?: object | undefined;
  /** Marks it as under way, for at most this long. */
  readonly runsForMs?: number;
}

function columnsOf(database: Database, callId: string, transition: Transition): object {
  const { status, decision, reason, error, result, runsForMs } = transition;
  const { knex } = database;
  const text = (value: string | undefined): Knex.Raw | undefined => (value ? storableText(database, value) : undefined);
  const now = knex.raw('statement_timestamp()');
  return {
    ...(status && { status, decided_at: now, decision_call_id: callId }),
    ...(runsForMs && {
      started_at: now,
      expires_at: knex.raw(`? + ? * interval '1 ms'`, [now, runsForMs]),
      decision_call_id: callId,
    }),
    decisions: decision && knex.raw('decisions || ?::jsonb', [JSON.stringify([decision])]),
    reason: text(reason),
    error: text(error),
    result: text(result && JSON.stringify(result)),
  };
}

/** Changes a request that still waits for a decision, and says whether it did. Of those that race, one does. */
export async function updateWaiting(context: CallContext, id: string, transition: Transition): Promise<boolean> {
  const { database } = context.core;
  const waiting = requestRows(database).where({ id }).whereRaw(IS_WAITING);
  const update = waiting.update(columnsOf(database, context.callId, transition)).returning('id');
  return (await queryFor(context, 'write', update)).length > 0;
}

/** Changes a request that this very call has applied or started, and says whether it did. */
export async function updateClaimed(context: CallContext, id: string, transition: Transition): Promise<boolean> {
  const { database } = context.core;
  // One that was erased meanwhile must not get its values back.
  const claimed = requestRows(database).where({ id, decision_call_id: context.callId }).whereNotNull('call');
  const update = claimed.update(columnsOf(database, context.callId, transition)).returning('id');
  return (await queryFor(context, 'write', update)).length > 0;
}

export async function closeOverdue(transaction: Queryable, { system }: Database): Promise<void> {
  await transaction.query(`
    update ${system}.approval_requests set status = ${OVERDUE_STATUS}, reason = ${OVERDUE_REASON}
    where id in (select id from ${system}.approval_requests where ${IS_OVERDUE} for update skip locked)`);
}

/** What was erased can no longer be shown, and so not approved. */
export async function closeErased(transaction: Queryable, { system }: Database, ids: readonly string[]): Promise<void> {
  await transaction.query(
    `update ${system}.approval_requests set status = case when started_at is null then 'stale' else 'failed' end
     where id = any($1::uuid[]) and status = 'pending'`,
    [ids],
  );
}
