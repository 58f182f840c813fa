import { createTRPCClient, httpBatchLink } from '@trpc/client';
import type { inferRouterOutputs } from '@trpc/server';
import { createTRPCOptionsProxy } from '@trpc/tanstack-react-query';
import type { ApprovalsPageApi } from '../../core/api/frontend/approvals-page.js';
import { queryClient } from '../api.js';
import { authorization } from '../credentials.js';

type Outputs = inferRouterOutputs<ApprovalsPageApi>;

export type Viewer = Outputs['viewer'];
export type Summary = Outputs['approvals']['list']['items'][number];
export type Detail = Outputs['approvals']['get'];
export type Change = Detail['fromModel']['changes'][number];
export type Names = Detail['names'];

export const REQUESTS_AT_ONCE = 20;

// A page's requests are read in one batch and appear together, so that none moves a button from under the pointer.
const client = createTRPCClient<ApprovalsPageApi>({
  links: [
    httpBatchLink({ url: `${location.origin}/approvals/trpc`, headers: authorization, maxItems: REQUESTS_AT_ONCE }),
  ],
});

export const { approvals, progress, viewer } = createTRPCOptionsProxy<ApprovalsPageApi>({ client, queryClient });
export const approvalsClient = client.approvals;
