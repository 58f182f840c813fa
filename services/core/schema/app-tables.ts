import { SetupError } from '../../../shared/errors.js';
import { planAppTables, type AppPlan, type Leftovers } from './app-plan.js';
import { applyChange } from './apply-change.js';
import type { Change } from './change.js';
import { readCurrentShapes } from './current-shapes.js';
import { recordRevision, recordTables, type Ledger } from './ledger.js';
import { othersMayBeServing, type MigrationSession } from './session.js';
import { qualifiedName, type TableShape } from './shape.js';

export interface MigrateOptions {
  /** Only says what would be done. */
  readonly plan?: boolean;
  /** Also converts types, and drops the tables and columns that the app file no longer has. */
  readonly allowDestructive?: boolean;
  /** The app file is the one that the operator means now, even if a newer one has been applied since. */
  readonly exact?: boolean;
}

export interface MigrationReport {
  readonly changes: readonly Pick<Change, 'summary' | 'statements' | 'destructive'>[];
  readonly notices: readonly string[];
  /** What stops the migration. Only a plan returns any. */
  readonly problems: readonly string[];
}

function notOurTable({ schema, name }: TableShape): string {
  return `${schema}.${name} already exists and Postern did not create it for this app, so it is never altered. Rename the table in the app file, or adopt it with "source" ("postern introspect" writes that).`;
}

async function findProblems(
  { query }: MigrationSession,
  changes: readonly Change[],
  { allowDestructive }: MigrateOptions,
): Promise<string[]> {
  const problems: string[] = [];
  for (const { summary, destructive, obstacle } of changes) {
    if (destructive && !allowDestructive) {
      problems.push(`To ${summary} could lose data. Apply it with: postern migrate <app> --allow-destructive`);
    }
    if (obstacle && (await query(obstacle.sql)).length > 0) problems.push(obstacle.message);
  }
  return problems;
}

function noticesOf({ kept, deferred }: AppPlan): string[] {
  const notices: string[] = [];
  if (kept.length > 0) {
    notices.push(
      `No longer in the app file, and kept with their data: ${kept.join(', ')}. "postern migrate <app> --allow-destructive" drops them.`,
    );
  }
  if (deferred) {
    notices.push(
      'The tables were left so that another version of the app file can go on using them. Once only this version is running, finish with "postern migrate <app>".',
    );
  }
  return notices;
}

async function applyPlan(session: MigrationSession, plan: AppPlan): Promise<void> {
  for (const change of plan.changes) await applyChange(session, change);
  await recordTables(session, plan.changedTables, plan.droppedTables);
}

export async function migrateTables(
  session: MigrationSession,
  ledger: Ledger,
  wanted: readonly TableShape[],
  options: MigrateOptions,
): Promise<MigrationReport> {
  const { app } = session;
  const current = await readCurrentShapes(session, ledger, wanted);
  const free = wanted.filter((shape) => !current.foreign.has(qualifiedName(shape)));
  const taken = wanted.filter((shape) => current.foreign.has(qualifiedName(shape))).map(notOurTable);

  async function attempt(leftovers: Leftovers): Promise<MigrationReport> {
    const plan = planAppTables(app, free, current, leftovers);
    const problems = [...taken, ...(await findProblems(session, plan.changes, options))];
    if (!options.plan) {
      if (problems.length > 0) throw new SetupError([...problems, 'Nothing was changed.'].join('\n'));
      if (plan.changes.length > 0) await session.knex.transaction(() => applyPlan(session, plan));
      if (leftovers !== 'keep everything') await recordRevision(session, ledger);
    }
    return { changes: plan.changes, notices: noticesOf(plan), problems };
  }

  if (options.allowDestructive) return attempt('drop');
  if (options.exact || !ledger.revisions.includes(app.revision)) return attempt('keep data');
  if (ledger.revisions.at(-1) !== app.revision) {
    return attempt((await othersMayBeServing(session)) ? 'keep everything' : 'keep data');
  }
  // Rows that an old replica wrote under loosened constraints must not keep the current version from starting.
  return attempt('keep data').catch((error: unknown) => {
    if (error instanceof SetupError) return attempt('keep everything');
    throw error;
  });
}
