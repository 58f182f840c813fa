import pg from 'pg';
import { SetupError } from '../../../shared/errors.js';
import { log } from '../../../shared/log.js';
import type { App } from '../app/model.js';
import type { Database } from '../database/database.js';
import { planAppTables, type AppPlan, type Leftovers } from './app-plan.js';
import { applyChange } from './apply-change.js';
import type { Change } from './change.js';
import { readCurrentShapes } from './current-shapes.js';
import { recordRevision, recordTables, type Ledger } from './ledger.js';
import { prepareTrigrams } from './search-index.js';
import { inMigrationSession, type MigrationSession } from './session.js';
import { qualifiedName } from './shape.js';
import { planSystemSchema } from './system-schema.js';
import { wantedShapes } from './wanted-shapes.js';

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

function leftoversFor(app: App, { revisions }: Ledger, { allowDestructive, exact }: MigrateOptions): Leftovers {
  if (allowDestructive) return 'drop';
  return !exact && revisions.slice(0, -1).includes(app.revision) ? 'keep everything' : 'keep data';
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
      'A newer app file has been applied since this one, and its constraints, indexes and defaults were left in place. If this is a rollback, finish it with "postern migrate <app>".',
    );
  }
  return notices;
}

async function run(session: MigrationSession, options: MigrateOptions): Promise<MigrationReport> {
  const { app, query } = session;
  // A plan has to try creating pg_trgm to know whether there will be search indexes.
  if (options.plan) await query('savepoint plan');
  const system = await planSystemSchema(session);
  const trigrams = await prepareTrigrams(session);
  const wanted = wantedShapes(app, trigrams.schema);
  const current = await readCurrentShapes(session, system.ledger, wanted);
  const taken = wanted.filter((shape) => current.foreign.has(qualifiedName(shape)));
  const leftovers = leftoversFor(app, system.ledger, options);
  const free = wanted.filter((shape) => !taken.includes(shape));
  const tables = planAppTables(app, free, current, leftovers);
  const report: MigrationReport = {
    changes: [...system.summaries.map((summary) => ({ summary, statements: [] })), ...tables.changes],
    notices: [...(trigrams.notice ? [trigrams.notice] : []), ...noticesOf(tables)],
    problems: [
      ...taken.map(
        ({ schema, name }) =>
          `${schema}.${name} already exists and Postern did not create it for this app, so it is never altered. Rename the table in the app file, or adopt it with "source" ("postern introspect" writes that).`,
      ),
      ...(await findProblems(session, tables.changes, options)),
    ],
  };
  if (options.plan) {
    await query('rollback to plan');
    return report;
  }
  if (report.problems.length > 0) throw new SetupError([...report.problems, 'Nothing was changed.'].join('\n'));

  await system.apply();
  for (const change of tables.changes) await applyChange(session, change);
  await recordTables(session, tables.changedTables, tables.droppedTables);
  if (leftovers !== 'keep everything') await recordRevision(session, system.ledger);
  return report;
}

/** Brings the database in line with the app, wholly or not at all. Any number of replicas may call it at once. */
export async function migrate(database: Database, app: App, options: MigrateOptions = {}): Promise<MigrationReport> {
  const report = await inMigrationSession(database, app, (session) => run(session, options)).catch((error: unknown) => {
    if (!(error instanceof pg.DatabaseError)) throw error;
    throw new SetupError(`PostgreSQL refused the migration: ${error.message}. Nothing was changed.`, { cause: error });
  });
  if (options.plan) return report;
  if (report.changes.length > 0) {
    database.forgetStatements();
    log.info({ changes: report.changes.length }, 'Migrated the database');
  }
  for (const notice of report.notices) log.warn(notice);
  return report;
}
