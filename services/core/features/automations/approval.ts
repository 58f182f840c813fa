import { rulesReachedBy, type ReachedRule } from '../../data/policy/approval.js';
import type { App } from '../../model/app.js';
import { reviewOf } from '../approvals/review.js';
import type { SpellTime, TableSummary } from '../approvals/model.js';
import type { RunnableDescription } from './descriptions.js';
import type { Frame } from './model.js';
import { allOrNothing } from './runs/run-steps.js';
import { dateHelpers } from './templates/date-helpers.js';

/** In the JSON of a step. It captures the layout. */
const FORMATS_THE_PRESENT = /formatDate +\(?(?:now|today|currentDateTime)\)? +(\\"|')(?<layout>.+?)\1/g;

/** The tables' rules that a run's steps could match. An agent's calls are judged one by one, as it makes them. */
function rulesInReach(app: App, { footprint: { uses, mostRows } }: RunnableDescription): ReachedRule[] {
  const reached = uses.flatMap((use) => (use.by === 'agent' ? [] : rulesReachedBy(app, use)));
  return reached.filter(({ rule, indirect }) => indirect || mostRows > (rule.requirement.overRows ?? 0));
}

export function mayNeedApproval(app: App, runnable: RunnableDescription): boolean {
  return runnable.footprint.requirements.length > 0 || rulesInReach(app, runnable).length > 0;
}

/** Without counts, which only running it would give. */
function tablesOf(reached: readonly ReachedRule[]): TableSummary[] {
  return [...new Set(reached.map(({ table }) => table))].map((table) => {
    const fields = reached.flatMap((each) => (each.table === table ? (each.fields ?? []) : []));
    return { table, create: 0, update: 0, delete: 0, fields: [...new Set(fields)].filter((name) => name !== 'id') };
  });
}

function timeSpeller(definition: readonly string[]): SpellTime {
  return (ms) =>
    [...definition.join().matchAll(FORMATS_THE_PRESENT)].map(({ groups }) =>
      String(dateHelpers.formatDate!(new Date(ms).toISOString(), groups!.layout)),
    );
}

/** Runs the steps of a run that an AI client started, unless they must wait for approval. */
export async function withApproval<Result>(frame: Frame, work: (frame: Frame) => Promise<Result>): Promise<Result> {
  const review = reviewOf(frame.context);
  if (!review) return work(frame);
  const { runnable } = frame.run;
  const { definition } = runnable.footprint;
  const own = [...new Set(runnable.footprint.requirements)];
  if (runnable.commit === 'stepwise') {
    const reached = rulesInReach(frame.context.app, runnable);
    const requirements = [...own, ...new Set(reached.map(({ rule }) => rule.requirement))];
    await review.clearInAdvance({ requirements, definition, tables: tablesOf(reached), timeoutMs: runnable.timeout });
    return work(frame);
  }
  const plan = { requirements: own, definition, spellTime: timeSpeller(definition) };
  review.expect(plan);
  if (!review.seesEveryWrite) return work(frame);
  return allOrNothing(frame, (within) => {
    review.expect(plan, within.context.transaction);
    return work(within);
  });
}
