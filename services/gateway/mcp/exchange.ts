import { LIMITS } from '../../../shared/limits.js';
import { log } from '../../../shared/log.js';
import type { ToolSet } from '../../../shared/tools/compile.js';
import type { Principal } from '../auth/authenticator.js';
import type { CallRunner } from '../calls/call-tool.js';
import type { Ending } from '../calls/events.js';
import type { Recorder } from '../calls/recorder.js';
import { planCall, ToolCall } from '../calls/tool-call.js';
import type { AppWatcher } from '../core-client/app-watcher.js';
import type { ToolSets } from '../core-client/tool-sets.js';
import { placesFor, type InFlight } from '../limits/in-flight.js';
import type { Quota } from '../limits/quota.js';
import { directReply } from './direct-reply.js';
import { isNotification, methodOf, paramsOf, type McpHeaders, type Parsed } from './message.js';
import { errorReply, overloadedReply, rateLimitedReply, RPC, unavailableReply, type Reply } from './reply.js';
import { sdkReply } from './sdk-reply.js';
import type { ToolPort } from './wire.js';

const MALFORMED: Ending = { outcome: 'error', error_code: 'invalid_request' };
const UNAVAILABLE: Ending = { outcome: 'error', error_code: 'unavailable' };
const RATE_LIMITED: Ending = { outcome: 'rate_limited', error_code: 'rate_limited' };

const NO_CATALOG = 'The server is unavailable and nothing was done. Try again in a few seconds.';
const NOT_AUDITED =
  'The call could not be audited, so its result is withheld and its outcome is unknown. Check whether it took effect before you repeat it.';

export interface ExchangeParts {
  readonly app: AppWatcher;
  readonly toolSets: ToolSets;
  readonly quota: Quota;
  readonly inFlight: InFlight;
  readonly runner: CallRunner;
  readonly record: Recorder;
}

export interface McpRequest {
  readonly principal: Principal;
  readonly headers: McpHeaders;
  readonly parsed: Parsed;
  readonly bytes: number;
}

/** Takes an authenticated request through limits, tools and audit, whichever transport it came by. Never rejects. */
export type Exchange = (request: McpRequest) => Promise<Reply>;

/** One JSON-RPC message. Only a 2025-03-26 batch has more than one. */
interface Part {
  readonly message: unknown;
  readonly call: ToolCall | undefined;
}

function partsOf({ parsed: { message }, principal, bytes }: McpRequest): Part[] {
  return (Array.isArray(message) ? message.slice(0, LIMITS.batchCalls) : [message]).map((part: unknown) => ({
    message: part,
    call: methodOf(part) === 'tools/call' ? new ToolCall(principal.caller, paramsOf(part), bytes) : undefined,
  }));
}

function usesTools({ message, call }: Part): boolean {
  return call !== undefined || methodOf(message) === 'tools/list';
}

/** Notifications are free: a client sends them by the protocol's wish, not its own. */
function addCost(total: number, { message, call }: Part): number {
  if (call) return total + call.cost;
  return isNotification(message) ? total : total + 1;
}

function joinReplies(replies: readonly Reply[]): Reply {
  const bodies = replies.map(({ body }) => body).filter(Boolean);
  return bodies.length === 0 ? { status: 202, body: '' } : { status: 200, body: `[${bodies.join(',')}]` };
}

export function createExchange({ app, toolSets, quota, inFlight, runner, record }: ExchangeParts): Exchange {
  /** Every admitted call passes here once, so it has one audit event whoever answers or refuses it. */
  async function answer(
    { message, call }: Part,
    headers: McpHeaders,
    tools?: ToolSet,
    refusal?: Reply,
  ): Promise<Reply> {
    const port: ToolPort = {
      app: app.summary,
      listTools: () => tools!,
      callTool: (canAsk) => runner.callTool(call!, canAsk),
    };
    let reply: Reply;
    try {
      reply = refusal ?? (await (directReply(message, headers, port) ?? sdkReply(message, headers, port)));
    } catch (error) {
      reply = internalError(error, message);
    }
    if (!call || (await record(call, reply.status >= 500 ? UNAVAILABLE : MALFORMED))) return reply;
    return unavailableReply(NOT_AUDITED, message);
  }

  async function refuseOverLimit({ principal, bytes }: McpRequest, parts: readonly Part[]): Promise<void> {
    const call = parts.find((part) => part.call)?.call;
    await record(call ?? new ToolCall(principal.caller, { name: methodOf(parts[0]?.message) }, bytes), RATE_LIMITED);
  }

  return async (request) => {
    const { principal, headers, parsed, bytes } = request;
    const { message } = parsed;
    const places = placesFor(bytes);
    if (!inFlight.enter(principal.limitKey, places)) return overloadedReply(message);
    let ahead: Promise<unknown> | undefined;
    try {
      const parts = partsOf(request);
      let { refusal } = parsed;
      let tools: ToolSet | undefined;
      if (!refusal && parts.some(usesTools)) {
        const found = toolSets(principal.caller);
        tools = found instanceof Promise ? await found.catch(() => undefined) : found;
        if (!tools) refusal = unavailableReply(NO_CATALOG, message);
        else for (const { call } of parts) if (call) call.plan = planCall(call, tools, quota.capacity);
      }

      const charged = quota.charge({ key: principal.limitKey, cost: refusal ? 1 : parts.reduce(addCost, 0) });
      const lone = !refusal && parts.length === 1 ? parts[0]!.call : undefined;
      // A read overlaps the wait for Redis. Should the limit refuse it after all, its result is dropped.
      if (lone && quota.hasRoom(principal.limitKey)) runner.readAhead(lone);
      ahead = lone?.ahead;
      const verdict = await charged;
      if (!verdict.admitted) {
        if (verdict.firstRefusal) await refuseOverLimit(request, parts);
        return { ...rateLimitedReply(verdict, message), verdict };
      }
      const { status, body, encoded } = Array.isArray(message)
        ? await Promise.all(parts.map((part) => answer(part, headers, tools, refusal))).then(
            (all) => refusal ?? joinReplies(all),
          )
        : await answer(parts[0]!, headers, tools, refusal);
      return { status, body, encoded, verdict };
    } catch (error) {
      return internalError(error, message);
    } finally {
      // A dropped read keeps its place until it ends.
      if (ahead) await ahead;
      inFlight.leave(principal.limitKey, places);
    }
  };
}

function internalError(error: unknown, message: unknown): Reply {
  log.error({ err: error }, 'A request failed inside the gateway');
  return errorReply(500, RPC.internalError, 'The request failed inside the server.', message);
}
