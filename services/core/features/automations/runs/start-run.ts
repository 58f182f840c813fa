import { Counter, Histogram } from 'prom-client';
import { PosternError } from '../../../../../shared/errors.js';
import { log } from '../../../../../shared/log.js';
import { storableJson } from '../../../../../shared/storable-event.js';
import type { Frame } from '../model.js';
import { admit } from './admit.js';
import { leased } from './leases.js';
import { failureOf } from './outcome.js';
import type { Run } from './run.js';
import { discardRun, saveProgress, type FinalState } from './store.js';

const runs = new Counter({
  name: 'postern_automation_runs_total',
  help: 'Runs of automations and actions that ended',
  labelNames: ['kind', 'name', 'status'],
});

const duration = new Histogram({
  name: 'postern_automation_run_seconds',
  help: 'How long runs took',
  buckets: [0.01, 0.1, 1, 10, 60],
});

async function recordEnd(run: Run, error: PosternError | undefined): Promise<void> {
  const { runnable, ending } = run;
  // A run that is held has not happened yet. Its request is its record.
  if (run.isRepeat || error?.code === 'approval_pending') return discardRun(run);
  const final: FinalState = error
    ? { status: 'failed', error: error.body }
    : { status: ending?.status ?? 'completed', output: storableJson(run.forPeople(ending?.output)) };
  runs.inc({ kind: runnable.kind, name: runnable.name, status: final.status });
  duration.observe((Date.now() - run.startedAt) / 1000);
  await saveProgress(run, final);
}

async function finish<Result>(run: Run, work: (frame: Frame) => Promise<Result>): Promise<Result> {
  const { input, runnable, env } = run;
  // Only the steps get the run's deadline, so that a run which times out can still be recorded.
  const context = { ...run.context, deadline: Date.now() + runnable.timeout };
  const { caller } = context;
  let error: PosternError | undefined;
  try {
    return await work({ run, context, input, steps: {}, env, caller, outermost: true, stepId: run.id });
  } catch (thrown) {
    throw run.isRepeat ? thrown : (error = failureOf(run, thrown));
  } finally {
    // The run has happened, so failing to record its end does not fail it. The record is closed when its lease expires.
    await recordEnd(run, error).catch((err) => log.error({ err, runId: run.id }, 'Could not record the end of a run'));
  }
}

/** Resolves once the run has its turn and its start is stored. Nothing was done if it rejects. */
export async function startRun<Result>(
  run: Run,
  work: (frame: Frame) => Promise<Result>,
): Promise<{ finished: Promise<Result> }> {
  const release = await admit(run);
  return { finished: leased(run.id, finish(run, work)).finally(release) };
}
