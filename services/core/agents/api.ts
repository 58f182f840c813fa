import type { AnyTRPCProcedure } from '@trpc/server';
import { getHTTPStatusCodeFromError } from '@trpc/server/http';
import express, { type ErrorRequestHandler, type RequestHandler, type Router } from 'express';
import { newCallId } from '../../../shared/call-id.js';
import { invalidInput } from '../../../shared/errors.js';
import { LIMITS } from '../../../shared/limits.js';
import type { Authenticate } from '../api/authenticate.js';
import { apiCors } from '../api/cors.js';
import { errorBodyOf, isUnexpected, setFailureHeaders, toTrpcError } from '../api/errors.js';
import { procedure } from '../api/trpc.js';
import type { App } from '../app/model.js';
import type { CallContext, Core } from '../context.js';
import { agentFor, chat, DEFAULT_STEPS, readChatInput, type ChatReply } from './chat.js';
import type { OutsideServers } from './outside/servers.js';

function answer(context: CallContext, name: string, input: unknown, signal?: AbortSignal): Promise<ChatReply> {
  const agent = agentFor(context, name);
  return chat(context, agent, { ...readChatInput(input), maxSteps: DEFAULT_STEPS }, signal);
}

/** `agents.<name>.chat`, by path. */
export function agentProcedures(app: App): Record<string, AnyTRPCProcedure> {
  const unchecked = procedure.input((input) => input);
  return Object.fromEntries(
    [...app.agents.keys()].map((name) => [
      `agents.${name}.chat`,
      unchecked.mutation(({ ctx, input, signal }) => answer(ctx, name, input, signal)),
    ]),
  );
}

function clientModeRoute(core: Core, describe: (outside: OutsideServers) => object): RequestHandler {
  return (_request, response) => {
    const outside = core.agents?.outside;
    if (outside?.servers.length) response.json({ enabled: true, ...describe(outside) });
    else response.status(404).json({ enabled: false });
  };
}

function describeServers({ servers }: OutsideServers): object {
  return { servers: servers.map(({ address, status }) => ({ ...address.shown, status })) };
}

function describeTools({ catalog }: OutsideServers): object {
  const tools = catalog.map(({ name, qualifiedName, tool: { description = '', inputSchema }, server }) => ({
    name,
    description,
    inputSchema,
    ...(server ? { server: server.address.position, qualifiedName } : { placeholder: true }),
  }));
  return { tools };
}

const answerRefusal: ErrorRequestHandler = (cause, _request, response, next) => {
  const error = toTrpcError(cause);
  if (isUnexpected(error)) return next(cause);
  setFailureHeaders(error, response);
  response.status(getHTTPStatusCodeFromError(error)).json({ error: errorBodyOf(error) });
};

/** Agent chat and the two client-mode endpoints. */
export function agentRoutes(core: Core, authenticate: Authenticate): Router {
  const signIn: RequestHandler = async (request, response, next) => {
    response.locals.caller = await authenticate(request);
    next();
  };
  const answerChat: RequestHandler<{ name: string }> = async (request, response) => {
    // Only JSON is taken, which a page on another origin cannot send without passing CORS.
    if (request.body === undefined) throw invalidInput('Send {"message": "…"} as application/json.');
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const context: CallContext = {
      core,
      app: core.app,
      caller: response.locals.caller,
      surface: 'api',
      callId: newCallId(),
    };
    response.json(await answer(context, request.params.name, request.body, gone.signal));
  };
  return express
    .Router()
    .use(['/api/ai', '/api/agents'], apiCors(core.config))
    .get('/api/ai/mcp/client/status', clientModeRoute(core, describeServers))
    .get('/api/ai/mcp/client/tools', clientModeRoute(core, describeTools))
    .post('/api/agents/:name/chat', signIn, express.json({ limit: LIMITS.bodyBytes }), answerChat, answerRefusal);
}
