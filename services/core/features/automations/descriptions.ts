import type { ValidateFunction } from 'ajv';
import type { PortableSchema } from '../../../../shared/catalog.js';
import type { TableAction } from '../../data/policy/effects.js';
import type { AiAccess, Grant, Requirement } from '../../model/app.js';
import type { TemplateData } from './templates/template.js';

/** What is known of a step without running it. */
export interface StepDescription {
  readonly name: string;
  /** Such as `record.update`. */
  readonly type: string;
  /** It or a step within it writes. */
  readonly writes: boolean;
  /** What the step itself does, apart from any steps within it. A write is all or nothing by itself. */
  readonly effect?: 'write' | 'outbound';
}

/** Something that a record step or an agent may do to a table. */
export interface TableUse extends TableAction {
  /** Whose rights it takes: the caller's, none (`runAs: system`), or an agent's within the caller's. */
  readonly by: 'caller' | 'system' | 'agent';
}

/** Everything that a list of steps may do, through nested steps and called automations too. */
export interface Footprint {
  /** How many steps write. */
  writes: number;
  outbound: boolean;
  /** Something in it goes on after a failure, so it cannot be one transaction. */
  stepwise: boolean;
  /** A step in it hands work to an agent. */
  agent: boolean;
  /** It refers to an action, or calls an automation, that has `requireConfirmation`. */
  confirmation: boolean;
  /** The approvals that it, the actions that it refers to and the automations that it calls ask for. */
  readonly requirements: Requirement[];
  /** The most records that its steps can write, apart from cascades and links. */
  mostRows: number;
  /** The longest chain of calls below it. */
  callDepth: number;
  /** The steps, variables and agents' scopes as the app file has them, in JSON. */
  readonly definition: string[];
  readonly uses: TableUse[];
  /** A caller must pass every one. */
  readonly grants: Grant[];
  readonly envKeys: Set<string>;
  /** Each renders, without any input, to a text that must not be shown. */
  readonly secrets: ((data: TemplateData) => string)[];
}

export interface InputContract {
  readonly schema: PortableSchema;
  /** The declared arguments. Absent when the author admits others too. */
  readonly names: readonly string[] | undefined;
  /** The arguments that may be null. */
  readonly nullable: ReadonlySet<string>;
  readonly validator?: ValidateFunction;
  /** Fills in the defaults that use `$currentUser`, which the validator would take as text. */
  readonly addCallerDefaults?: (input: object, caller: TemplateData['caller']) => void;
}

/** A manual automation, one that a manual automation calls, or an action template. */
export interface RunnableDescription {
  readonly kind: 'automation' | 'action';
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
  readonly aiAccess?: AiAccess;
  readonly input: InputContract;
  readonly footprint: Readonly<Footprint>;
  /** What a caller must be allowed on tables in order to be offered it. */
  readonly needs: readonly TableUse[];
  /** `single` needs no transaction: at most one step writes, and no later step can fail. */
  readonly commit: 'single' | 'transaction' | 'stepwise';
  readonly timeout: number;
  /** How many runs may be under way at once, over all cores. */
  readonly concurrency?: number;
}

export interface EnvVariable {
  readonly required: boolean;
  readonly default?: string;
  readonly secret: boolean;
}
