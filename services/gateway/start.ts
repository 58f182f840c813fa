import type { Environment } from '../../shared/environment.js';
import { SetupError } from '../../shared/errors.js';
import { listen } from '../../shared/http/server.js';
import { log } from '../../shared/log.js';
import type { Service } from '../../shared/service.js';
import { StaticTokens } from '../../shared/static-tokens.js';
import { announce } from './announce.js';
import { assembleGateway, type Gateway } from './assemble.js';
import { createAuthenticator } from './auth/strategy.js';
import { requireTokens, stdioPrincipal } from './auth/token-authenticator.js';
import { endpointUrl, readGatewayConfig, type GatewayConfig } from './config.js';
import { disabledApp, gatewayApp } from './http/app.js';
import { RateLimits } from './limits/rate-limits.js';
import { bridgeStdio } from './stdio/bridge.js';

/** A client that launched us is waiting, and nothing else would notice that it has given up. */
const STDIO_PATIENCE_MS = 30_000;

async function startStdio(config: GatewayConfig, tokens: StaticTokens, rateLimits: RateLimits): Promise<Service> {
  if (!config.MCP_ENABLED) throw new SetupError('MCP_ENABLED: must be true for MCP_TRANSPORT=stdio');
  const principal = stdioPrincipal(tokens, config.MCP_STDIO_ROLE);
  const gateway = await assembleGateway(config, rateLimits, STDIO_PATIENCE_MS);
  try {
    tokens.checkRoles(gateway.app.summary.roles);
    rateLimits.checkRoles(gateway.app.summary.roles);
  } catch (error) {
    await gateway.close(0);
    throw error;
  }
  const { closed, stopReading } = bridgeStdio((parsed, headers, body, send) =>
    gateway.exchange({ principal, headers, parsed, bytes: body.length }, send),
  );
  log.info({ role: principal.caller.role }, 'Serving MCP on stdio');
  return {
    closed,
    close() {
      stopReading();
      return gateway.close(Date.now() + config.SHUTDOWN_TIMEOUT_MS);
    },
  };
}

async function startHttp(config: GatewayConfig, tokens: StaticTokens, rateLimits: RateLimits): Promise<Service> {
  if (config.MCP_ENABLED && config.MCP_AUTH_STRATEGY === 'token') requireTokens(tokens);
  const server = await listen({
    host: config.GATEWAY_HOST,
    port: config.GATEWAY_PORT,
    prefix: 'GATEWAY',
    timeouts: config,
  });
  if (!config.MCP_ENABLED) {
    log.warn('MCP is off, so only probes are answered. Set MCP_ENABLED=true to serve tools');
    server.serve(disabledApp());
    return server;
  }

  let gateway: Gateway | undefined;
  async function close(): Promise<void> {
    const deadline = Date.now() + config.SHUTDOWN_DELAY_MS + config.SHUTDOWN_TIMEOUT_MS;
    await server.close();
    await gateway?.close(deadline);
  }

  try {
    gateway = await assembleGateway(config, rateLimits, Infinity);
    const { core, app } = gateway;
    rateLimits.checkRoles(app.summary.roles);
    const endpoint = endpointUrl(config, server.url);
    const authenticator = await createAuthenticator({ config, tokens, core, app, endpoint });
    await announce(gateway, config, endpoint, tokens);
    server.serve(gatewayApp(config, endpoint, authenticator, gateway), () =>
      app.coreIsUp ? undefined : 'the core does not answer',
    );
    log.info({ endpoint: endpoint.href }, 'Serving MCP');
    return { url: server.url, close: () => close().then(() => authenticator.close?.()) };
  } catch (error) {
    await close();
    throw error;
  }
}

export function requireRedis({ REDIS_URL }: GatewayConfig): void {
  if (REDIS_URL !== undefined) return;
  throw new SetupError(
    'REDIS_URL: is required, so that replicas share limits. Only `postern start` and `postern dev` do without',
  );
}

/** Resolves once it serves. With `standalone`, for `start` and `dev`, it may do without Redis. */
export async function startGateway(environment: Environment, { standalone = false } = {}): Promise<Service> {
  const config = readGatewayConfig(environment);
  const tokens = new StaticTokens('MCP_TOKEN_', environment);
  const rateLimits = new RateLimits(config, environment);
  if (!standalone) requireRedis(config);
  return (config.MCP_TRANSPORT === 'stdio' ? startStdio : startHttp)(config, tokens, rateLimits);
}
