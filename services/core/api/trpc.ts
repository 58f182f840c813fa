import { initTRPC } from '@trpc/server';
import { newCallId } from '../../../shared/call-id.js';
import type { Caller } from '../../../shared/caller.js';
import { PosternError } from '../../../shared/errors.js';
import type { CallContext } from '../context.js';
import { errorBodyOf, toTrpcError } from './errors.js';

/** One HTTP request, which may carry several calls. */
export interface RequestContext extends Omit<CallContext, 'callId'> {
  /** Judges the request's credentials again, for a response that stays open. */
  readonly callerNow?: () => Promise<Caller>;
}

const t = initTRPC.context<RequestContext>().create({
  isDev: false,
  sse: { ping: { enabled: true, intervalMs: 5000 }, client: { reconnectAfterInactivityMs: 15_000 } },
  errorFormatter({ shape, error }) {
    const postern = errorBodyOf(error);
    return { ...shape, message: postern.message, data: { ...shape.data, postern } };
  },
});

export const { router } = t;

/** For any authenticated caller. Its `ctx` is a `CallContext`, ready for `execute`. Throw a `PosternError` to refuse. */
export const procedure = t.procedure.use(async ({ next }) => {
  const result = await next({ ctx: { callId: newCallId() } });
  if (!result.ok) throw toTrpcError(result.error);
  return result;
});

export function requireAdmin({ role, readOnly }: Caller): void {
  if (role !== 'admin' || readOnly) throw new PosternError('forbidden', 'Only an admin may do this.');
}

export const adminProcedure = procedure.use(({ ctx: { caller }, next }) => {
  requireAdmin(caller);
  return next();
});
