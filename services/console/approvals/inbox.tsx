import { useQuery } from '@tanstack/react-query';
import { RefreshCw } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { MoreButton } from '../access/more-button.js';
import { counted } from '../format.js';
import { Empty, Loaded } from '../ui/states.js';
import { approvals, REQUESTS_AT_ONCE, type Summary } from './api.js';
import { DecideButtons } from './decide-buttons.js';
import { RequestCard } from './request-card.js';
import { useDecisions, type Ending } from './use-decisions.js';
import { useRequests } from './use-requests.js';
import { tallyOf } from './words.js';

const POLL_MS = 5000;

/** Counts the requests that were made since the list was read. */
function useArrivals(shown: readonly Summary[]): number {
  const input = { status: 'pending', limit: REQUESTS_AT_ONCE } as const;
  const { data } = useQuery(approvals.list.queryOptions(input, { refetchInterval: POLL_MS, gcTime: 0 }));
  const oldest = shown.length < REQUESTS_AT_ONCE ? '' : shown.at(-1)!.id;
  return data?.items.filter(({ id }) => id > oldest && !shown.some((each) => each.id === id)).length ?? 0;
}

function Waiting({
  items,
  refresh,
  more,
}: {
  items: readonly Summary[];
  refresh(): unknown;
  more: ReactNode;
}): ReactNode {
  const decisions = useDecisions();
  const arrivals = useArrivals(items);
  // Each card reports whether it can be decided, since it knows of a decision that the list does not.
  const [decidable, setDecidable] = useState<ReadonlySet<string>>(new Set());
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const [endings, setEndings] = useState<readonly Ending[]>([]);
  const open = items.map(({ id }) => id).filter((id) => decidable.has(id));
  const selected = open.filter((id) => ticked.has(id));
  const toggled = (id: string, isIn: boolean) => (ids: ReadonlySet<string>) =>
    ids.has(id) === isIn ? ids : new Set(isIn ? [...ids, id] : [...ids].filter((each) => each !== id));

  function finish(ended: Ending[]): void {
    setTicked(new Set());
    setEndings(ended);
  }

  return (
    <>
      <div className="row spread toolbar">
        <label className="row check" hidden={items.length < 2}>
          <input
            type="checkbox"
            disabled={open.length === 0}
            checked={open.length > 0 && selected.length === open.length}
            onChange={({ target }) => setTicked(new Set(target.checked ? open : []))}
          />
          Select all
        </label>
        <span role="status" className="arrivals">
          {arrivals > 0 && (
            <button onClick={() => refresh()}>
              <RefreshCw />
              Show {counted(arrivals, 'new request')}
            </button>
          )}
        </span>
      </div>
      {items.length === 0 && (
        <div className="card">
          <Empty title="Nothing waits for you">
            <p>Requests that you may decide appear here, and so do those of your own AI clients.</p>
          </Empty>
        </div>
      )}
      {items.map(({ id }) => (
        <RequestCard
          key={id}
          id={id}
          decisions={decisions}
          inList={{
            isSelected: selected.includes(id),
            onSelect: items.length > 1 ? (isSelected) => setTicked(toggled(id, isSelected)) : undefined,
            onDecidable: (canDecide) => setDecidable(toggled(id, canDecide)),
          }}
        />
      ))}
      {more}
      {selected.length > 0 && (
        <section className="card selection" aria-label="Selected requests">
          <DecideButtons ids={selected} decisions={decisions} isSelection onDecided={finish} />
        </section>
      )}
      {/* The cards that did not go as asked may be far out of sight. */}
      {selected.length === 0 && endings.length > 0 && (
        <div className="card selection row spread">
          <span role="alert">{tallyOf(endings)}</span>
          <button onClick={() => setEndings([])}>Close</button>
        </div>
      )}
    </>
  );
}

/** The requests that wait, each in full. One that is decided keeps its place, and shows how it ended. */
export function Inbox(): ReactNode {
  const query = useRequests('pending');
  return (
    <Loaded query={query}>
      {({ items }) => <Waiting items={items} refresh={query.refetch} more={<MoreButton query={query} />} />}
    </Loaded>
  );
}
