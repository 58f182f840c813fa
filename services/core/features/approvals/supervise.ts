import { PosternError } from '../../../../shared/errors.js';
import type { OperationResult } from '../../../../shared/operation.js';
import type { TransactionContext } from '../../data/context.js';
import type { WriteLog } from '../../data/oversight.js';
import { toPosternError } from '../../data/records/database-errors.js';
import { spend } from './budgets.js';
import { changesMade, summarise } from './changes.js';
import type { ApprovalContext } from './context.js';
import { hold } from './hold.js';
import type { Call, Proposal } from './model.js';
import { Review } from './review.js';

/** Rolls a call back, and carries its proposal out of the transaction. */
class NeedsApproval extends PosternError {
  constructor(readonly proposal: Proposal) {
    super('approval_pending', "It needs a person's approval.");
  }
}

class FirstTry extends Review {
  readonly isApplying = false;

  protected async judge(
    context: TransactionContext,
    proposal: Pick<Proposal, 'requirements' | 'definition'>,
    log: WriteLog,
  ): Promise<void> {
    // Nobody is asked about a call that is over its budget. What a held call spends is rolled back with it.
    await spend(context, log.writes);
    if (proposal.requirements.length === 0) return;
    const changes = await changesMade(context, log);
    throw new NeedsApproval({ ...proposal, changes, tables: summarise(changes) });
  }

  protected async admit(proposal: Proposal): Promise<void> {
    if (proposal.requirements.length > 0) throw new NeedsApproval(proposal);
  }
}

/** Runs one call of an AI client or an agent under the app's approval rules and budgets. */
export async function supervise<Context extends ApprovalContext>(
  context: Context,
  call: Call,
  work: (context: Context) => Promise<OperationResult>,
): Promise<OperationResult> {
  // An approved request comes with its own. The calls of an agent within it have other ids, and are judged anew.
  if (context.oversight?.callId === context.callId) return work(context);
  const review = new FirstTry(context);
  try {
    return await work({ ...context, oversight: review });
  } catch (error) {
    const { objection = error } = review;
    if (!(objection instanceof NeedsApproval)) throw objection;
    throw await hold(context, call, objection.proposal).catch((cause: unknown) =>
      toPosternError(cause, context.callId),
    );
  }
}
