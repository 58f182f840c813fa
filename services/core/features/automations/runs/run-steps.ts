import { setTimeout as sleep } from 'node:timers/promises';
import { PosternError } from '../../../../../shared/errors.js';
import { storableJson } from '../../../../../shared/storable-event.js';
import { isCausedByAi } from '../../../data/origin.js';
import { readCallerValue } from '../../../data/records/caller-values.js';
import { toPosternError } from '../../../data/records/database-errors.js';
import { OutcomeUnknownError, OutOfTimeError } from '../../../database/connection.js';
import type { Frame, Runnable, Step } from '../model.js';
import { atomically } from '../records/target.js';
import { OutboundError } from '../../outbound/outbound-error.js';
import { PausedError, refuseIfPaused } from '../../pause/pauses.js';
import { derive, messageOf, wholeOf } from '../withheld-fields.js';
import { withTimeout } from './deadline.js';
import { RunEnd, StepFailure, type Ending } from './endings.js';
import type { StepEntry } from './journal.js';
import { saveProgress } from './store.js';

const MAX_DELAY_MS = 30_000;
/** Later steps of a long loop are recorded without their output. */
const STEPS_WITH_OUTPUT = 200;

/** Bad input or a lack of rights would fail again, and a write of unknown outcome must not be made twice. */
function isWorthRetrying(error: unknown): boolean {
  if (error instanceof StepFailure) return isWorthRetrying(error.error);
  if (error instanceof OutboundError) return error.transient;
  if (error instanceof OutcomeUnknownError || error instanceof PausedError) return false;
  return error instanceof OutOfTimeError || (error instanceof PosternError && error.code === 'unavailable');
}

function mayHaveActed(step: Step, error: unknown): boolean {
  if (error instanceof OutboundError) return error.sent;
  return error instanceof PosternError ? error instanceof OutcomeUnknownError : step.effect === 'outbound';
}

/** Attributes are read for each step, since an earlier one may have changed what a query gives. */
async function runWithAttributes(step: Step, frame: Frame): Promise<unknown> {
  if (step.attributes.length === 0) return step.run(frame);
  frame.context.reads?.noteAttributes(step.attributes);
  const attributes = new Map<string, unknown>();
  for (const name of step.attributes) attributes.set(name, await readCallerValue(frame.context, name));
  return step.run({ ...frame, attributes });
}

async function attemptStep(step: Step, frame: Frame, entry: StepEntry): Promise<unknown> {
  const { run } = frame;
  const stepId = `${run.id}-${entry.position}`;
  for (;;) {
    await run.yieldIfDue();
    run.checkLimits(frame.context);
    if (step.effect && isCausedByAi(frame.context.origin)) await refuseIfPaused(frame.context);
    entry.attempts += 1;
    // So that a run which is cut off shows how far it got.
    if (step.effect && run.runnable.commit === 'stepwise' && !frame.context.transaction) await saveProgress(run);
    try {
      return await withTimeout({ ...frame, stepId }, step.timeout, (timed) => runWithAttributes(step, timed));
    } catch (error) {
      if (mayHaveActed(step, error)) run.uncertain = true;
      const { retry } = step;
      if (!retry || entry.attempts >= retry.maxAttempts || !isWorthRetrying(error)) throw error;
      // Another attempt would repeat what the steps within this one have done.
      if (run.journal.hasEffects(entry.position)) throw error;
      const growth = retry.strategy === 'exponential' ? 2 ** (entry.attempts - 1) : 1;
      const delay = Math.min(retry.delayMs * growth, MAX_DELAY_MS);
      if (Date.now() + delay >= frame.context.deadline) throw error;
      await sleep(delay);
    }
  }
}

async function runStep(step: Step, frame: Frame): Promise<unknown> {
  const { run } = frame;
  const entry = run.journal.begin(step);
  try {
    const output = await attemptStep(step, frame, entry);
    const whole = run.forPeople(output);
    run.hold(JSON.stringify(whole ?? null).length);
    const stored = entry.position > STEPS_WITH_OUTPUT ? undefined : storableJson(whole);
    run.journal.end(entry, { status: 'completed', output: stored });
    return output;
  } catch (thrown) {
    if (thrown instanceof RunEnd) {
      run.journal.end(entry, { status: 'completed' });
      throw thrown;
    }
    const failure =
      thrown instanceof StepFailure ? thrown : new StepFailure(step, toPosternError(thrown, run.context.callId));
    const { code } = failure.error;
    const message = derive([messageOf(failure.error)], (text) => run.redactor.text(String(text)));
    run.journal.end(entry, { status: 'failed', error: { code, message: String(wholeOf(message)) } });
    if (!step.continueOnError) throw failure;
    return { error: { code, message } };
  }
}

/** Runs steps in order and gives the last one's output. Rejects only with a `StepFailure` or a `RunEnd`. */
export async function runSteps(steps: readonly Step[], frame: Frame): Promise<unknown> {
  let output: unknown;
  for (const step of steps) frame.steps[step.name] = output = await runStep(step, frame);
  return output;
}

async function runToEnd({ steps }: Runnable, frame: Frame): Promise<Ending> {
  try {
    return { status: 'completed', output: await runSteps(steps, frame), picked: false };
  } catch (thrown) {
    if (thrown instanceof RunEnd) return thrown.ending;
    throw thrown;
  }
}

/** Runs steps in one transaction, and marks their writes in the journal if it is rolled back. */
export async function allOrNothing<Result>(frame: Frame, work: (frame: Frame) => Promise<Result>): Promise<Result> {
  const { run } = frame;
  const before = run.journal.length;
  try {
    return await atomically(frame, (within) => {
      // After a deadlock this runs again, and nothing of the earlier attempt stands.
      run.journal.rollBackTo(before);
      return work({ ...within, steps: { ...frame.steps } });
    });
  } catch (error) {
    if (error instanceof OutcomeUnknownError) run.uncertain = true;
    else run.journal.rollBackTo(before);
    throw error;
  }
}

/** Runs an automation's steps, in a transaction of their own if they need one and have none. */
export function runAutomation(runnable: Runnable, frame: Frame): Promise<Ending> {
  return runnable.commit === 'transaction'
    ? allOrNothing(frame, (within) => runToEnd(runnable, within))
    : runToEnd(runnable, frame);
}

export async function runOutermost(runnable: Runnable, frame: Frame): Promise<Ending> {
  return (frame.run.ending = await runAutomation(runnable, frame));
}
