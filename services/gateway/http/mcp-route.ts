import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { isJsonContentType } from '@modelcontextprotocol/server';
import { Counter } from 'prom-client';
import { delayRejection } from '../../../shared/http/anonymous-work.js';
import { readBody } from '../../../shared/http/read-body.js';
import { untilSent } from '../../../shared/http/sending.js';
import { LIMITS } from '../../../shared/limits.js';
import { log } from '../../../shared/log.js';
import { isAuthFailure, type AuthFailure } from '../../../shared/oauth/token-identity.js';
import { bearerToken } from '../../../shared/static-tokens.js';
import type { Authenticator, Principal } from '../auth/authenticator.js';
import { slotsFor, type InFlight } from '../limits/in-flight.js';
import type { Quota } from '../limits/quota.js';
import type { RateLimits } from '../limits/rate-limits.js';
import type { Exchange } from '../mcp/exchange.js';
import { parseMessage, TOO_LARGE, unreadable, type McpHeaders, type Parsed } from '../mcp/message.js';
import { errorReply, overloadedReply, RPC, unavailableReply } from '../mcp/reply.js';
import { sendReply } from './send-reply.js';

const NO_TOKEN = errorReply(401, RPC.unauthorized, 'Send a token as "Authorization: Bearer <token>".');
const CANNOT_CHECK = unavailableReply(
  'The token could not be checked and nothing was done. Try again in a few seconds.',
);
const POST_ONLY = errorReply(405, RPC.invalidRequest, 'This server keeps no sessions or streams. Use POST.');
const NOT_JSON = errorReply(415, RPC.invalidRequest, 'Content-Type must be application/json.');

const unauthenticated = new Counter({
  name: 'postern_unauthenticated_requests_total',
  help: 'MCP requests answered with 401',
});

export interface RouteParts {
  readonly exchange: Exchange;
  readonly quota: Quota;
  readonly rateLimits: RateLimits;
  readonly inFlight: InFlight;
}

/** The MCP endpoint. Every tool call passes here, so it uses nothing of Express and sets no timer. */
export function mcpRoute(
  authenticator: Authenticator,
  { exchange, quota, rateLimits, inFlight }: RouteParts,
): RequestListener {
  /** A large upload, or one of unknown size, holds slots while it arrives. Returns the function that frees them. */
  function holdUpload({ limitKey }: Principal, request: IncomingMessage, slots: number): (() => void) | undefined {
    if (!inFlight.enter(limitKey, slots)) return undefined;
    const release = (): void => {
      request.off('close', release);
      inFlight.leave(limitKey, slots);
    };
    request.on('close', release);
    return release;
  }

  function post(principal: Principal, request: IncomingMessage, response: ServerResponse): void {
    const headers = request.headers as McpHeaders;
    const { 'content-type': type, 'content-length': length = LIMITS.bodyBytes } = request.headers;
    const slots = slotsFor(Math.min(Number(length), LIMITS.bodyBytes));
    const release = slots > 1 ? holdUpload(principal, request, slots) : undefined;
    if (slots > 1 && !release) return sendReply(response, overloadedReply());

    function serve(parsed: Parsed, bytes: number): void {
      release?.();
      void exchange({ principal, headers, parsed, bytes }, (reply, status) => {
        sendReply(response, reply, status);
        return untilSent(response);
      });
    }

    readBody(request, LIMITS.bodyBytes, {
      onBody(body) {
        const parsed = parseMessage(body, headers);
        const isJson = type === 'application/json' || isJsonContentType(type);
        serve(isJson ? parsed : { message: parsed.message, rejection: NOT_JSON }, body.length);
      },
      onTooLarge: () => serve(unreadable(TOO_LARGE, headers), 0),
    });
  }

  function refuse(failure: AuthFailure | undefined, request: IncomingMessage, response: ServerResponse): void {
    const isForbidden = failure !== undefined && failure.refused !== 'invalid_token';
    if (!isForbidden) unauthenticated.inc();
    // No new token would help a caller who lacks a role.
    if (failure?.refused !== 'access_denied')
      response.setHeader('WWW-Authenticate', authenticator.challenge(request.headers, failure));
    if (isForbidden) sendReply(response, errorReply(403, RPC.forbidden, failure.reason));
    else sendReply(response, failure ? errorReply(401, RPC.unauthorized, failure.reason) : NO_TOKEN);
  }

  function admit(
    principal: Principal | AuthFailure | undefined,
    request: IncomingMessage,
    response: ServerResponse,
  ): void {
    if (!principal || isAuthFailure(principal)) {
      void delayRejection(request).then(() => refuse(principal, request, response));
    } else if (request.method !== 'POST') {
      void quota
        .charge({ key: principal.limitKey, limits: rateLimits.of(principal.caller.role), cost: 0 })
        .then((status) => sendReply(response, POST_ONLY, status));
    } else if (!request.destroyed) post(principal, request, response);
  }

  return (request, response) => {
    const token = bearerToken(request.headers.authorization);
    const principal = token ? authenticator.authenticate(token) : undefined;
    if (!(principal instanceof Promise)) return admit(principal, request, response);
    principal.then(
      (checked) => admit(checked, request, response),
      (error: unknown) => {
        log.warn({ err: error }, 'A token could not be checked');
        sendReply(response, CANNOT_CHECK);
      },
    );
  };
}
