import type { Core } from '../../data/context.js';
import type { RunContext } from './context.js';
import type { EnvVariable, Footprint, RunnableDescription, StepDescription } from './descriptions.js';
import type { Run } from './runs/run.js';
import type { TemplateData } from './templates/template.js';

export const DEFAULT_TIMEOUT_MS = 300_000;

/** What a step runs with: the values that its templates read, and the run that it belongs to. */
export interface Frame extends TemplateData {
  readonly run: Run;
  /** With the deadline of the run or the step, and the transaction while there is one. */
  readonly context: RunContext & { readonly deadline: number };
  /** False within an automation that another one called, whose arguments are not the caller's. */
  readonly outermost: boolean;
  /** Unique to this step of this run, and the same on each attempt. */
  readonly stepId: string;
}

export interface Retry {
  readonly maxAttempts: number;
  readonly delayMs: number;
  readonly strategy: 'fixed' | 'exponential';
}

/** What a step type makes of its props. */
export interface StepBody extends Pick<StepDescription, 'effect'> {
  /** It cannot fail, unless its templates use a helper or a block. */
  readonly infallible?: boolean;
  /** How many records the step itself can write, if that is known. */
  readonly mostRows?: number | undefined;
  /** Gives the step's output. Throws a `PosternError` to fail, or a `RunEnd` to end the run. */
  run(frame: Frame): unknown;
}

export interface Step extends StepDescription, StepBody {
  /** The caller's attributes that its templates name. */
  readonly attributes: readonly string[];
  readonly retry?: Retry;
  readonly timeout?: number;
  readonly continueOnError: boolean;
}

export interface Runnable extends RunnableDescription {
  readonly steps: readonly Step[];
}

export interface Connection {
  readonly header: string;
  readonly envKeys: ReadonlySet<string>;
  readonly secrets: Footprint['secrets'];
  value(data: TemplateData): string;
}

export interface Runnables {
  /** Those that a caller can start: manual and enabled. */
  readonly automation: ReadonlyMap<string, Runnable>;
  readonly action: ReadonlyMap<string, Runnable>;
  readonly env: ReadonlyMap<string, EnvVariable>;
}

export type AutomationCore = RunContext['core'] & Core<unknown, { readonly runnables: Runnables }>;
