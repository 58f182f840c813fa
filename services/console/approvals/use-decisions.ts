import { useRef, useState } from 'react';
import { queryClient } from '../api.js';
import { approvals, approvalsClient, type Summary } from './api.js';

/** How a try at deciding one request ended. */
export type Ending = Summary['status'] | 'undecided';

export interface Decisions {
  readonly isBusy: boolean;
  /** Why the last try at a request failed. */
  readonly errors: ReadonlyMap<string, unknown>;
  approve(ids: readonly string[]): Promise<Ending[]>;
  reject(ids: readonly string[], reason: string): Promise<Ending[]>;
  /** Notes that a part of the request is not shown, until the function that it gives is called. */
  noteFolded(id: string): () => void;
  isFolded(id: string): boolean;
}

/** Decides requests in turn, oldest first, as they were asked. One that fails does not stop the others. */
export function useDecisions(): Decisions {
  const [errors, setErrors] = useState<ReadonlyMap<string, unknown>>(new Map());
  const [isBusy, setBusy] = useState(false);
  // A second click can come before the buttons are drawn as disabled.
  const isDeciding = useRef(false);
  const [folded] = useState(() => new Set<{ id: string }>());

  async function decide(ids: readonly string[], send: (id: string) => Promise<{ status: Ending }>): Promise<Ending[]> {
    if (isDeciding.current) return [];
    const endings: Ending[] = [];
    setBusy((isDeciding.current = true));
    for (const id of ids.toSorted()) {
      const { status, error }: { status: Ending; error?: unknown } = await send(id).catch((failure: unknown) => ({
        status: 'undecided' as const,
        error: failure,
      }));
      endings.push(status);
      setErrors((earlier) => new Map(earlier).set(id, error));
      await queryClient.invalidateQueries(approvals.get.queryFilter({ id }));
    }
    setBusy((isDeciding.current = false));
    return endings;
  }

  return {
    isBusy,
    errors,
    approve: (ids) => decide(ids, (id) => approvalsClient.approve.mutate({ id })),
    reject: (ids, reason) => decide(ids, (id) => approvalsClient.reject.mutate({ id, reason })),
    noteFolded(id) {
      const note = { id };
      folded.add(note);
      return () => void folded.delete(note);
    },
    isFolded: (id) => [...folded].some((note) => note.id === id),
  };
}
