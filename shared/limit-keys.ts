import type { StaticToken } from './static-tokens.js';

/** How gateways name their rate limits' counters in Redis, where the console also reads them. */
export const COUNTER_PREFIX = 'postern';

export const LIMIT_WINDOWS = ['minute', 'day'] as const;
export type LimitWindow = (typeof LIMIT_WINDOWS)[number];
export type WindowLimits = Readonly<Record<LimitWindow, number>>;

/** Each of a role's tokens has a quota of its own. */
export function tokenLimitKey({ caller, digest }: StaticToken): string {
  return `${caller.id}:${digest.slice(0, 12)}`;
}

/** Users of one client do not share a quota, and a new token brings no new one. */
export function oauthLimitKey(callerId: string, clientId = ''): string {
  return `oauth:${encodeURIComponent(clientId)}:${encodeURIComponent(callerId)}`;
}

/** A window's counter is `<this>:<window>`. */
export function countersOf(appName: string, limitKey: string): string {
  return `${appName}:limit:${limitKey}`;
}
