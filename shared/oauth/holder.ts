import { z } from 'zod';
import type { Caller } from '../caller.js';

export const READ_SCOPE = 'mcp:read';
export const WRITE_SCOPE = 'mcp:write';
/** Asks for a refresh token. */
export const OFFLINE_SCOPE = 'offline_access';
export const ALL_SCOPES = [READ_SCOPE, WRITE_SCOPE, OFFLINE_SCOPE];

/** Text that may enter SQL, logs and limit keys: no control character or lone surrogate. */
export const claimText = z.string().regex(/^[^\p{Cc}\p{Cs}]{1,500}$/u, 'must be 1 to 500 printable characters');

/** Whom a verified token speaks for. The core turns it into a caller. */
export const holderSchema = z.discriminatedUnion('issuer', [
  z.object({
    issuer: z.literal('built-in'),
    subject: claimText,
    clientId: claimText,
    readOnly: z.boolean(),
    /** The consent behind the token. A service client has none. */
    grantId: claimText.optional(),
    /** When the refresh token that came with it was made, in epoch seconds. It ends with that token's family. */
    refreshIssuedAt: z.int().optional(),
  }),
  z.object({
    issuer: z.literal('outside'),
    subject: claimText,
    clientId: claimText.optional(),
    readOnly: z.boolean(),
    type: z.enum(['user', 'client']),
    roles: z.array(z.string()),
    email: claimText.optional(),
  }),
]);

export type Holder = z.output<typeof holderSchema>;

/** Why a token opens nothing. `invalid_token` is answered with 401, which sends a client to sign in again; the rest with 403. */
export interface Refusal {
  readonly refused: 'invalid_token' | 'insufficient_scope' | 'access_denied';
  /** Fit for a quoted header value. */
  readonly reason: string;
}

export type Verdict = Caller | Refusal;

export function invalidToken(reason: string): Refusal {
  return { refused: 'invalid_token', reason };
}

export function isRefusal(value: object): value is Refusal {
  return 'refused' in value;
}
