import { Check, X } from 'lucide-react';
import { useId, useState, type MouseEvent, type ReactNode } from 'react';
import { Dialog } from '../ui/dialog.js';
import type { Decisions } from './use-decisions.js';

const MAX_REASON_CHARACTERS = 1000;

function RejectDialog(props: { count: number; onReject(reason: string): void; onClose(): void }): ReactNode {
  const { count, onReject, onClose } = props;
  const formId = useId();
  const [reason, setReason] = useState('');
  return (
    <Dialog
      title={count === 1 ? 'Reject this request?' : `Reject ${count} requests?`}
      onClose={onClose}
      actions={
        <>
          <button onClick={onClose}>Cancel</button>
          <button className="primary" form={formId} disabled={!reason.trim()}>
            Reject
          </button>
        </>
      }
    >
      <p>Nothing will be changed. Whoever asked, and their AI, can read your reason.</p>
      <form
        id={formId}
        onSubmit={(event) => {
          event.preventDefault();
          onReject(reason);
        }}
      >
        <label className="field">
          Reason
          <textarea
            required
            maxLength={MAX_REASON_CHARACTERS}
            value={reason}
            onChange={({ target }) => setReason(target.value)}
          />
        </label>
      </form>
    </Dialog>
  );
}

interface DecideButtonsProps {
  readonly ids: readonly string[];
  readonly decisions: Decisions;
  /** The buttons then say how many requests they decide. */
  readonly isSelection?: boolean;
  onDecided?(): void;
}

export function DecideButtons({ ids, decisions, isSelection, onDecided }: DecideButtonsProps): ReactNode {
  const [isRejecting, setRejecting] = useState(false);
  const what = isSelection ? ` ${ids.length} selected` : '';

  function approve({ detail: clicks }: MouseEvent): void {
    // The first click of a double click may have put another request's button here.
    if (clicks <= 1) void decisions.approve(ids).then(onDecided);
  }

  function reject(reason: string): void {
    setRejecting(false);
    void decisions.reject(ids, reason).then(onDecided);
  }

  return (
    <div className="decide">
      <button disabled={decisions.isBusy} onClick={() => setRejecting(true)}>
        <X />
        Reject{what}
      </button>
      <button className="primary" disabled={decisions.isBusy} onClick={approve}>
        <Check />
        Approve{what}
      </button>
      {isRejecting && <RejectDialog count={ids.length} onReject={reject} onClose={() => setRejecting(false)} />}
    </div>
  );
}
