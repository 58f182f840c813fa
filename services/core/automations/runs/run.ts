import { isPlainObject } from '../../../../shared/arguments.js';
import { newCallId } from '../../../../shared/call-id.js';
import type { Table } from '../../app/model.js';
import type { CallContext } from '../../context.js';
import { accessFor } from '../../policy/access.js';
import type { RunEnvironment } from '../env.js';
import type { Frame, Runnable } from '../model.js';
import type { Scope } from '../templates/template.js';
import { AuthoredError, type Ending } from './endings.js';
import { Journal } from './journal.js';

const MAX_STEPS = 25_000;
const MAX_HELD_LENGTH = 32 * 1024 * 1024;

/** One run's state, shared by the automations that it calls. */
export class Run {
  readonly id = newCallId();
  readonly startedAt = Date.now();
  readonly journal = new Journal();
  readonly env: RunEnvironment['env'];
  readonly redactor: RunEnvironment['redactor'];
  /** Set once its steps have ended without a failure. */
  ending: Ending | undefined;
  /** A `runAs: system` step has begun. From then on the caller sees only what the author picks. */
  elevated = false;
  /** A request or a mail may have left, or a write may have been made, though its step failed. */
  uncertain = false;
  /** The table of each record that a step has read or written. */
  readonly #tables = new Map<object, Table>();
  #held = 0;

  constructor(
    readonly context: CallContext,
    readonly runnable: Runnable,
    readonly input: Readonly<Record<string, unknown>>,
    { env, redactor }: RunEnvironment,
  ) {
    this.env = env;
    this.redactor = redactor;
  }

  noteRecord(record: object, table: Table): void {
    this.#tables.set(record, table);
  }

  /** Counts text that the run keeps in memory. */
  hold(length: number): void {
    this.#held += length;
  }

  checkLimits(deadline: number): void {
    if (Date.now() >= deadline) throw new AuthoredError('It ran out of time.');
    if (this.journal.length > MAX_STEPS) throw new AuthoredError(`A run may take at most ${MAX_STEPS} steps.`);
    if (this.#held > MAX_HELD_LENGTH) throw new AuthoredError('The run has handled more than 32 MB of data.');
  }

  /** Cuts each record within a value down to what an AI caller's own table tools would show. */
  readonly narrow = (value: unknown): unknown => {
    const { surface, agent } = this.context;
    if (this.#tables.size === 0 || (surface === 'api' && !agent)) return value;
    if (Array.isArray(value)) return value.map(this.narrow);
    if (!isPlainObject(value)) return value;
    const entries = Object.entries(value);
    const table = this.#tables.get(value);
    if (!table) return Object.fromEntries(entries.map(([key, inner]) => [key, this.narrow(inner)]));
    const { reachable, readable, relations } = accessFor(this.context).on(table);
    const shows = (name: string): boolean =>
      name === 'id' || (reachable && (readable.has(name) || relations.has(name)));
    return Object.fromEntries(entries.filter(([name]) => shows(name)));
  };

  /** For the message or output of a stop, which after an elevated step may use only the caller's own arguments. */
  scopeForStop(frame: Frame): Scope {
    if (!this.elevated) return { ...frame, narrow: this.narrow };
    return { input: frame.outermost ? frame.input : {}, steps: {}, env: frame.env };
  }
}
