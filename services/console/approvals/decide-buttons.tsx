import { Check, X } from 'lucide-react';
import { useId, useState, type MouseEvent, type ReactNode } from 'react';
import { LIMITS } from '../../../shared/limits.js';
import { Dialog } from '../ui/dialog.js';
import type { Decisions, Ending } from './use-decisions.js';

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
            maxLength={LIMITS.rejectionReasonLength}
            value={reason}
            onChange={({ target }) => setReason(target.value)}
          />
        </label>
      </form>
    </Dialog>
  );
}

function FoldedDialog(props: { folded: number; count: number; onApprove(): void; onClose(): void }): ReactNode {
  const { folded, count, onApprove, onClose } = props;
  return (
    <Dialog
      title="Approve what is not shown?"
      onClose={onClose}
      actions={
        <>
          <button onClick={onClose}>Go back</button>
          <button className="primary" onClick={({ detail: clicks }) => clicks <= 1 && onApprove()}>
            Approve it all
          </button>
        </>
      }
    >
      <p>
        {count === 1 ? 'This request has' : `${folded} of these ${count} requests ${folded === 1 ? 'has' : 'have'}`}{' '}
        more changes or text than you have opened. An approval covers all of it.
      </p>
    </Dialog>
  );
}

interface DecideButtonsProps {
  readonly ids: readonly string[];
  readonly decisions: Decisions;
  /** The buttons then say how many requests they decide. */
  readonly isSelection?: boolean;
  onDecided?(endings: Ending[]): void;
}

export function DecideButtons({ ids, decisions, isSelection, onDecided }: DecideButtonsProps): ReactNode {
  const [dialog, setDialog] = useState<'reject' | 'folded'>();
  const close = (): void => setDialog(undefined);
  const what = isSelection ? ` ${ids.length} selected` : '';

  function approve(): void {
    close();
    void decisions.approve(ids).then(onDecided);
  }

  function approveOrAsk({ detail: clicks }: MouseEvent): void {
    // The first click of a double click may have put another request's button here.
    if (clicks > 1) return;
    if (ids.some(decisions.isFolded)) setDialog('folded');
    else approve();
  }

  function reject(reason: string): void {
    close();
    void decisions.reject(ids, reason).then(onDecided);
  }

  return (
    <div className="decide">
      <button disabled={decisions.isBusy} onClick={() => setDialog('reject')}>
        <X />
        Reject{what}
      </button>
      <button className="primary" disabled={decisions.isBusy} onClick={approveOrAsk}>
        <Check />
        Approve{what}
      </button>
      {dialog === 'reject' && <RejectDialog count={ids.length} onReject={reject} onClose={close} />}
      {dialog === 'folded' && (
        <FoldedDialog
          folded={ids.filter(decisions.isFolded).length}
          count={ids.length}
          onApprove={approve}
          onClose={close}
        />
      )}
    </div>
  );
}
