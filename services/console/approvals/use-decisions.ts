import { useRef, useState } from 'react';
import { queryClient } from '../api.js';
import { approvals, approvalsClient } from './api.js';

export interface Decisions {
  readonly isBusy: boolean;
  /** Why the last try at a request failed. */
  readonly errors: ReadonlyMap<string, unknown>;
  approve(ids: readonly string[]): Promise<void>;
  reject(ids: readonly string[], reason: string): Promise<void>;
}

/** Decides requests in turn, oldest first, as they were asked. One that fails does not stop the others. */
export function useDecisions(): Decisions {
  const [errors, setErrors] = useState<ReadonlyMap<string, unknown>>(new Map());
  const [isBusy, setBusy] = useState(false);
  // A second click can come before the buttons are drawn as disabled.
  const isDeciding = useRef(false);

  async function decide(ids: readonly string[], send: (id: string) => Promise<unknown>): Promise<void> {
    if (isDeciding.current) return;
    setBusy((isDeciding.current = true));
    for (const id of ids.toSorted()) {
      const error = await send(id).then(
        () => undefined,
        (failure: unknown) => failure,
      );
      setErrors((earlier) => new Map(earlier).set(id, error));
      await queryClient.invalidateQueries(approvals.get.queryFilter({ id }));
    }
    setBusy((isDeciding.current = false));
  }

  return {
    isBusy,
    errors,
    approve: (ids) => decide(ids, (id) => approvalsClient.approve.mutate({ id })),
    reject: (ids, reason) => decide(ids, (id) => approvalsClient.reject.mutate({ id, reason })),
  };
}
