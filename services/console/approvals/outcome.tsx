import type { ReactNode } from 'react';
import { dayAndTime } from '../format.js';
import { Code } from '../ui/code.js';
import type { Detail } from './api.js';
import { revealed } from './revealed.js';
import { approversOf, nameOf, statusBadge } from './words.js';

/** What Postern has to say where there are no buttons. */
function stateOf(request: Detail): string | undefined {
  const { status, reason, requirements } = request;
  if (status === 'applied') return 'It was approved, and is done.';
  if (status === 'rejected') return 'It was rejected, so nothing was done.';
  if (status === 'stale') return `${reason} If it is still wanted, it must be asked for again.`;
  if (status !== 'pending') return reason;
  if (request.isRunning) return 'It is approved, and under way.';
  if (request.canDecide) return undefined;
  const awaited = [...new Set(requirements.filter(({ isMet }) => !isMet).map(approversOf))].join(', and for ');
  return `${request.isOwn ? 'This is your own request. It' : 'It still'} waits for ${awaited}.`;
}

/** How a request stands, and who has decided what. */
export function Outcome({ request, wasTooLate }: { request: Detail; wasTooLate: boolean }): ReactNode {
  const { status, reason, error, decisions, names } = request;
  const state = stateOf(request);
  return (
    <div className="stack outcome" role="status">
      {state && (
        <p className={`notice ${statusBadge(request).tone}`}>
          {wasTooLate && 'Your decision came too late, and changed nothing. '}
          {state}
        </p>
      )}
      {decisions.map(({ decision, callerId, role, at, callId }) => (
        <p key={callId} className="muted small">
          {nameOf(callerId, names)} ({role}) {decision} it on {dayAndTime(at)}
          {decision === 'rejected' ? ', and wrote:' : '.'}
        </p>
      ))}
      {status === 'rejected' && reason && <blockquote dir="auto">{reason}</blockquote>}
      {error && (
        <>
          <p className="muted small">The call answered as follows, and may quote the AI:</p>
          <Code>{revealed(error)}</Code>
        </>
      )}
    </div>
  );
}
