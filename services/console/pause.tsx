import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import { CirclePause } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { admin, adminClient, type Outputs } from './api.js';
import { dayAndTime } from './format.js';
import { Confirm, type Question } from './ui/confirm.js';

const POLL_MS = 5000;

function usePauses(): UseQueryResult<Outputs['pauses']['list'], unknown> {
  return useQuery(admin.pauses.list.queryOptions(undefined, { refetchInterval: POLL_MS }));
}

/** Without a caller, it pauses everyone. */
export function PauseButton({ caller }: { caller?: { id: string; name: string } }): ReactNode {
  const { data: pauses } = usePauses();
  const [isAsking, setAsking] = useState(false);
  const question: Question = {
    title: `Pause AI writes for ${caller?.name ?? 'everyone'}?`,
    consequence: `Within 2 seconds, ${caller ? "this caller's" : 'all'} AI clients and agents can only read. Their runs stop at the next step that would change something, and their requests cannot be approved. People's own changes go on.`,
    verb: 'Pause',
    act: () => adminClient.pauses.pause.mutate({ caller: caller?.id }),
  };
  return (
    <>
      <button
        disabled={pauses?.some(({ callerId }) => callerId === (caller?.id ?? null))}
        onClick={() => setAsking(true)}
      >
        <CirclePause />
        Pause AI writes…
      </button>
      {isAsking && <Confirm question={question} onClose={() => setAsking(false)} />}
    </>
  );
}

/** Above every page, so that a pause is not forgotten. */
export function PauseNotices(): ReactNode {
  const { data: pauses = [] } = usePauses();
  const [question, ask] = useState<Question>();
  return (
    <div className="pauses" aria-live="polite">
      {pauses.map(({ callerId, callerName, since, by }) => {
        const whom = callerName ?? 'everyone';
        const resume: Question = {
          title: `Resume AI writes for ${whom}?`,
          consequence:
            pauses.length > 1
              ? 'This lifts one pause. The others stay.'
              : 'Calls that were refused meanwhile are not made again.',
          verb: 'Resume',
          act: () => adminClient.pauses.resume.mutate({ caller: callerId ?? undefined }),
        };
        return (
          <div key={callerId} className="notice warn">
            <CirclePause />
            <span>
              <strong>AI writes are paused for {whom}</strong>, by {by} on {dayAndTime(since)}.
            </span>
            <button aria-label={`Resume for ${whom}`} onClick={() => ask(resume)}>
              Resume
            </button>
          </div>
        );
      })}
      {question && <Confirm question={question} onClose={() => ask(undefined)} />}
    </div>
  );
}
