import { timeOfCallId } from '../../../../shared/call-id.js';
import { PosternError } from '../../../../shared/errors.js';
import { log } from '../../../../shared/log.js';
import type { OperationResult } from '../../../../shared/operation.js';
import type { CallContext, TransactionContext } from '../../data/context.js';
import type { WriteLog } from '../../data/oversight.js';
import { toPosternError } from '../../data/records/database-errors.js';
import { Reads } from '../../data/records/reads.js';
import { callerNow } from '../identity/caller-now.js';
import type { IdentityCore } from '../identity/context.js';
import { PausedError } from '../pause/pauses.js';
import { spend } from './budgets.js';
import { changesMade } from './changes.js';
import { Clock } from './clock.js';
import { areCovered } from './matching.js';
import type { ApprovalRequest, Call, Decision, Proposal } from './model.js';
import { keptResult } from './results.js';
import { Review } from './review.js';
import { areSameChanges } from './same-changes.js';
import { largeColumn, storedChanges, updateClaimed, updateWaiting, type Transition } from './store.js';

/** Makes a stored call again, as `context.caller` and through the same checks as when it was new. */
export type Perform<Context> = (
  context: Context,
  call: Call,
  agent: string | null,
) => Promise<{ readonly context: Context; readonly run: (context: Context) => Promise<OperationResult> }>;

/** Beyond a run's own timeout, for storing how it ended. */
const GRACE_MS = 60_000;

const STALE = 'It would no longer make the changes that were shown, so nothing was done.';
const REDEFINED = 'The app has changed what it does or who must approve it, so nothing was done.';
const NO_REQUESTER = 'Whoever asked for it has since lost access, so nothing was done.';
const REFUSED = 'It was approved, but then refused, so nothing was done.';
const BROKE_OFF = 'It was approved, and then failed.';

class Stale extends PosternError {
  constructor(message: string) {
    super('precondition_failed', message);
  }
}

/** Lets the call commit only together with its request's new status, and only if it does what was approved. */
class Application extends Review {
  readonly isApplying = true;
  /** It cannot be rolled back, and has begun. */
  hasStarted = false;
  readonly #request: ApprovalRequest;
  readonly #call: Call;
  readonly #decision: Decision;
  readonly #startedAt = Date.now();

  constructor(context: CallContext, request: ApprovalRequest, call: Call, decision: Decision) {
    super(context);
    this.#request = request;
    this.#call = call;
    this.#decision = decision;
  }

  protected async judge(
    context: TransactionContext,
    proposal: Pick<Proposal, 'requirements' | 'definition'>,
    log: WriteLog,
  ): Promise<void> {
    const { id, createdAt } = this.#request;
    await this.#claim(context, { status: 'applied' });
    const shown = { changes: await storedChanges(context, id), from: timeOfCallId(id), to: createdAt.getTime() };
    const made = { changes: await changesMade(context, log), from: this.#startedAt, to: Date.now() };
    const clock = new Clock(context.app, shown, made, [JSON.stringify(this.#call), ...this.definition], this.spellTime);
    if (!areSameChanges(context.app, shown.changes, made.changes, clock)) throw new Stale(STALE);
    this.#checkCovers(proposal, 'changes', STALE);
    await spend(context, log.writes);
  }

  protected async admit(proposal: Proposal, timeoutMs: number): Promise<void> {
    this.#checkCovers(proposal, 'arguments', REDEFINED);
    await this.#claim(this.context, { runsForMs: timeoutMs + GRACE_MS });
    this.hasStarted = true;
  }

  #checkCovers(
    { requirements, definition }: Pick<Proposal, 'requirements' | 'definition'>,
    approves: ApprovalRequest['approves'],
    otherRules: string,
  ): void {
    const request = this.#request;
    if (request.approves !== approves || request.definition !== definition) throw new Stale(REDEFINED);
    if (!areCovered(requirements, request.requirements)) throw new Stale(otherRules);
  }

  async #claim(context: CallContext, transition: Transition): Promise<void> {
    if (await updateWaiting(context, this.#request.id, { ...transition, decision: this.#decision })) return;
    throw new Stale('It was decided meanwhile.');
  }
}

/** Undefined for a failure that may pass, which leaves the request waiting. */
function endingOf(error: PosternError): Transition | undefined {
  const { code, message } = error;
  if (error instanceof Stale) return { status: 'stale', reason: message };
  if (code === 'unavailable' || code === 'limit_reached') return undefined;
  const isStale = code === 'not_found' || code === 'precondition_failed';
  return { status: isStale ? 'stale' : 'failed', reason: isStale ? STALE : REFUSED, error: message };
}

function stillWaiting(error: PosternError): PosternError {
  if (error instanceof PausedError)
    return new PosternError(
      error.code,
      'An admin has paused AI writes, so the request still waits. Approve it once they are resumed.',
    );
  const cause =
    error.code === 'limit_reached' ? "The requester's limit is used up" : 'It could not be applied just now';
  const advice = /Try again (now|in \d).*$/.exec(error.message)?.[0] ?? 'Try again later.';
  return new PosternError(error.code, `${cause}, so the request still waits. ${advice}`).because(error.message);
}

/**
 * Makes the request's call once, with the requester's present rights, and stores how that ended. The changes have the
 * id of the deciding call, and the held call as their cause. Rejects if the request is left waiting.
 */
export async function apply<Context extends CallContext<IdentityCore>>(
  deciding: Context,
  request: ApprovalRequest,
  decision: Decision,
  perform: Perform<Context>,
): Promise<void> {
  const { id } = request;
  const close = (ending: Transition): Promise<boolean> => updateWaiting(deciding, id, { ...ending, decision });
  const [caller, call] = [await callerNow(deciding.core, request.caller), await largeColumn(deciding, id, 'call')];
  if (!caller || !call) return void (await close({ status: 'failed', reason: NO_REQUESTER }));
  const reads = new Reads();
  const causedBy = [...(request.causedBy ?? []), id];
  let review: Application | undefined;
  let made: { context: Context; result: OperationResult };
  try {
    const asRequester = {
      ...deciding,
      caller,
      causedBy,
      origin: { surface: request.surface },
      reservation: undefined,
      reads,
    };
    const { context, run } = await perform(asRequester, call, request.agent);
    review = new Application(context, request, call, decision);
    made = { context, result: await run({ ...context, oversight: review }) };
  } catch (thrown) {
    const error = toPosternError(review?.objection ?? thrown, deciding.callId);
    if (review?.hasStarted)
      return void (await updateClaimed(deciding, id, { status: 'failed', reason: BROKE_OFF, error: error.message }));
    const ending = endingOf(error);
    if (!ending) throw stillWaiting(error);
    return void (await close(ending));
  }
  // The call is done, so failing to keep its result does not fail it.
  const result = await keptResult({ ...made.context, reads }, request, made.result, review.definition).catch(
    (err: unknown) => void log.error({ err, requestId: id }, 'Could not keep the result of an approved call'),
  );
  // A call that committed nothing never claimed its request. Its `idempotencyKey` may have been used since.
  if (!(await updateClaimed(deciding, id, { status: 'applied', result })))
    await close({ status: 'stale', reason: STALE });
}
