import { useInfiniteQuery, type UseInfiniteQueryResult } from '@tanstack/react-query';
import { useEffect } from 'react';
import { nextCursorOf } from '../access/more-button.js';
import { approvals, REQUESTS_AT_ONCE, type Names, type Summary } from './api.js';

export interface Requests {
  readonly items: Summary[];
  readonly names: Names;
}

/** The list stays as it was read until `refetch`, so that nothing moves while somebody decides. */
export function useRequests(status?: 'pending'): UseInfiniteQueryResult<Requests, unknown> {
  const query = useInfiniteQuery({
    ...approvals.list.infiniteQueryOptions({ status, limit: REQUESTS_AT_ONCE }, { getNextPageParam: nextCursorOf }),
    staleTime: 'static',
    gcTime: 0,
    select: ({ pages }) => ({
      items: pages.flatMap(({ items }) => items),
      names: Object.assign({}, ...pages.map(({ names }) => names)) as Names,
      endsEmpty: pages.at(-1)?.items.length === 0,
    }),
  });
  const { data, hasNextPage, isFetching, isError, fetchNextPage } = query;
  // A page is empty when all of its requests are about records that this person cannot read.
  const mustGoOn = data?.endsEmpty && hasNextPage && !isFetching && !isError;
  useEffect(() => void (mustGoOn && fetchNextPage()), [mustGoOn, data, fetchNextPage]);
  return query;
}
