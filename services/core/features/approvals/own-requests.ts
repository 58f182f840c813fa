import { quoted } from '../../../../shared/arguments.js';
import { PosternError } from '../../../../shared/errors.js';
import { LIMITS } from '../../../../shared/limits.js';
import type { ApprovalsOperation } from '../../../../shared/operation.js';
import { APPROVALS_ARGUMENTS } from '../../../../shared/tools/declarations.js';
import type { CallContext } from '../../data/context.js';
import { operationExecutor } from '../../data/operations.js';
import { parseArguments, parserOf } from '../../data/records/arguments.js';
import { isOwn, reasonFor } from './approvers.js';
import type { ApprovalRequest, Status } from './model.js';
import { isForReader, resultFor } from './results.js';
import { findRequest, findRequests } from './store.js';

interface Entry {
  readonly id: string;
  readonly status: Status;
  readonly reason?: string | undefined;
  readonly result?: unknown;
}

const approvalsArguments = parserOf(APPROVALS_ARGUMENTS);
const ASK_BY_ID = 'Ask with its id for the rest.';

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

async function entryOf(context: CallContext, request: ApprovalRequest): Promise<Entry> {
  const { id, status, error, isRunning } = request;
  const reason = reasonFor(context.caller, request);
  const parts = [isRunning && 'It is approved, and under way.', reason, isForReader(context, request) && error];
  return { id, status, reason: parts.filter(Boolean).join(' ') || undefined, ...(await resultFor(context, request)) };
}

async function oneEntry(context: CallContext, id: string): Promise<Entry[]> {
  const request = await findRequest(context, id);
  if (request && isOwn(request, context.caller)) return [await entryOf(context, request)];
  throw new PosternError('not_found', `You have no request ${quoted(id)}. Leave "id" out to get your latest.`, 'id');
}

/** The newest get their results first, for as long as the answer fits. */
async function latestEntries(context: CallContext): Promise<Entry[]> {
  const requests = await findRequests(context, (rows) =>
    rows.where({ caller_id: context.caller.id }).limit(LIMITS.defaultPageRows),
  );
  const entries: Entry[] = requests.map(({ id, status }) => ({ id, status, reason: ASK_BY_ID }));
  let bytesLeft = context.core.config.MCP_MAX_RESULT_BYTES - bytesOf({ approvals: entries });
  for (const [index, request] of requests.entries()) {
    const whole = await entryOf(context, request);
    const growth = bytesOf(whole) - bytesOf(entries[index]);
    if (growth <= bytesLeft) [entries[index], bytesLeft] = [whole, bytesLeft - growth];
  }
  return entries;
}

/** The `approvals` tool. */
export const executeApprovals = operationExecutor(async (context: CallContext, { args }: ApprovalsOperation) => {
  const { id } = parseArguments(approvalsArguments, args);
  const approvals = await (id ? oneEntry(context, id) : latestEntries(context));
  return { json: JSON.stringify({ approvals }), recordIds: [] };
});
