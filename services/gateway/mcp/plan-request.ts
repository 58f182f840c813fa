import { LIMITS } from '../../../shared/limits.js';
import type { ToolSet } from '../../../shared/tools/compile.js';
import type { Principal } from '../auth/authenticator.js';
import { newCall } from '../calls/call.js';
import { emptyPlan, planCall, type Plan } from '../calls/plan.js';
import type { RoleLimits } from '../limits/rate-limits.js';
import { isNotification, methodOf, paramsOf, type McpHeaders, type Parsed } from './message.js';
import { unavailableReply, type Reply } from './reply.js';

const NO_CATALOG = 'The server is unavailable and nothing was done. Try again in a few seconds.';

export interface McpRequest {
  readonly principal: Principal;
  readonly headers: McpHeaders;
  readonly parsed: Parsed;
  readonly bytes: number;
}

/** One JSON-RPC message, with its plan if it is a `tools/call`. */
export interface Part {
  readonly message: unknown;
  readonly plan: Plan | undefined;
}

export interface PlannedRequest {
  readonly request: McpRequest;
  /** Only a 2025-03-26 batch has more than one. */
  readonly parts: readonly Part[];
  readonly cost: number;
  readonly tools: ToolSet | undefined;
  /** The reply to a request that cannot be served. It is still charged, and its calls are audited. */
  readonly rejection: Reply | undefined;
}

function usesTools(message: unknown): boolean {
  const method = methodOf(message);
  return method === 'tools/call' || method === 'tools/list';
}

/** A handshake gives the instructions for the caller's tools, but succeeds without them. */
export function isHandshake({ message, rejection }: Parsed): boolean {
  return !rejection && ['initialize', 'server/discover'].includes(methodOf(message) ?? '');
}

export function needsTools({ message, rejection }: Parsed): boolean {
  return !rejection && (Array.isArray(message) ? message.some(usesTools) : usesTools(message));
}

/** Notifications are free, since the protocol makes a client send them. */
function addCost(total: number, { message, plan }: Part): number {
  return total + (plan?.cost ?? (isNotification(message) ? 0 : 1));
}

/** Finds out what a request asks for and what it costs, and does none of it. */
export function planRequest(request: McpRequest, tools: ToolSet | undefined, limits: RoleLimits): PlannedRequest {
  const { principal, parsed, bytes } = request;
  const messages: unknown[] = Array.isArray(parsed.message)
    ? parsed.message.slice(0, LIMITS.batchCalls)
    : [parsed.message];
  const parts = messages.map((message): Part => {
    if (methodOf(message) !== 'tools/call') return { message, plan: undefined };
    const call = newCall(principal.caller, paramsOf(message), bytes);
    return { message, plan: tools ? planCall(call, tools, limits) : emptyPlan(call) };
  });
  const rejection = !tools && needsTools(parsed) ? unavailableReply(NO_CATALOG, parsed.message) : parsed.rejection;
  return { request, parts, cost: rejection ? 1 : parts.reduce(addCost, 0), tools, rejection };
}
