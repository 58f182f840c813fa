import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Dialog } from './dialog.js';
import { Problem } from './states.js';

export interface Question {
  readonly title: string;
  readonly consequence: string;
  readonly verb: string;
  act(): Promise<unknown>;
}

export function Confirm({ question, onClose }: { question: Question; onClose(): void }): ReactNode {
  const action = useMutation({ mutationFn: question.act });
  return (
    <Dialog
      title={question.title}
      onClose={onClose}
      actions={
        <>
          <button onClick={onClose}>Cancel</button>
          <button
            className="primary"
            disabled={action.isPending}
            onClick={() => action.mutate(undefined, { onSuccess: onClose })}
          >
            {question.verb}
          </button>
        </>
      }
    >
      <p>{question.consequence}</p>
      <Problem error={action.error} />
    </Dialog>
  );
}
