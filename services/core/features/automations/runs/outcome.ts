import { PosternError, type Explanation } from '../../../../../shared/errors.js';
import { isAiCall } from '../../../data/origin.js';
import { toPosternError } from '../../../data/records/database-errors.js';
import { CUT_MARK, longestWithin, sliceText } from '../../../data/records/results/cut-text.js';
import { GuardRefusal } from '../../../data/records/writes/guards/errors.js';
import { OutOfTimeError } from '../../../database/connection.js';
import { shownOf } from '../withheld-fields.js';
import { AuthoredError, StepFailure, type Ending } from './endings.js';
import type { Run } from './run.js';

/** For the error's code, and the sentences that a repeat with an `idempotencyKey` adds. */
const RESERVED_BYTES = 200;

/** The result as the caller may see it, as JSON text. */
export function resultOf(run: Run, { status, output, picked }: Ending): string {
  const allowed = picked || !run.elevated ? output : undefined;
  const shown = run.context.origin.surface === 'api' ? run.forPeople(allowed) : run.redactor.value(shownOf(allowed));
  return JSON.stringify({ runId: run.id, status, output: shown });
}

function describeEffects({ journal, uncertain }: Run): string {
  const [kept, undone] = [journal.describeEffects('completed'), journal.describeEffects('rolled_back')];
  const sentences = [kept && `Already done, and not undone: ${kept}.`, undone && `Rolled back: ${undone}.`];
  if (!kept) sentences.push(uncertain ? 'Nothing else was done.' : 'Nothing was changed.');
  return sentences.filter(Boolean).join(' ');
}

function reasonFor(run: Run, error: PosternError, isFromStep: boolean): string {
  // The database says that nothing was written, which need not hold for the whole run.
  if (error instanceof OutOfTimeError) return 'It ran out of time.';
  const isAuthored = error instanceof AuthoredError || error instanceof GuardRefusal || error.code === 'limit_reached';
  const isWithheld = isFromStep && run.elevated && !isAuthored;
  if (isWithheld) return `${error.code}. An admin can read the cause in the run's record.`;
  return run.redactor.text(error.message).replace(/(?<![.?!])$/, '.');
}

/** The step's own message is the reason where the caller may not be told it. */
function explanationOf({ elevated, redactor }: Run, { code, message, explanation }: PosternError): Explanation {
  const reason = explanation.reason ?? (elevated ? message : undefined);
  return { reason: reason && redactor.text(reason), denied: explanation.denied || code === 'forbidden' };
}

/** Names the step and what had been done. After any effect the code is `failed`, since others may invite a retry. */
export function failureOf(run: Run, thrown: unknown): PosternError {
  const step = thrown instanceof StepFailure ? thrown.step : undefined;
  const error = thrown instanceof StepFailure ? thrown.error : toPosternError(thrown, run.context.callId);
  const opening = step ? `Step "${step.name}" (${step.type}) failed` : 'The run failed';
  const code = run.journal.hasEffects() ? 'failed' : error.code;
  const reason = reasonFor(run, error, step !== undefined);
  const closing = `${describeEffects(run)} Run ${run.id}.`;
  const messageWith = (length: number): string =>
    `${opening}: ${length < reason.length ? sliceText(reason, 0, length) + CUT_MARK : reason} ${closing}`;
  const { origin, core } = run.context;
  const failure = (message: string): PosternError =>
    new PosternError(code, message).explained(explanationOf(run, error));
  if (!isAiCall(origin)) return failure(messageWith(reason.length));
  const fitted = longestWithin(core.config.MCP_MAX_RESULT_BYTES - RESERVED_BYTES, 0, messageWith);
  return failure(fitted ? JSON.parse(fitted) : messageWith(0));
}
