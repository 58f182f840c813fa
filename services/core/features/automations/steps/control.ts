import { z } from 'zod';
import { invalidInput } from '../../../../../shared/errors.js';
import { AuthoredError, RunEnd, StepFailure } from '../runs/endings.js';
import { runSteps } from '../runs/run-steps.js';
import { carryText, carryValue, type Template, type TemplateData } from '../templates/template.js';
import { Guarded, guardedError, messageOf, refuseWithheld, withheldIn } from '../withheld-fields.js';
import { compileCondition, conditionGroup } from './conditions.js';
import { listProp, stepsProp, stepType } from './step-type.js';

export const dataSet = stepType(
  z.strictObject({ value: z.unknown().nonoptional('is required') }),
  (props, compiler) => {
    const value = compiler.template(props.value, 'value');
    return { run: (frame) => ({ value: carryValue(value, frame) }) };
  },
);

export const filterContinue = stepType(
  z.strictObject({
    condition: conditionGroup,
    onFalse: z.enum(['stop', 'skip']).default('stop'),
    message: z.string().optional(),
  }),
  (props, compiler) => {
    const holds = compileCondition(props.condition, compiler, 'condition');
    const message = props.message === undefined ? undefined : compiler.template(props.message, 'message');
    return {
      run(frame) {
        const passed = holds(frame);
        if (passed || props.onFalse === 'skip') return { passed };
        const output = message && { message: carryText(message, frame.run.dataForStop(frame)) };
        throw new RunEnd({ status: 'stopped', output, picked: true });
      },
    };
  },
);

export const flowStop = stepType(
  z.strictObject({
    message: z.string().optional(),
    status: z.enum(['success', 'error']).default('error'),
    output: z.unknown().optional(),
  }),
  (props, compiler) => {
    const message = compiler.template(props.message, 'message');
    const output = compiler.template(props.output, 'output');
    return {
      run(frame) {
        const data = frame.run.dataForStop(frame);
        const text = carryText(message, data);
        if (props.status === 'error') {
          throw guardedError(text || 'The automation stopped here.', (reason) => new AuthoredError(reason));
        }
        const shown = carryValue(output, data) ?? (text ? { message: text } : undefined);
        throw new RunEnd({ status: 'stopped', output: shown, picked: true });
      },
    };
  },
);

export const pathBranch = stepType(
  z.strictObject({
    paths: z
      .array(z.strictObject({ name: z.string(), condition: conditionGroup.optional(), actions: stepsProp }))
      .min(1),
    mode: z.enum(['first-match', 'all-matching']).default('first-match'),
  }),
  (props, compiler) => {
    const paths = props.paths.map(({ name, condition }, index) => ({
      name,
      holds: condition ? compileCondition(condition, compiler, 'paths', index, 'condition') : () => true,
      steps: compiler.steps('paths', index, 'actions'),
    }));
    return {
      async run(frame) {
        const taken: string[] = [];
        let result: unknown;
        for (const { name, holds, steps } of paths) {
          if (!holds(frame)) continue;
          taken.push(name);
          result = await runSteps(steps, frame);
          if (props.mode === 'first-match') break;
        }
        return { paths: taken, result };
      },
    };
  },
);

export const MAX_ITEMS = 1000;

/** A list that is too long is refused whole, since doing a part of it would pass for success. */
export function renderItems(template: Template, data: TemplateData, limit: number): readonly unknown[] {
  const items = carryValue(template, data) ?? [];
  if (items instanceof Guarded) refuseWithheld(withheldIn(items), 'go through');
  if (!Array.isArray(items)) throw invalidInput('Its items must be a list.');
  if (items.length > limit) throw invalidInput(`It got ${items.length} items and takes at most ${limit}. Send fewer.`);
  return items;
}

export const loopEach = stepType(
  z.strictObject({
    items: listProp,
    actions: stepsProp,
    maxIterations: z.int().min(1).max(10_000).default(MAX_ITEMS),
    continueOnItemError: z.boolean().default(false),
  }),
  (props, compiler) => {
    const items = compiler.template(props.items, 'items');
    const rowsBefore = compiler.footprint.mostRows;
    const steps = compiler.steps('actions');
    if (compiler.footprint.mostRows > rowsBefore) compiler.footprint.mostRows = Infinity;
    if (props.continueOnItemError) compiler.footprint.stepwise = true;
    return {
      async run(frame) {
        const results: unknown[] = [];
        let failed = 0;
        let outputs = frame.steps;
        for (const [index, item] of renderItems(items, frame, props.maxIterations).entries()) {
          // Each item has its own outputs, so a step that was skipped never shows the last item's.
          outputs = { ...frame.steps };
          try {
            results.push(await runSteps(steps, { ...frame, steps: outputs, loop: { item, index } }));
          } catch (failure) {
            if (!props.continueOnItemError || !(failure instanceof StepFailure)) throw failure;
            frame.run.checkLimits(frame.context);
            failed += 1;
            results.push({ error: { ...failure.error.body, message: messageOf(failure.error) } });
          }
        }
        Object.assign(frame.steps, outputs);
        return { results, iterations: results.length, failed };
      },
    };
  },
);
