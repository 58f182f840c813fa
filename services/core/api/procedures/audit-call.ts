import type { ProcedureType } from '@trpc/server';
import memoize from 'memoize';
import { isPlainObject } from '../../../../shared/arguments.js';
import {
  callerColumns,
  endingOfError,
  endingOfFailure,
  type ApiTransport,
  type AuditEvent,
  type Ending,
} from '../../../../shared/audit-event.js';
import { timeOfCallId } from '../../../../shared/call-id.js';
import { PosternError } from '../../../../shared/errors.js';
import { groupByTurn } from '../../../../shared/group-by-turn.js';
import { log } from '../../../../shared/log.js';
import { serializeAuditEvent, serializeAuditEvents } from '../../../../shared/storable-event.js';
import { ThrottleTally } from '../../../../shared/throttle-tally.js';
import type { CallContext, Core } from '../../data/context.js';
import type { Database } from '../../database/database.js';
import { storeAuditEvents } from '../../features/audit/store.js';
import { withInput } from './audit-input.js';
import { errorBodyOf, ThrottledError, toTrpcError } from './errors.js';

export interface Noted {
  tables?: readonly string[] | undefined;
}

/** One call by an authenticated caller, as an audit row is made from it. */
export interface AuditedCall<OnCore extends Core = Core> {
  readonly context: CallContext<OnCore> & { readonly transport: ApiTransport };
  /** The procedure, such as `tables.tickets.read`. */
  readonly path: string;
  readonly type: ProcedureType;
  /** As it was sent. */
  readonly input: unknown;
  /** What the procedure learns as it runs. */
  readonly noted?: Noted;
}

type CallEnding = Ending & Pick<AuditEvent, 'record_ids' | 'call_count' | 'dry_run'>;

/** The procedures that show stored inputs and images. The console calls them to open a call, an undo or a request. */
export const CONSOLE_READINGS: readonly string[] = [
  'admin.activity.get',
  'admin.activity.export',
  'admin.records.changes',
  'admin.undo.preview',
  'approvals.get',
];

const MAX_GROUP = 128;

const store = groupByTurn(
  async (queued: { database: Database; event: string }[]) => {
    await storeAuditEvents(queued[0]!.database, `[${queued.map(({ event }) => event).join(',')}]`);
    return [];
  },
  { maxSize: MAX_GROUP, keyOf: ({ database }) => database },
);

/** A core flushes it as it stops. */
export const throttledCalls = memoize(
  (database: Database) =>
    new ThrottleTally((events) =>
      storeAuditEvents(database, serializeAuditEvents(events)).catch((error: unknown) =>
        log.error({ err: error }, 'The count of throttled calls could not be stored'),
      ),
    ),
  { cache: new WeakMap() },
);

function eventOf({ context, path, noted }: AuditedCall, ending: CallEnding): AuditEvent {
  const { caller, callId, transport } = context;
  const startedAt = timeOfCallId(callId);
  return {
    id: callId,
    created_at: new Date(startedAt).toISOString(),
    tool_name: path,
    ...callerColumns(caller),
    transport,
    latency_ms: Date.now() - startedAt,
    input: null,
    table_names: noted?.tables,
    ...ending,
  };
}

/** Says whether the row was stored. If it was not, the log has it, without what may hold values. */
async function record(call: AuditedCall, ending: CallEnding): Promise<boolean> {
  const { context, path, input } = call;
  const event = eventOf(call, ending);
  // A message that the model may have read has passed its own limit, and is kept whole so that padding hides nothing.
  const isWhole = path.startsWith('agents.') && (ending.outcome === 'success' || ending.error_code === 'failed');
  try {
    const json = serializeAuditEvent(withInput(event, input), isWhole ? { maxInputBytes: Infinity } : {});
    await store({ database: context.core.database, event: json });
    return true;
  } catch (error) {
    log.error(
      { err: error, event: { ...event, error_message: undefined, reason: undefined } },
      'The audit row of a call could not be stored',
    );
    return false;
  }
}

/** A filter or a sort can reveal a stored value too, so any query of a table that holds some counts. */
function readsStoredValues({ context, path }: AuditedCall): boolean {
  if (!path.startsWith('internals.')) return CONSOLE_READINGS.includes(path);
  const table = context.app.ownTables.get(path.split('.')[1]!);
  return [...(table?.fields.values() ?? [])].some(({ payload }) => payload);
}

/** Whether a call leaves a row even when it succeeds. Every admin mutation does, so a new one cannot be forgotten. */
export function isAlwaysAudited(call: AuditedCall): boolean {
  const { path, type } = call;
  if (path === 'bulk' || path === 'query' || path === 'admin.query' || path === 'whoami') return true;
  if (path.startsWith('agents.')) return true;
  return type === 'mutation' ? /^(admin|approvals)\./.test(path) : readsStoredValues(call);
}

function endingOf({ path, type }: AuditedCall, result: unknown): CallEnding {
  if (type !== 'mutation' || !isPlainObject(result)) return { outcome: 'success' };
  if (path === 'bulk') return { outcome: 'success', dry_run: result.dryRun ? true : undefined };
  // An undo that is refused answers with a report, not an error.
  if (path === 'admin.undo.run' && !result.applied) return { outcome: 'error', error_code: 'not_applied' };
  const ids = [result.id, result.userId, result.clientId].filter((id) => typeof id === 'string');
  return { outcome: 'success', record_ids: ids.length > 0 ? ids : undefined };
}

/** Throws when the row cannot be stored, so that the result is withheld. */
export async function auditResult(call: AuditedCall, result: unknown): Promise<void> {
  if (await record(call, endingOf(call, result))) return;
  const message = 'The call ran, but its audit row could not be stored, so its result is withheld.';
  throw new PosternError('unavailable', `${message} Check what it changed before you repeat it.`);
}

function tally(call: AuditedCall, ending: CallEnding): void {
  const { core, transport } = call.context;
  // The chat route takes any name for an agent, and a row for each name would have no limit.
  throttledCalls(core.database).add(eventOf(call, ending), transport === 'http' ? '' : call.path);
}

export async function auditFailure(call: AuditedCall, failure: unknown, cost: number = 1): Promise<void> {
  const error = toTrpcError(failure);
  const { cause } = error;
  // An outage is not a refusal, and a row for each call would add to the database's load.
  if (error.code === 'SERVICE_UNAVAILABLE' && !isAlwaysAudited(call)) return;
  const ending = cause instanceof PosternError ? endingOfError(cause) : endingOfFailure({ error: errorBodyOf(error) });
  if (ending.outcome !== 'rate_limited') return void (await record(call, ending));
  const throttled = { ...ending, error_code: ending.outcome, call_count: cost };
  if (!(cause instanceof ThrottledError) || cause.isFirstInWindow) await record(call, throttled);
  else tally(call, throttled);
}
