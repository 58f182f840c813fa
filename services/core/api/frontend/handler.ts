import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { getTRPCErrorShape, TRPCError } from '@trpc/server';
import { nodeHTTPRequestHandler } from '@trpc/server/adapters/node-http';
import { newCallId } from '../../../../shared/call-id.js';
import { invalidInput } from '../../../../shared/errors.js';
import { readBody } from '../../../../shared/http/read-body.js';
import { sendJson } from '../../../../shared/http/send-json.js';
import { untilSent } from '../../../../shared/http/sending.js';
import { LIMITS } from '../../../../shared/limits.js';
import { Reservation } from '../../../../shared/reply-budget.js';
import { FROM_API } from '../../data/origin.js';
import type { ApiApp, ApiCore, RequestContext } from '../context.js';
import { execute } from '../operations.js';
import { logIfUnexpected, setFailureHeaders, toTrpcError } from '../procedures/errors.js';
import { runCall } from '../procedures/run-call.js';
import type { Authenticate } from './authenticate.js';
import type { Api } from './router.js';
import { replaceTextEncoderStream } from './text-encoder-stream.js';

export const API_PREFIX = '/trpc/';

const JSON_TYPE = /^application\/json\s*(;|$)/i;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Only JSON is taken, which a page on another origin cannot send without passing CORS. */
async function readJsonText(request: IncomingMessage): Promise<string> {
  if (!JSON_TYPE.test(request.headers['content-type'] ?? '')) {
    throw new TRPCError({ code: 'UNSUPPORTED_MEDIA_TYPE', message: 'Send the body as application/json.' });
  }
  const body = await new Promise<Buffer>((onBody, reject) =>
    readBody(request, LIMITS.bodyBytes, {
      onBody,
      onTooLarge: () => reject(new TRPCError({ code: 'PAYLOAD_TOO_LARGE', message: 'A body may have at most 1 MB.' })),
    }),
  );
  try {
    return utf8.decode(body);
  } catch {
    throw invalidInput('The body is not valid UTF-8.');
  }
}

function parseInput(text: string | null): unknown {
  try {
    return text ? JSON.parse(text) : undefined;
  } catch {
    throw invalidInput('The input is not valid JSON.');
  }
}

function noteFailure(error: TRPCError, path: string | undefined, response: ServerResponse): void {
  logIfUnexpected(error, path);
  setFailureHeaders(error, response);
}

/** Resolves when tRPC's adapter begins to write. It never returns if the client goes after that. */
function untilAdapterWrites(options: Parameters<typeof nodeHTTPRequestHandler>[0]): Promise<void> {
  return new Promise((resolve, reject) => {
    nodeHTTPRequestHandler({ ...options, responseMeta: () => (resolve(), {}) }).then(resolve, reject);
  });
}

/** Serves a router to frontends, at the paths below `prefix`. */
export function apiHandler(
  core: ApiCore,
  authenticate: Authenticate,
  prefix: string,
  apiFor: (app: ApiApp) => Api,
): RequestListener {
  replaceTextEncoderStream();
  return async (request, response) => {
    const { app } = core;
    const { router, tableProcedures } = apiFor(app);
    const url = request.url ?? '';
    const queryStart = url.includes('?') ? url.indexOf('?') : url.length;
    const path = url.slice(prefix.length, queryStart);
    response.setHeader('cache-control', 'no-store');
    let reservation: Reservation | undefined;
    try {
      const caller = await authenticate(request);
      reservation = new Reservation(caller.id);
      const context: RequestContext = { core, app, caller, origin: FROM_API, transport: 'trpc', reservation };
      const body = request.method === 'POST' ? await readJsonText(request) : undefined;
      const query = new URLSearchParams(url.slice(queryStart));
      const lone = query.has('batch') ? undefined : tableProcedures.get(path);
      // tRPC's adapter costs more than a read does, so a lone table call skips it and its result is never parsed.
      if (lone && (body !== undefined || (request.method === 'GET' && lone.type === 'query'))) {
        const input = parseInput(body ?? query.get('input'));
        const call = { context: { ...context, callId: newCallId() }, path: lone.path, type: lone.type, input };
        const { json } = await runCall(call, () => execute(call.context, lone.toOperation(input)));
        return sendJson(response, 200, `{"result":{"data":${json}}}`);
      }
      await untilAdapterWrites({
        router,
        path,
        req: Object.assign(request, { body }),
        res: response,
        createContext: () => ({ ...context, callerNow: () => authenticate(request) }),
        allowMethodOverride: true,
        maxBatchSize: LIMITS.batchCalls,
        onError: (failure) => noteFailure(failure.error, failure.path, response),
      });
    } catch (cause) {
      const error = toTrpcError(cause);
      noteFailure(error, path, response);
      const { _config: config } = router._def;
      const shape = getTRPCErrorShape({ config, error, path, type: 'unknown', input: undefined, ctx: undefined });
      sendJson(response, shape.data.httpStatus, JSON.stringify({ error: shape }));
    } finally {
      await untilSent(response);
      reservation?.release();
    }
  };
}
