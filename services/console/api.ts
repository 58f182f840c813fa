import { MutationCache, QueryCache, QueryClient } from '@tanstack/react-query';
import { createTRPCClient, httpLink, httpSubscriptionLink, isTRPCClientError, splitLink } from '@trpc/client';
import type { inferRouterInputs, inferRouterOutputs } from '@trpc/server';
import { createTRPCOptionsProxy } from '@trpc/tanstack-react-query';
import { EventSource } from 'eventsource';
import type { AdminApi } from '../core/api/admin/router.js';
import { authorization } from './credentials.js';

export type Inputs = inferRouterInputs<AdminApi>['admin'];
export type Outputs = inferRouterOutputs<AdminApi>['admin'];

/** Undefined when the core did not answer. */
export function statusOf(error: unknown): number | undefined {
  return isTRPCClientError<AdminApi>(error) ? error.data?.httpStatus : undefined;
}

export const isRefusal = (error: unknown): boolean => statusOf(error) === 401 || statusOf(error) === 403;

/** Asks again who is signed in, which brings up the sign-in page if nobody is. */
export function recheckAccess(): void {
  void queryClient.invalidateQueries({ predicate: ({ meta }) => Boolean(meta?.['checksAccess']) });
}

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError(error, query) {
      if (isRefusal(error) && !query.meta?.['checksAccess']) recheckAccess();
    },
  }),
  mutationCache: new MutationCache({ onSettled: () => queryClient.invalidateQueries() }),
  defaultOptions: {
    // The core may be on this machine, and so within reach while the browser is offline.
    queries: { networkMode: 'always', retry: (failures, error) => failures < 1 && (statusOf(error) ?? 500) >= 500 },
    mutations: { networkMode: 'always' },
  },
});

const url = `${location.origin}/trpc`;

const client = createTRPCClient<AdminApi>({
  links: [
    splitLink({
      condition: ({ type }) => type === 'subscription',
      // The browser's own EventSource cannot send a header, and a token must stay out of URLs.
      true: httpSubscriptionLink({
        url,
        EventSource,
        eventSourceOptions: {
          fetch: (input, init) => fetch(input, { ...init, headers: { ...init.headers, ...authorization() } }),
        },
      }),
      false: httpLink({ url, headers: authorization }),
    }),
  ],
});

export const { admin } = createTRPCOptionsProxy<AdminApi>({ client, queryClient });
export const adminClient = client.admin;
