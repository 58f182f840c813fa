import { focusManager, keepPreviousData, useQuery } from '@tanstack/react-query';
import { useSubscription } from '@trpc/tanstack-react-query';
import { useEffect, useSyncExternalStore } from 'react';
import { admin, isRefusal, queryClient, recheckAccess, statusOf, type Inputs, type Outputs } from '../api.js';

const RESUME_MS = 300;
const RECONNECT_MS = 2000;

export interface ActivityFeed {
  readonly data: Outputs['activity']['list'] | undefined;
  readonly error: unknown;
  /** `data` is still that of the filter before. */
  readonly isStale: boolean;
  readonly state: 'Live' | 'Connecting' | 'Paused' | 'Stopped';
  refetch(): unknown;
}

export function useActivity(input: Inputs['activity']['list'], paused: boolean): ActivityFeed {
  // A browser allows only six connections to an origin, so a hidden tab gives up its stream.
  const visible = useSyncExternalStore(focusManager.subscribe, () => focusManager.isFocused());
  const live = visible && !paused;
  const stream = useSubscription(
    admin.activity.watch.subscriptionOptions(input, {
      enabled: live,
      onData: (page) => queryClient.setQueryData(admin.activity.list.queryKey(input), page),
    }),
  );
  // Asking again would get the same answer, and a read that timed out is costly to repeat.
  const rejection = (statusOf(stream.error) ?? 500) < 500 ? stream.error : null;
  // A stream that breaks does not say why. The query does, and it serves while paused.
  const list = useQuery(
    admin.activity.list.queryOptions(input, {
      enabled: paused || (stream.error !== null && !rejection),
      placeholderData: keepPreviousData,
      refetchOnWindowFocus: false,
    }),
  );
  const { status, reset } = stream;
  // A core that stops ends its streams cleanly, and another can take over at once.
  useEffect(() => {
    if (isRefusal(rejection)) recheckAccess();
    if (!live || rejection || (status !== 'error' && status !== 'idle')) return undefined;
    const timer = setTimeout(reset, status === 'idle' ? RESUME_MS : RECONNECT_MS);
    return () => clearTimeout(timer);
  }, [live, rejection, status, reset]);

  if (rejection) return { data: undefined, error: rejection, isStale: false, state: 'Stopped', refetch: reset };
  return {
    data: list.data,
    error: list.error,
    isStale: list.isPlaceholderData,
    state: paused ? 'Paused' : stream.error || list.error || !list.data ? 'Connecting' : 'Live',
    refetch: list.refetch,
  };
}
