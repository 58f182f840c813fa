import type { z } from 'zod';
import type { Check } from '../../../shared/checks.js';
import type { Environment } from '../../../shared/environment.js';
import type { CheckSetup } from '../data/check-setup.js';
import type { Core } from '../data/context.js';
import type { OwnTableGroup } from '../data/own-tables/spec.js';
import type { OwnIndex } from '../data/schema/own-indexes.js';
import type { SystemMigration } from '../data/schema/system-migrations.js';
import type { Database, Transaction } from '../database/database.js';
import type { SectionReader } from '../model/app-file/read-app.js';
import type { App } from '../model/app.js';

export interface HousekeepingTask<OnCore = Core> {
  readonly name: string;
  /** Runs every minute in its own transaction, on one replica at a time. Resolves to true to be run again at once. */
  readonly run: (transaction: Transaction, core: OnCore) => Promise<boolean | void>;
}

export interface Closable {
  close(): Promise<void>;
}

type SectionsOf<OnCore extends Core> = Omit<OnCore['app'], keyof App>;

/**
 * What a feature brings to the core. `OnCore` names the settings and sections that it needs, its own included.
 * Declare one with `satisfies`, so that the wiring sees the exact types of its settings and its section.
 */
export interface Feature<OnCore extends Core = Core> {
  readonly settings?: z.ZodRawShape;
  readonly section?: SectionReader<SectionsOf<OnCore>>;
  readonly ownTables?: readonly OwnTableGroup<SectionsOf<OnCore> & Pick<App, 'attributes' | 'tables'>>[];
  /** In the order that they run. Add to the end only. */
  readonly migrations?: readonly SystemMigration[];
  /** Those that its tables lack are built after the migrations, without holding up calls. */
  readonly indexes?: readonly OwnIndex[];
  readonly housekeeping?: readonly HousekeepingTask<OnCore>[];

  // These three run in this order, at the start and at each reload, and refuse the app by throwing a `SetupError`.
  readonly checkSettings?: (app: OnCore['app'], config: OnCore['config'], environment: Environment) => void;
  readonly beforeMigration?: (database: Database, app: OnCore['app']) => Promise<void>;
  /** Also the time for notices that depend on settings or data. Those about the file alone are a section's warnings. */
  readonly beforeServing?: (core: OnCore) => Promise<void>;

  // For `postern doctor`, which also runs `checkSettings` and `beforeMigration`. None of the four may change anything.
  /** One for each outside thing that the settings name. */
  readonly checks?: (setup: CheckSetup<OnCore>) => readonly Check[];
  /** The part of `beforeServing` that only reads. It runs if the feature's tables are there. */
  readonly checkStoredData?: (core: Pick<OnCore, 'app' | 'config' | 'database'>) => Promise<void>;

  /** Begins its work besides requests, which is closed after the last request and before the database. */
  readonly start?: (core: OnCore, environment: Environment) => Closable | Promise<Closable>;
}
