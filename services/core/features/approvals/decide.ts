import { quoted } from '../../../../shared/arguments.js';
import { PosternError } from '../../../../shared/errors.js';
import type { CallContext } from '../../data/context.js';
import { inTransaction } from '../../data/records/transaction.js';
import type { IdentityCore } from '../identity/context.js';
import { apply, type Perform } from './apply.js';
import { isOwn, requirementsFor, unmetRequirements } from './approvers.js';
import type { ApprovalRequest, Decision, Status } from './model.js';
import { mayReadChanges } from './readable.js';
import { findRequest, findRequests, updateWaiting } from './store.js';

export interface Decided {
  readonly id: string;
  /** It is still `pending` if another approver is needed too. */
  readonly status: Status;
  readonly reason?: string | undefined;
}

/** The request, if the caller made it or is one of its approvers. To anyone else it does not exist. */
export async function knownRequest(context: CallContext, id: string): Promise<ApprovalRequest> {
  const { caller } = context;
  const request = await findRequest(context, id);
  if (request && (caller.role === 'admin' || isOwn(request, caller) || requirementsFor(caller, request).length > 0))
    return request;
  const error = new PosternError('not_found', `There is no request ${quoted(id)} for you.`, 'id');
  throw request ? error.deniedBy('The caller is neither its requester nor one of its approvers.') : error;
}

export function unreadable(): PosternError {
  return new PosternError(
    'forbidden',
    'This request changes records or fields that you may not read, so somebody else must decide it.',
  );
}

function decidedAlready({ status, isRunning }: ApprovalRequest): PosternError {
  const state = isRunning ? 'is approved and under way' : status === 'expired' ? 'has expired' : `is ${status} already`;
  return new PosternError('conflict', `This request ${state}, so it cannot be decided.`);
}

const isWaiting = ({ status, isRunning }: ApprovalRequest): boolean => status === 'pending' && !isRunning;

async function decidable(context: CallContext, id: string): Promise<ApprovalRequest> {
  const request = await knownRequest(context, id);
  if (requirementsFor(context.caller, request).length === 0) {
    const message = isOwn(request, context.caller)
      ? 'Somebody else must decide your request.'
      : 'Your access is read-only.';
    throw new PosternError('forbidden', message);
  }
  if (!(await mayReadChanges(context, request))) throw unreadable();
  if (!isWaiting(request)) throw decidedAlready(request);
  return request;
}

function decisionOf({ caller, callId }: CallContext, decision: Decision['decision'], sources: string[]): Decision {
  return { decision, callerId: caller.id, role: caller.role, at: new Date().toISOString(), callId, sources };
}

/** Stores an approval that leaves other requirements open. The last one is given back, to be stored with the changes. */
function recordUnlessLast(context: CallContext, id: string): Promise<Decision | undefined> {
  return inTransaction(context, async (inner) => {
    const [request] = (await findRequests(inner, (rows) => rows.where({ id }).forUpdate())) as [ApprovalRequest];
    if (!isWaiting(request)) throw decidedAlready(request);
    const unmet = unmetRequirements(request);
    const met = requirementsFor(context.caller, request).filter((each) => unmet.includes(each));
    const decision = decisionOf(
      context,
      'approved',
      met.map(({ source }) => source),
    );
    if (met.length === unmet.length) return decision;
    if (met.length > 0) await updateWaiting(inner, id, { decision });
    return undefined;
  });
}

/** Rejects with `conflict` if somebody else's decision came first. */
async function outcome(context: CallContext, id: string): Promise<Decided> {
  const request = (await findRequest(context, id))!;
  const isByThisCall = request.decisions.some(({ callId }) => callId === context.callId);
  if (!isWaiting(request) && !isByThisCall) throw decidedAlready(request);
  return { id: request.id, status: request.status, reason: request.reason ?? undefined };
}

export async function approve<Context extends CallContext<IdentityCore>>(
  context: Context,
  id: string,
  perform: Perform<Context>,
): Promise<Decided> {
  const request = await decidable(context, id);
  const last = await recordUnlessLast(context, id);
  try {
    if (last) await apply(context, request, last, perform);
  } catch (error) {
    // A commit whose answer was lost may have gone through.
    const now = await outcome(context, id);
    if (now.status === 'pending') throw error;
  }
  return outcome(context, id);
}

/** Any one of its approvers can reject a request. */
export async function reject(context: CallContext, id: string, reason: string): Promise<Decided> {
  await decidable(context, id);
  await updateWaiting(context, id, { status: 'rejected', reason, decision: decisionOf(context, 'rejected', []) });
  return outcome(context, id);
}
