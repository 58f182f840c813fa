import { ok, problem, unreachable, warning, type Check, type Findings } from '../../shared/checks.js';
import type { AppSummary } from '../../shared/catalog.js';
import { askPublicUrl, warnOfPlainHttp } from '../../shared/http/public-url.js';
import { issuerChecks } from '../../shared/oauth/issuer-check.js';
import { redisChecks } from '../../shared/redis-check.js';
import type { StaticTokens } from '../../shared/static-tokens.js';
import { checkAuthSettings, type AppRoles } from './auth/strategy.js';
import { stdioPrincipal } from './auth/token-authenticator.js';
import { endpointUrl, type GatewayConfig } from './config.js';
import { SECRET_REFUSED } from './core-client/app-watcher.js';
import { connectToCore } from './core-client/connection.js';
import { CoreFailure } from './core-client/link.js';
import type { RateLimits } from './limits/rate-limits.js';

export interface GatewaySetup {
  readonly config: GatewayConfig;
  /** These two throw a `SetupError` for a bad setting. */
  readonly readTokens: () => StaticTokens;
  readonly readRateLimits: () => RateLimits;
  /** The app of the core that starts with this gateway, or `remote` for a core at `CORE_URL`. Absent if it has errors. */
  readonly app: AppRoles | 'remote' | undefined;
}

async function* tryAuthentication({ config, readTokens, readRateLimits }: GatewaySetup, app: AppRoles): Findings {
  if (!config.MCP_ENABLED) return yield warning('MCP is off. Set MCP_ENABLED=true to serve tools.');
  readRateLimits().checkRoles(app.roles);
  const tokens = readTokens();
  if (config.MCP_TRANSPORT === 'stdio') {
    tokens.checkRoles(app.roles);
    return yield ok(`On stdio, it acts as ${stdioPrincipal(tokens, config.MCP_STDIO_ROLE).caller.role}.`);
  }
  yield ok(checkAuthSettings(config, tokens, app) === 'token' ? 'Clients use tokens.' : 'Clients sign in with OAuth.');
}

async function* tryCore(setup: GatewaySetup): Findings {
  const core = await connectToCore(setup.config.CORE_URL, setup.config.CORE_SERVICE_SECRET);
  let app: AppSummary;
  try {
    app = await core.client.summary.query();
  } catch (error) {
    const failure = CoreFailure.from(error);
    if (failure.status === undefined) return yield unreachable('CORE_URL', failure);
    if (failure.status === 401) return yield problem(SECRET_REFUSED);
    return yield problem(
      `CORE_URL: answers HTTP ${failure.status}. Give the private address of a core that has finished starting.`,
    );
  } finally {
    await core.close();
  }
  yield ok(`The core at CORE_URL serves ${app.name}, and takes CORE_SERVICE_SECRET.`);
  yield* tryAuthentication(setup, app);
}

async function* tryEndpoint(endpoint: URL): Findings {
  const setting = 'MCP_PUBLIC_URL';
  yield* warnOfPlainHttp(setting, endpoint);
  const answer = yield* askPublicUrl(setting, endpoint, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' }),
  });
  if (!answer) return;
  const challenge = answer.headers.get('www-authenticate') ?? '';
  if (answer.status !== 401 || !challenge.startsWith('Bearer')) {
    return yield problem(
      `${setting}: ${endpoint.href} answers HTTP ${answer.status} without asking for a token. Send it to MCP_MOUNT_PATH on a gateway with MCP_ENABLED=true.`,
    );
  }
  const metadataUrl = URL.parse(/resource_metadata="(.*?)"/.exec(challenge)?.[1] ?? '');
  if (metadataUrl) {
    if (metadataUrl.origin !== endpoint.origin) {
      return yield problem(
        `${setting}: the gateway there calls itself ${metadataUrl.origin}. Restart it with this setting.`,
      );
    }
    const metadata = yield* askPublicUrl(setting, metadataUrl);
    if (!metadata) return;
    if (metadata.body.resource !== endpoint.href) {
      return yield problem(
        `${setting}: ${metadataUrl.pathname} does not describe this endpoint, so clients cannot sign in. Send that path to a gateway that has this setting.`,
      );
    }
  }
  yield ok(`${endpoint.href} answers, and asks for a token.`);
}

export function gatewayChecks(setup: GatewaySetup): Check[] {
  const { config, app } = setup;
  const { MCP_ENABLED, MCP_PUBLIC_URL, MCP_TRANSPORT } = config;
  const checks = [...redisChecks(config), ...issuerChecks(config)];
  if (app) {
    checks.push({
      subject: 'Gateway',
      settings: /^(CORE_URL|CORE_SERVICE_SECRET|OAUTH_ISSUER|MCP_(ENABLED|TRANSPORT|AUTH_STRATEGY))$/,
      run: () => (app === 'remote' ? tryCore(setup) : tryAuthentication(setup, app)),
    });
  }
  if (MCP_ENABLED && MCP_PUBLIC_URL && MCP_TRANSPORT !== 'stdio') {
    checks.push({
      subject: "The gateway's public URL",
      settings: /^MCP_(PUBLIC_URL|MOUNT_PATH)$/,
      run: () => tryEndpoint(endpointUrl(config, MCP_PUBLIC_URL)),
    });
  }
  return checks;
}
