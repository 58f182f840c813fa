import { z } from 'zod';
import { assertStorable } from '../../../../shared/arguments.js';
import { LIMITS } from '../../../../shared/limits.js';
import { approve, reject } from '../../features/approvals/decide.js';
import { describeRequest, listRequests, type RequestSummary } from '../../features/approvals/inbox.js';
import { STATUSES } from '../../features/approvals/model.js';
import { callerNames } from '../console/caller-names.js';
import type { ApiContext, ApiCore } from '../context.js';
import { prepareApproved } from '../operations.js';
import { pageInputs } from '../procedures/paging.js';
import { procedure, router } from '../procedures/trpc.js';

const IS_CURSOR = 'must be the nextCursor of an earlier page';

const id = z.string('must be the id of a request');

/** By id, the email of each user and the name of each client. A client may have chosen its own name. */
async function namesIn(core: ApiCore, requests: readonly RequestSummary[]): Promise<Record<string, string>> {
  const ids = requests.flatMap(({ requester, clientId, decisions }) => [
    requester.id,
    ...(clientId ? [clientId] : []),
    ...decisions.map(({ callerId }) => callerId),
  ]);
  const nameOf = await callerNames(core, ids);
  return Object.fromEntries(ids.map((each) => [each, nameOf(each)]));
}

export const approvalsRouter = router({
  list: procedure
    .input(
      z
        .strictObject({ status: z.enum(STATUSES).optional(), cursor: z.guid(IS_CURSOR).optional(), ...pageInputs })
        .prefault({}),
    )
    .query(async ({ ctx, input }) => {
      const page = await listRequests(ctx, input);
      return { ...page, names: await namesIn(ctx.core, page.items) };
    }),
  get: procedure
    .input(
      z.strictObject({
        id,
        cursor: z
          .string()
          .regex(/^\d{1,9}$/, IS_CURSOR)
          .optional(),
        ...pageInputs,
      }),
    )
    .query(async ({ ctx, input }) => {
      const request = await describeRequest(ctx, input.id, input);
      return { ...request, names: await namesIn(ctx.core, [request]) };
    }),
  approve: procedure
    .input(z.strictObject({ id }))
    .mutation(({ ctx, input }) => approve<ApiContext>(ctx, input.id, prepareApproved)),
  reject: procedure
    .input(z.strictObject({ id, reason: z.string().trim().min(1, 'must say why').max(LIMITS.rejectionReasonLength) }))
    .mutation(({ ctx, input }) => {
      assertStorable(input);
      return reject(ctx, input.id, input.reason);
    }),
});

export type ApprovalsApi = typeof approvalsRouter;
