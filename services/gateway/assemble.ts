import { connectRedis } from '../../shared/redis.js';
import { createAudit } from './calls/audit.js';
import { createConfirm } from './calls/confirmation.js';
import { createCallRunner } from './calls/run.js';
import { toolOptionsOf, type GatewayConfig } from './config.js';
import { watchApp, type AppWatcher } from './core-client/app-watcher.js';
import { connectToCore, type CoreConnection } from './core-client/connection.js';
import { createExecutor } from './core-client/executor.js';
import { createExplainTool } from './core-client/explain.js';
import { createToolSets } from './core-client/tool-sets.js';
import { InFlight } from './limits/in-flight.js';
import { createQuota, type Quota } from './limits/quota.js';
import type { RateLimits } from './limits/rate-limits.js';
import { createExchange, type Exchange } from './mcp/exchange.js';
import { warnOfToolLists } from './tool-warnings.js';

/** Everything behind a transport. */
export interface Gateway {
  readonly core: CoreConnection;
  readonly app: AppWatcher;
  readonly quota: Quota;
  readonly rateLimits: RateLimits;
  readonly inFlight: InFlight;
  readonly exchange: Exchange;
  /** Lets the calls in flight finish and be audited, until `deadline`, then closes its connections. */
  close(deadline: number): Promise<void>;
}

/** Resolves once the core has answered, for which it waits up to `patienceMs`. */
export async function assembleGateway(
  config: GatewayConfig,
  rateLimits: RateLimits,
  patienceMs: number,
): Promise<Gateway> {
  const redis = config.REDIS_URL === undefined ? undefined : await connectRedis(config.REDIS_URL);
  const core = await connectToCore(config.CORE_URL, config.CORE_SERVICE_SECRET);
  const disconnect = (): Promise<void> => {
    redis?.disconnect();
    return core.close();
  };
  const app = await watchApp(core, patienceMs).catch(async (error: unknown) => {
    await disconnect();
    throw error;
  });

  const quota = createQuota(app, redis);
  const inFlight = new InFlight(config.MCP_MAX_IN_FLIGHT);
  const toolSets = createToolSets(core, app, toolOptionsOf(config));
  void warnOfToolLists(app.summary, toolSets);
  const audit = createAudit(config, core, app, redis);
  const exchange = createExchange({
    app,
    quota,
    rateLimits,
    inFlight,
    toolSets,
    runner: createCallRunner(
      createExecutor(core),
      createConfirm(config.CORE_SERVICE_SECRET, app, redis),
      createExplainTool(core),
    ),
    audit,
  });

  async function close(deadline: number): Promise<void> {
    await inFlight.untilIdle(deadline);
    await audit.close();
    app.stop();
    await disconnect();
  }

  return { core, app, quota, rateLimits, inFlight, exchange, close };
}
