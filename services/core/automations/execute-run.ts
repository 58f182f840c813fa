import { assertStorable, isPlainObject, quoted } from '../../../shared/arguments.js';
import { invalidInput, PosternError } from '../../../shared/errors.js';
import type { OperationResult, RunOperation } from '../../../shared/operation.js';
import type { CallContext } from '../context.js';
import { accessFor } from '../policy/access.js';
import { environmentFor } from './env.js';
import { checkInput } from './input.js';
import { mayRun } from './offer.js';
import { resultOf } from './runs/outcome.js';
import { runOutermost } from './runs/run-steps.js';
import { Run } from './runs/run.js';
import { startRun } from './runs/start-run.js';

/** Authorises, validates and runs an automation or an action template. */
export async function executeRun(context: CallContext, { kind, name, args }: RunOperation): Promise<OperationResult> {
  const { runnables } = context.app;
  const runnable = runnables[kind].get(name);
  if (!runnable || !mayRun(runnable, accessFor(context))) {
    throw new PosternError('forbidden', `You may not run the ${kind} ${quoted(name)}, or there is none of that name.`);
  }
  const given = args ?? {};
  if (!isPlainObject(given)) throw invalidInput('The arguments must be a JSON object.');
  assertStorable(given);
  const run = new Run(context, runnable, checkInput(runnable.input, given), environmentFor(runnable, runnables.env));
  const { finished } = await startRun(run, async (frame) => resultOf(run, await runOutermost(frame)));
  return { json: await finished, recordIds: [] };
}
