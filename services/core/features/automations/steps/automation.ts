import { z } from 'zod';
import { checkInput } from '../input.js';
import type { Frame } from '../model.js';
import { withTimeout } from '../runs/deadline.js';
import { RunEnd } from '../runs/endings.js';
import { runAutomation, runOutermost } from '../runs/run-steps.js';
import { Run } from '../runs/run.js';
import { startRun } from '../runs/start-run.js';
import { carryValue } from '../templates/template.js';
import { objectProp, stepType, timeoutProp } from './step-type.js';

const MAX_CALL_DEPTH = 10;

export const automationCall = stepType(
  z.strictObject({
    name: z.string(),
    inputData: objectProp.default({}),
    mode: z.enum(['sync', 'async']).default('sync'),
    waitForCompletion: z.boolean().optional(),
    maxDepth: z.int().min(1).max(100).default(MAX_CALL_DEPTH),
    timeout: timeoutProp.optional(),
  }),
  (props, compiler) => {
    const inputData = compiler.template(props.inputData, 'inputData');
    const callee = compiler.automation('name');
    if (!callee) return undefined;
    const depth = callee.footprint.callDepth + 1;
    if (depth > props.maxDepth) {
      compiler.report(`Calls through "${callee.name}" go ${depth} deep, and maxDepth is ${props.maxDepth}.`, 'name');
    }
    const inputFor = (frame: Frame): Record<string, unknown> => {
      const byAi = frame.run.aiAccess ? 'text' : 'none';
      return checkInput(callee.input, carryValue(inputData, frame), frame.context.caller, byAi);
    };
    const waits = props.waitForCompletion ?? props.mode === 'sync';
    if (!waits) {
      compiler.footprint.stepwise = true;
      const effect = callee.footprint.outbound ? 'outbound' : callee.footprint.writes > 0 ? 'write' : undefined;
      return {
        effect,
        mostRows: 0,
        async run(frame) {
          const input = inputFor(frame);
          const run = new Run(frame.run.context, callee, input, frame.run);
          const { finished } = await startRun(run, (first) => runOutermost(callee, first));
          // Its failure is in its own record, and no one is waiting for it.
          finished.catch(() => undefined);
          return { runId: run.id };
        },
      };
    }
    return {
      async run(frame) {
        const inner = { ...frame, input: inputFor(frame), steps: {}, loop: undefined, outermost: false };
        const timeout = props.timeout ?? callee.timeout;
        const { status, output } = await withTimeout(inner, timeout, (timed) => runAutomation(callee, timed));
        return { status, result: output };
      },
    };
  },
);

export const automationReturn = stepType(z.strictObject({ data: objectProp }), (props, compiler) => {
  const data = compiler.template(props.data, 'data');
  return {
    infallible: true,
    run(frame) {
      throw new RunEnd({ status: 'completed', output: carryValue(data, frame), picked: true });
    },
  };
});
