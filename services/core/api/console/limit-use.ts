import { RateLimiterRedis } from 'rate-limiter-flexible';
import { z } from 'zod';
import {
  COUNTER_PREFIX,
  countersOf,
  LIMIT_WINDOWS,
  oauthLimitKey,
  type LimitWindow,
  type WindowLimits,
} from '../../../../shared/limit-keys.js';
import { claimText } from '../../../../shared/oauth/token-identity.js';
import { adminProcedure } from '../procedures/trpc.js';
import { rolesOf } from './caller-roles.js';
import { readGatewaySettings } from './gateway-settings.js';

const MOST_CALLERS = 10;

export interface WindowUse {
  readonly window: LimitWindow;
  readonly limit: number;
  readonly used: number;
  /** Null while no window is open. */
  readonly resetSeconds: number | null;
}

/** One quota: that of a caller through an OAuth client, or of one static token. */
export interface QuotaUse {
  readonly callerId: string;
  readonly clientId: string | null;
  readonly windows: readonly WindowUse[];
}

export type LimitUse = { readonly quotas: QuotaUse[] } | { readonly unknown: 'no-gateway' | 'no-redis' | 'redis-down' };

const limitsInput = z.strictObject({
  callers: z.array(z.strictObject({ callerId: claimText, clientId: claimText.nullable() })).max(MOST_CALLERS),
});

/** Reads the gateways' counters, and charges nothing. */
export const limitUse = adminProcedure.input(limitsInput).query(async ({ ctx: { core }, input }): Promise<LimitUse> => {
  const limits = (await readGatewaySettings(core.database))?.limits;
  if (!limits) return { unknown: 'no-gateway' };
  const redis = core.rateLimit?.redis;
  if (!redis) return { unknown: 'no-redis' };
  const counters = new RateLimiterRedis({ keyPrefix: COUNTER_PREFIX, points: 1, duration: 1, storeClient: redis });

  const useOf = async (limitKey: string, ofRole: WindowLimits, window: LimitWindow): Promise<WindowUse> => {
    const count = await counters.get(`${countersOf(core.app.name, limitKey)}:${window}`);
    const limit = ofRole[window];
    // A counter goes on past its limit, with the calls that were refused.
    const used = Math.min(count?.consumedPoints ?? 0, limit);
    return { window, limit, used, resetSeconds: count && Math.ceil(count.msBeforeNext / 1000) };
  };

  const callerIds = input.callers.map(({ callerId }) => callerId);
  const byRole = new Map(Object.entries(limits.byRole ?? {}));
  const roles = byRole.size > 0 ? await rolesOf(core, callerIds) : undefined;
  const quotas = input.callers.flatMap(({ callerId, clientId }) => {
    const ofRole = byRole.get(roles?.get(callerId) ?? '') ?? limits;
    const tokens = limits.tokens.filter((token) => token.callerId === callerId).map(({ limitKey }) => limitKey);
    return (tokens.length > 0 ? tokens : [oauthLimitKey(callerId, clientId ?? undefined)]).map(async (limitKey) => ({
      callerId,
      clientId,
      windows: await Promise.all(LIMIT_WINDOWS.map((window) => useOf(limitKey, ofRole, window))),
    }));
  });
  try {
    return { quotas: await Promise.all(quotas) };
  } catch {
    return { unknown: 'redis-down' };
  }
});
