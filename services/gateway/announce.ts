import { tokenLimitKey } from '../../shared/limit-keys.js';
import { log } from '../../shared/log.js';
import type { StaticTokens } from '../../shared/static-tokens.js';
import type { Gateway } from './assemble.js';
import { usesTokens } from './auth/strategy.js';
import { toolOptionsOf, type GatewayConfig } from './config.js';

/** Only the console needs this, so a failure does not stop the start. */
export async function announce(
  { core, app, rateLimits }: Gateway,
  config: GatewayConfig,
  endpoint: URL,
  tokens: StaticTokens,
): Promise<void> {
  try {
    await core.client.announceGateway.mutate({
      endpoint: endpoint.href,
      usesTokens: usesTokens(config, app.summary),
      audited: config.MCP_AUDIT_ENABLED,
      tools: toolOptionsOf(config),
      limits: {
        minute: config.MCP_RATE_LIMIT_PER_MINUTE,
        day: config.MCP_RATE_LIMIT_PER_DAY,
        byRole: rateLimits.byRole,
        tokens: tokens.all.map((token) => ({ callerId: token.caller.id, limitKey: tokenLimitKey(token) })),
      },
    });
  } catch (error) {
    log.warn({ reason: (error as Error).message }, "The console may not show this gateway's settings");
  }
}
