import { log } from '../../../shared/log.js';
import type { Outcome } from '../../../shared/operation.js';
import { OVER_BUDGET, Reservation } from '../../../shared/reply-budget.js';
import type { Audit } from '../calls/audit.js';
import { newCall, type CallResult } from '../calls/call.js';
import type { NotRun } from '../calls/events.js';
import { emptyPlan } from '../calls/plan.js';
import type { Admission, CallRunner } from '../calls/run.js';
import type { AppWatcher } from '../core-client/app-watcher.js';
import type { ToolSets } from '../core-client/tool-sets.js';
import { slotsFor, type InFlight } from '../limits/in-flight.js';
import type { Quota, QuotaStatus } from '../limits/quota.js';
import type { RateLimits } from '../limits/rate-limits.js';
import { directReply, encodedToolList } from './direct-reply.js';
import { methodOf } from './message.js';
import {
  isHandshake,
  needsTools,
  planRequest,
  type McpRequest,
  type Part,
  type PlannedRequest,
} from './plan-request.js';
import {
  errorReply,
  joinReplies,
  overLimitText,
  overloadedReply,
  rateLimitedReply,
  RPC,
  unavailableReply,
  type Reply,
} from './reply.js';
import { sdkReply } from './sdk-reply.js';
import type { ToolPort } from './wire.js';

const NOT_AUDITED =
  'The call could not be audited, so its result is withheld and its outcome is unknown. Check whether it took effect before you repeat it.';

export interface ExchangeParts {
  readonly app: AppWatcher;
  readonly toolSets: ToolSets;
  readonly quota: Quota;
  readonly rateLimits: RateLimits;
  readonly inFlight: InFlight;
  readonly runner: CallRunner;
  readonly audit: Audit;
}

/** Writes a reply. If some of it has to wait for the client, gives a promise that resolves once that has left. */
export type Send = (reply: Reply, status?: QuotaStatus) => Promise<void> | undefined;

/** Serves an authenticated request, whichever transport it came by. Never rejects. */
export type Exchange = (request: McpRequest, send: Send) => Promise<void>;

/** Every request goes through plan, charge, run and audit, and counts as in flight until its reply is sent. */
export function createExchange({ app, toolSets, quota, rateLimits, inFlight, runner, audit }: ExchangeParts): Exchange {
  async function exchange(request: McpRequest, send: Send): Promise<void> {
    const { principal, parsed, bytes } = request;
    const { caller, limitKey } = principal;
    const slots = slotsFor(bytes);
    if (!inFlight.enter(limitKey, slots)) return send(overloadedReply(parsed.message));
    const reservation = new Reservation(limitKey);
    let startedRead: Promise<Outcome> | undefined;
    let sending: Promise<void> | undefined;
    try {
      const found = needsTools(parsed) || isHandshake(parsed) ? toolSets(caller) : undefined;
      const tools = found instanceof Promise ? await found.catch(() => undefined) : found;
      const limits = rateLimits.of(caller.role);
      const planned = planRequest(request, tools, limits);

      const charging = quota.charge({ key: limitKey, limits, cost: planned.cost });
      startedRead = readWhileCharging(planned);
      const status = await charging;

      const reply = await (status.admitted ? answer(planned, { reservation, startedRead }) : throttle(planned, status));
      sending = send(reply, status);
    } catch (error) {
      sending = send(internalError(error, parsed.message));
    } finally {
      if (sending) await sending;
      // A dropped read is in flight until it ends.
      if (startedRead) await startedRead;
      reservation.release();
      inFlight.leave(limitKey, slots);
    }
  }

  /** Saves a lone read the wait for Redis. If the limit refuses it after all, its result is dropped. */
  function readWhileCharging({ request, parts }: PlannedRequest): Promise<Outcome> | undefined {
    const plan = parts.length === 1 ? parts[0]!.plan : undefined;
    return plan && quota.isFarFromLimit(request.principal.limitKey) ? runner.startRead(plan) : undefined;
  }

  function answer(planned: PlannedRequest, admission: Admission): Promise<Reply> {
    const { request, parts, rejection } = planned;
    if (!Array.isArray(request.parsed.message)) return runAndAudit(parts[0]!, planned, admission);
    const replies = Promise.all(parts.map((part) => runAndAudit(part, planned, admission)));
    return replies.then((all) => rejection ?? joinReplies(all));
  }

  /** The protocol decides whether a call is run at all. Either way it gets one audit event. */
  async function runAndAudit({ message, plan }: Part, planned: PlannedRequest, admission: Admission): Promise<Reply> {
    let result: CallResult | undefined;
    const port: ToolPort = {
      app: app.summary,
      guide: planned.tools?.instructions,
      listTools: () => planned.tools!,
      callTool: async (canAsk) => (result = await runner.run(plan!, admission, canAsk)),
    };
    let reply: Reply;
    try {
      const { rejection, request } = planned;
      reply =
        rejection ??
        (await (directReply(message, request.headers, port) ?? replyThroughSdk(message, planned, port, admission)));
    } catch (error) {
      reply = internalError(error, message);
    }
    if (!plan || (await audit.record(plan, result ?? endingOfRejection(reply)))) return reply;
    return unavailableReply(NOT_AUDITED, message);
  }

  async function throttle({ request, parts, cost }: PlannedRequest, status: QuotaStatus): Promise<Reply> {
    const { principal, parsed, bytes } = request;
    const plan =
      parts.find((part) => part.plan)?.plan ??
      emptyPlan(newCall(principal.caller, { name: methodOf(parts[0]?.message) }, bytes));
    const ending: NotRun = {
      outcome: 'rate_limited',
      error_code: 'rate_limited',
      error_message: overLimitText(status),
      reason: `${rateLimits.of(principal.caller.role).settings[status.window]} is ${status.limit} on the gateway.`,
      call_count: cost,
    };
    if (status.isFirstThrottled) await audit.record(plan, ending);
    else audit.tally(plan, ending);
    return rateLimitedReply(status, parsed.message);
  }

  return exchange;
}

/** A direct reply sends the one encoded tool list that all share. An SDK makes a copy of it, which has to be counted. */
function replyThroughSdk(
  message: unknown,
  { request, tools }: PlannedRequest,
  port: ToolPort,
  { reservation }: Admission,
): Reply | Promise<Reply> {
  const fits = methodOf(message) !== 'tools/list' || reservation.add(encodedToolList(tools!).length);
  return fits ? sdkReply(message, request.headers, port) : unavailableReply(OVER_BUDGET.message, message);
}

/** For a call that the protocol refused, or that the gateway could not run. */
function endingOfRejection({ status, body }: Reply): NotRun {
  const error_message: string | undefined =
    typeof body === 'string' && body ? JSON.parse(body).error?.message : undefined;
  return { outcome: 'error', error_code: status >= 500 ? 'unavailable' : 'invalid_request', error_message };
}

function internalError(error: unknown, message: unknown): Reply {
  log.error({ err: error }, 'A request failed inside the gateway');
  return errorReply(500, RPC.internalError, 'The request failed inside the server.', message);
}
