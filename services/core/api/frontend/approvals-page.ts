import type { RequestListener } from 'node:http';
import { TRPCError } from '@trpc/server';
import { z } from 'zod';
import { isOwn } from '../../features/approvals/approvers.js';
import { knownRequest, unreadable } from '../../features/approvals/decide.js';
import { APPROVALS_PATH } from '../../features/approvals/hold.js';
import { mayReadChanges } from '../../features/approvals/readable.js';
import { mayUseCookies } from '../../features/identity/sessions.js';
import { callerNames } from '../console/caller-names.js';
import type { ApiCore } from '../context.js';
import { procedure, router } from '../procedures/trpc.js';
import { approvalsRouter } from './approvals-router.js';
import type { Authenticate } from './authenticate.js';
import { apiHandler } from './handler.js';
import type { Api } from './router.js';

export const APPROVALS_API_PREFIX = `${APPROVALS_PATH}/trpc/`;

/** The page is on the public listener, where /trpc is not, so it has a router with nothing else in it. */
const pageRouter = router({
  approvals: approvalsRouter,
  /** Tells the page when to read a request again. That is audited, and this shows no values and is not. */
  progress: procedure.input(z.strictObject({ id: z.string() })).query(async ({ ctx, input }) => {
    const request = await knownRequest(ctx, input.id);
    if (!isOwn(request, ctx.caller) && !(await mayReadChanges(ctx, request))) throw unreadable();
    return { status: request.status, decisions: request.decisions.length };
  }),
  viewer: procedure.query(async ({ ctx: { app, caller, core } }) => ({
    appName: app.name,
    name: caller.email ?? (await callerNames(core, [caller.id]))(caller.id),
    role: caller.role,
    isToken: caller.type === 'token',
  })),
});

export type ApprovalsPageApi = typeof pageRouter;

const api: Api = { router: pageRouter, tableProcedures: new Map() };

/** Unlike /trpc, it is closed to `API_ALLOWED_ORIGINS` too. */
export function approvalsPageHandler(core: ApiCore, authenticate: Authenticate): RequestListener {
  const fromOwnPage: Authenticate = async (request) => {
    const caller = await authenticate(request);
    if (mayUseCookies(request, [core.baseUrl])) return caller;
    throw new TRPCError({ code: 'FORBIDDEN', message: 'Only the approvals page may call this. Frontends use /trpc.' });
  };
  return apiHandler(core, fromOwnPage, APPROVALS_API_PREFIX, () => api);
}
