import type { IncomingMessage } from 'node:http';
import { TRPCError } from '@trpc/server';
import type { Caller } from '../../../shared/caller.js';
import { bearerToken, type StaticTokens } from '../../../shared/static-tokens.js';

/** Says who sent a request to /trpc or to agent chat. Rejects with an `UNAUTHORIZED` `TRPCError` when nobody did. */
export type Authenticate = (request: IncomingMessage) => Promise<Caller>;

export function createAuthenticate(apiTokens: StaticTokens): Authenticate {
  return async (request) => {
    const token = bearerToken(request.headers.authorization);
    const caller = token && apiTokens.match(token)?.caller;
    if (caller) return caller;
    throw new TRPCError({
      code: 'UNAUTHORIZED',
      message: 'Sign in, or send an API token as "Authorization: Bearer <token>". An MCP token does not work here.',
    });
  };
}
