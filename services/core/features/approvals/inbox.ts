import type { Caller } from '../../../../shared/caller.js';
import { changeCount } from '../../../../shared/request-summary.js';
import type { CallContext } from '../../data/context.js';
import { accessFor } from '../../data/policy/access.js';
import type { Requirement } from '../../model/app.js';
import { isOfOtherTenant, isOwn, mayMeet, reasonFor, requirementsFor, unmetRequirements } from './approvers.js';
import { knownRequest, unreadable } from './decide.js';
import type { ApprovalRequest, Call, Decision, Status, TableSummary } from './model.js';
import { mayReadChanges } from './readable.js';
import { isForReader, resultFor } from './results.js';
import { shownChange, type ShownChange } from './shown-changes.js';
import { findRequests, largeColumn, storedChanges, withStatus } from './store.js';

export interface ShownRequirement extends Pick<Requirement, 'by' | 'when' | 'overRows'> {
  /** Like `when` and `overRows`, only for admins and for those who may decide it. */
  readonly source?: string;
  readonly isMet: boolean;
}

/** All of it is Postern's, the author's or an approver's. None is a model's. */
export interface RequestSummary extends Pick<ApprovalRequest, 'id' | 'status' | 'isRunning' | 'approves' | 'tool'> {
  readonly createdAt: string;
  readonly expiresAt: string;
  readonly decidedAt?: string | undefined;
  readonly requester: Pick<Caller, 'type' | 'id' | 'role'>;
  readonly clientId?: string | undefined;
  readonly agent?: string | undefined;
  readonly requirements: ShownRequirement[];
  readonly decisions: Omit<Decision, 'sources'>[];
  readonly reason?: string | undefined;
  readonly tables: TableSummary[];
  readonly isOwn: boolean;
  /** It waits, and this caller's approval would meet a requirement that is still open. */
  readonly canDecide: boolean;
  /** The caller made it, but may not read all that it changes. Then `tables` and `changes` are empty. */
  readonly isWithheld: boolean;
}

export interface RequestDetail extends RequestSummary {
  /** A model wrote or chose these. Show them as text, and apart from the rest. */
  readonly fromModel: { readonly arguments?: unknown; readonly changes: ShownChange[] };
  /** For the next page of `changes`. */
  readonly nextCursor?: string | undefined;
  /** What the call answered when it was made again. A result is for its requester, and an error for admins too. */
  readonly result?: unknown;
  readonly error?: string | undefined;
}

function summaryOf(caller: Caller, request: ApprovalRequest, isReadable: boolean): RequestSummary {
  const { id, status, isRunning, approves, tool, caller: requester } = request;
  const unmet = unmetRequirements(request);
  function shownRequirement(requirement: Requirement): ShownRequirement {
    const { source, by, when, overRows } = requirement;
    const isTold = caller.role === 'admin' || (isReadable && mayMeet(caller, requirement, request));
    return { by, isMet: !unmet.includes(requirement), ...(isTold && { source, when, overRows }) };
  }
  return {
    id,
    status,
    isRunning,
    approves,
    tool,
    createdAt: request.createdAt.toISOString(),
    expiresAt: request.expiresAt.toISOString(),
    decidedAt: request.decidedAt?.toISOString(),
    requester: { type: requester.type, id: requester.id, role: requester.role },
    clientId: requester.clientId,
    agent: request.agent ?? undefined,
    requirements: request.requirements.map(shownRequirement),
    decisions: request.decisions.map(({ decision, callerId, role, at, callId }) => ({
      decision,
      callerId,
      role,
      at,
      callId,
    })),
    reason: reasonFor(caller, request),
    tables: isReadable ? [...request.tables] : [],
    isOwn: isOwn(request, caller),
    canDecide: status === 'pending' && !isRunning && isReadable && unmet.some((each) => mayMeet(caller, each, request)),
    isWithheld: !isReadable,
  };
}

export interface InboxQuery {
  readonly status?: Status | undefined;
  readonly limit: number;
  readonly cursor?: string | undefined;
}

/** The caller's own requests and those that it may decide, newest first. A page may be short and still have a next. */
export async function listRequests(
  context: CallContext,
  { status, limit, cursor }: InboxQuery,
): Promise<{ items: RequestSummary[]; nextCursor?: string | undefined }> {
  const { caller } = context;
  const isAdmin = caller.role === 'admin';
  const principals = [caller.role, ...(caller.groups ?? []).map((group) => `group:${group}`)];
  const found = await findRequests(context, (rows) => {
    if (status) withStatus(rows, status);
    if (cursor) rows.where('id', '<', cursor);
    if (!isAdmin) rows.whereRaw('(caller_id = ? or deciders && ?::text[])', [caller.id, principals]);
    return rows.limit(limit + 1);
  });
  const items: RequestSummary[] = [];
  for (const request of found.slice(0, limit)) {
    if (!isAdmin && !isOwn(request, caller) && requirementsFor(caller, request).length === 0) continue;
    // A summary holds no value, and whoever decided has seen it.
    const hasDecided = request.decisions.some(({ callerId }) => callerId === caller.id);
    const isReadable = hasDecided || (await mayReadChanges(context, request));
    if (isReadable || isOwn(request, caller)) items.push(summaryOf(caller, request, isReadable));
  }
  return { items, nextCursor: found.length > limit ? found[limit - 1]!.id : undefined };
}

/** A condition, or a value that is sent back unchanged, can tell of a field that the changes do not show. */
function argumentsFor(caller: Caller, request: ApprovalRequest, call: Call | undefined): unknown {
  if (!call || isOfOtherTenant(request, caller)) return undefined;
  const isInput = request.approves === 'arguments' || call.kind === 'automation' || call.kind === 'action';
  if (!isInput && caller.role !== 'admin' && !isOwn(request, caller)) return undefined;
  if (call.kind !== 'batch') return call.args;
  return { calls: call.calls.map(({ table, kind, args }) => ({ table, operation: kind, arguments: args })) };
}

/** One request, with a page of its changes. `cursor` is the position of the last change that was given. */
export async function describeRequest(
  context: CallContext,
  id: string,
  { limit, cursor }: Omit<InboxQuery, 'status'>,
): Promise<RequestDetail> {
  const { caller } = context;
  const request = await knownRequest(context, id);
  const [isAdmin, isMine] = [caller.role === 'admin', isOwn(request, caller)];
  const stored = await storedChanges(context, id, { after: Number(cursor ?? 0), limit });
  const isReadable = await mayReadChanges(context, request, stored);
  if (!isReadable && !isMine) throw unreadable();
  const page = isReadable ? stored : [];
  const total = changeCount(request);
  const last = page.at(-1)?.position ?? total;
  const rights = accessFor(context);
  return {
    ...summaryOf(caller, request, isReadable),
    fromModel: {
      arguments: argumentsFor(caller, request, await largeColumn(context, id, 'call')),
      changes: page.map((change) => shownChange(change, rights.table(change.table), isAdmin)),
    },
    nextCursor: last < total ? String(last) : undefined,
    error: ((isAdmin || (isMine && isForReader(context, request))) && request.error) || undefined,
    ...(isMine && (await resultFor(context, request))),
  };
}
