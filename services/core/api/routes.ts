import type { RequestListener } from 'node:http';
import cors from 'cors';
import express, { type ErrorRequestHandler, type Express, type RequestHandler } from 'express';
import { limitAnonymous } from '../../../shared/http/anonymous-work.js';
import { hostCheck } from '../../../shared/http/host-check.js';
import { INTERNAL_PATH } from '../../../shared/internal-api.js';
import { log } from '../../../shared/log.js';
import type { StaticTokens } from '../../../shared/static-tokens.js';
import { APPROVALS_PATH } from '../features/approvals/hold.js';
import { builtPageRoutes } from './console/built-page.js';
import { CONSOLE_PATH, consoleRoutes } from './console/routes.js';
import type { ApiCore } from './context.js';
import { agentRoutes } from './frontend/agent-routes.js';
import { APPROVALS_API_PREFIX, approvalsPageHandler } from './frontend/approvals-page.js';
import { createAuthenticate, type Authenticate } from './frontend/authenticate.js';
import { API_PREFIX, apiHandler } from './frontend/handler.js';
import { apiFor } from './frontend/router.js';
import { internalHandler } from './gateway/handler.js';
import { signInRoutes } from './sign-in/routes.js';

const CORS = { credentials: true, methods: ['GET', 'POST'], exposedHeaders: ['retry-after'], maxAge: 600 };

/** Replaces Express's own, which answers with a stack. Its middleware marks the errors that are the sender's fault. */
const answerFailure: ErrorRequestHandler = (error, request, response, _next) => {
  if (!error?.expose) log.error({ err: error, path: request.path }, 'A request failed');
  if (response.headersSent) response.destroy();
  else if (error?.expose)
    response.status(error.status).json({ error: { code: 'invalid_input', message: error.message } });
  else response.status(500).json({ error: { code: 'failed', message: 'The request failed inside the server.' } });
};

/** Sign-in, agent chat, the console and the approvals page. Each brings its own body parser. */
function webRoutes(core: ApiCore, authenticate: Authenticate, allowOrigins: RequestHandler): Express {
  const web = express().disable('x-powered-by').set('trust proxy', core.config.AUTH_TRUSTED_PROXIES);
  web.use(['/api/ai', '/api/agents'], allowOrigins);
  web.use(agentRoutes(core, authenticate));
  web.use(limitAnonymous, signInRoutes(core));
  web.use(CONSOLE_PATH, consoleRoutes(core));
  web.use(APPROVALS_PATH, builtPageRoutes(core, 'console/approvals'));

  web.use((_request, response) => {
    const message =
      'The core has nothing at this path. It serves /trpc, /console and /approvals; MCP is served by the gateway.';
    response.status(404).json({ error: { code: 'not_found', message } });
  });
  return web.use(answerFailure);
}

/** Everything that the core serves, apart from probes. tRPC and gateways' calls do not pass through Express. */
export function coreRoutes(core: ApiCore, apiTokens: StaticTokens): RequestListener {
  const { CORE_HOST, CORE_ALLOWED_HOSTS, API_ALLOWED_ORIGINS } = core.config;
  const hosts = [CORE_HOST, ...CORE_ALLOWED_HOSTS, new URL(core.baseUrl).host];
  const checkHost = hostCheck(hosts, 'BASE_URL or CORE_ALLOWED_HOSTS');
  const allowOrigins = cors({ ...CORS, origin: API_ALLOWED_ORIGINS });
  const authenticate = createAuthenticate(core, apiTokens);
  const internal = internalHandler(core);
  const api = apiHandler(core, authenticate, API_PREFIX, apiFor);
  const approvalsApi = approvalsPageHandler(core, authenticate);
  const web = webRoutes(core, authenticate, allowOrigins);

  return (request, response) => {
    // Gateways come by whatever name the network gives the core, and prove themselves with a signed token.
    if (request.url?.startsWith(INTERNAL_PATH)) return internal(request, response);
    checkHost(request, response, () => {
      if (request.url?.startsWith(APPROVALS_API_PREFIX)) approvalsApi(request, response);
      else if (!request.url?.startsWith(API_PREFIX)) web(request, response);
      else if (request.headers.origin === undefined) api(request, response);
      else allowOrigins(request, response, () => api(request, response));
    });
  };
}
