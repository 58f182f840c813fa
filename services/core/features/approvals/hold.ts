import { hash } from 'node:crypto';
import { EventEmitter } from 'node:events';
import sortKeys from 'sort-keys';
import { PosternError, type ErrorBody } from '../../../../shared/errors.js';
import { appToolName, runnableToolName, tableToolName } from '../../../../shared/tools/names.js';
import type { TransactionContext } from '../../data/context.js';
import { inTransaction } from '../../data/records/transaction.js';
import { storableText } from '../../database/storable-text.js';
import { recordsIn } from './changes.js';
import type { ApprovalContext } from './context.js';
import type { Call, Change, Proposal } from './model.js';
import { IS_PENDING, requestRows } from './store.js';

export const APPROVALS_PATH = '/approvals';

/** Tells of each request that this process has stored. */
export const newRequests = new EventEmitter<{ held: [] }>();

const CHANGES_AT_ONCE = 2500;

interface Pending {
  readonly id: string;
  readonly expiresAt: Date;
}

class ApprovalPendingError extends PosternError {
  readonly #approval: NonNullable<ErrorBody['approval']>;

  constructor({ app, core }: ApprovalContext, { id, expiresAt }: Pending) {
    const url = `${core.baseUrl}${APPROVALS_PATH}/${id}`;
    super(
      'approval_pending',
      `This needs a person's approval, so nothing has been done yet. Tell the user that it waits at ${url}. Once approved it is done without another call, and ${appToolName(app.name, 'approvals')} has the result.`,
    );
    this.#approval = { id, url, expiresAt: expiresAt.toISOString() };
  }

  override get body(): ErrorBody {
    return { ...super.body, approval: this.#approval };
  }
}

function toolOf(appName: string, call: Call): string {
  if (call.kind === 'tool') return call.name;
  if ('table' in call) return tableToolName(appName, call.table, call.kind);
  return 'name' in call ? runnableToolName(appName, call.kind, call.name) : appToolName(appName, call.kind);
}

/** The ids of a batch's writes belong to this one attempt. */
function repeatable(call: Call): Call {
  return call.kind === 'batch'
    ? { ...call, calls: call.calls.map(({ kind, table, args }) => ({ kind, table, args })) }
    : call;
}

async function insertChanges(
  { core, transaction, callId }: TransactionContext,
  changes: readonly Change[],
): Promise<void> {
  for (let start = 0; start < changes.length; start += CHANGES_AT_ONCE) {
    const part = changes.slice(start, start + CHANGES_AT_ONCE);
    await transaction.query(
      `insert into ${core.database.system}.approval_changes
         (request_id, position, table_name, record_id, operation, indirect, fields, before, after)
       select $1, * from jsonb_to_recordset($2::jsonb) as change (
         position int, "table" text, "recordId" text, operation text, indirect boolean, fields text[], before jsonb, after jsonb)`,
      [callId, JSON.stringify(part.map((change, index) => ({ ...change, position: start + index + 1 })))],
    );
  }
}

async function insertRequest(
  context: TransactionContext,
  call: Call,
  fingerprint: string,
  { requirements, changes, tables, definition }: Proposal,
): Promise<Pending> {
  const { core, app, caller, origin, callId, causedBy, transaction } = context;
  const { database } = core;
  const jsonText = (value: unknown): unknown => storableText(database, JSON.stringify(value));
  const jsonb = (value: unknown): unknown => database.knex.raw('?::jsonb', [jsonText(value) as never]);
  const expiresMs = Math.min(...requirements.map((each) => each.expiresMs));
  const row = {
    id: callId,
    expires_at: database.knex.raw(`now() + ? * interval '1 ms'`, [expiresMs]),
    approves: changes ? 'changes' : 'arguments',
    tool_name: toolOf(app.name, call),
    caller_id: caller.id,
    client_id: caller.clientId,
    surface: origin.outerSurface ?? origin.surface,
    agent: origin.agent?.name,
    caused_by: causedBy,
    requirements: jsonb(requirements),
    deciders: [...new Set(requirements.flatMap(({ by, escalation }) => (escalation ? [...by, escalation.to] : by)))],
    tables: jsonb(tables),
    definition,
    caller: jsonText(caller),
    call: jsonText(call),
    fingerprint,
    records: jsonb(recordsIn(app, changes ?? [])),
  };
  const insert = requestRows(database).insert(row).returning(['id', 'expires_at as expiresAt']);
  const [request] = await transaction.query<Pending>(insert);
  await insertChanges(context, changes ?? []);
  return request!;
}

/** Gives the caller's pending request for the same call, if there is one. */
async function findOrInsert(
  context: ApprovalContext & TransactionContext,
  call: Call,
  proposal: Proposal,
): Promise<Pending & { isNew: boolean }> {
  const { core, caller, origin, transaction } = context;
  const { database, config } = core;
  const fingerprint = hash(
    'sha256',
    JSON.stringify(sortKeys([origin.agent?.name, caller.claims, call], { deep: true })),
  );
  await transaction.query('select pg_advisory_xact_lock(hashtextextended($1, 0))', [
    `approvals ${database.system} ${caller.id}`,
  ]);
  const pending = await transaction.query<Pending & { fingerprint: string }>(
    requestRows(database)
      .select('id', 'expires_at as expiresAt', 'fingerprint')
      .where({ caller_id: caller.id })
      .whereRaw(IS_PENDING)
      .orderBy('expires_at'),
  );
  const same = pending.find((each) => each.fingerprint === fingerprint);
  if (same) return { ...same, isNew: false };
  if (pending.length < config.APPROVAL_MAX_PENDING) {
    return { ...(await insertRequest(context, call, fingerprint, proposal)), isNew: true };
  }
  throw new PosternError(
    'limit_reached',
    `This needs approval, and you already have ${pending.length} requests waiting, so nothing was done. Try again once one is decided, or at ${pending[0]!.expiresAt.toISOString()}, when the first expires.`,
  ).deniedBy(`APPROVAL_MAX_PENDING is ${config.APPROVAL_MAX_PENDING}.`);
}

/** Stores a call as a request, under the call's own id. Gives the error that the call answers with. */
export async function hold(context: ApprovalContext, call: Call, proposal: Proposal): Promise<PosternError> {
  const request = await inTransaction({ ...context, oversight: undefined }, (inner) =>
    findOrInsert(inner, repeatable(call), proposal),
  );
  if (request.isNew) newRequests.emit('held');
  const sources = proposal.requirements.map(({ source }) => source).join(' and ');
  return new ApprovalPendingError(context, request).deniedBy(
    `${request.isNew ? 'It is held' : `It repeats request ${request.id}, which is held`} by ${sources}.`,
  );
}
