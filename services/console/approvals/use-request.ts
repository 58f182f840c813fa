import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { useEffect } from 'react';
import { approvals, progress, type Detail } from './api.js';

const POLL_MS = 3000;
const FIRST_CHANGES = { inList: 5, alone: 50 };

/**
 * Each reading leaves an audit row, so a request is read again only when it has moved on. On a page of its own that is
 * checked all the time, and in a list whenever the tab comes back.
 */
export function useRequest(id: string, place: keyof typeof FIRST_CHANGES): UseQueryResult<Detail, unknown> {
  const query = useQuery(
    approvals.get.queryOptions({ id, limit: FIRST_CHANGES[place] }, { gcTime: 0, staleTime: Infinity }),
  );
  const { data: request, refetch } = query;
  const isPending = request?.status === 'pending';
  const { data: now, dataUpdatedAt } = useQuery(
    progress.queryOptions({ id }, { enabled: isPending, gcTime: 0, refetchInterval: place === 'alone' && POLL_MS }),
  );
  const isBehind =
    isPending && now !== undefined && (now.status !== 'pending' || now.decisions > request.decisions.length);
  useEffect(() => void (isBehind && refetch({ cancelRefetch: false })), [isBehind, dataUpdatedAt, refetch]);
  return query;
}
