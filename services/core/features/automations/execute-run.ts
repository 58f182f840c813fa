import { assertStorable, isPlainObject, quoted } from '../../../../shared/arguments.js';
import { invalidInput, PosternError } from '../../../../shared/errors.js';
import { fetchesOutput, type OperationResult, type RunOperation } from '../../../../shared/operation.js';
import { RUN_ARGUMENTS } from '../../../../shared/tools/declarations.js';
import type { CallContext } from '../../data/context.js';
import { isAiCall } from '../../data/origin.js';
import { accessFor } from '../../data/policy/access.js';
import { withDenial } from '../../data/policy/wording.js';
import { parseArguments, parserOf } from '../../data/records/arguments.js';
import { withApproval } from './approval.js';
import type { RunContext } from './context.js';
import { environmentFor } from './env.js';
import { checkInput } from './input.js';
import type { AutomationCore, Frame } from './model.js';
import { whyNotRun } from './offer.js';
import { fitOutput, readOutput } from './runs/long-output.js';
import { runOnce } from './runs/once.js';
import { resultOf } from './runs/outcome.js';
import { Run } from './runs/run.js';
import { runOutermost } from './runs/run-steps.js';
import { startRun } from './runs/start-run.js';

const keyArgument = parserOf({ idempotencyKey: RUN_ARGUMENTS.idempotencyKey });

/** Authorises, validates and runs an automation or an action template. */
export async function executeRun(
  context: CallContext<AutomationCore> & RunContext,
  { kind, name, args }: RunOperation,
): Promise<OperationResult> {
  const { runnables } = context.app;
  const runnable = runnables[kind].get(name);
  const denial = runnable && whyNotRun(runnable, accessFor(context));
  if (!runnable || denial) {
    const message = `You may not run the ${kind} ${quoted(name)}, or there is none of that name.`;
    throw withDenial(new PosternError('forbidden', message), denial);
  }
  const given = args ?? {};
  if (!isPlainObject(given)) throw invalidInput('The arguments must be a JSON object.');
  assertStorable(given);
  const { idempotencyKey, outputCursor, ...input } = given;
  if (fetchesOutput(given)) return { json: await readOutput(context, runnable, outputCursor), recordIds: [] };
  const key = idempotencyKey === undefined ? null : parseArguments(keyArgument, { idempotencyKey }).idempotencyKey;
  const checked = checkInput(runnable.input, input, context.caller, isAiCall(context.origin) ? 'all' : 'none');
  const run = new Run(context, runnable, checked, environmentFor(runnable, runnables.env));
  const work = async (frame: Frame): Promise<string> =>
    resultOf(run, await withApproval(frame, (approved) => runOutermost(runnable, approved)));
  const json = await (key ? runOnce(run, key, work) : (await startRun(run, work)).finished);
  return { json: isAiCall(context.origin) ? await fitOutput(context, runnable, json) : json, recordIds: [] };
}
