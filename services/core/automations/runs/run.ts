import { isPlainObject } from '../../../../shared/arguments.js';
import { newCallId } from '../../../../shared/call-id.js';
import type { Table } from '../../app/model.js';
import type { CallContext } from '../../context.js';
import type { RunEnvironment } from '../env.js';
import type { Frame, Runnable } from '../model.js';
import type { Scope } from '../templates/template.js';
import { AuthoredError, type Ending } from './endings.js';
import { Journal } from './journal.js';

const MAX_STEPS = 25_000;
const MAX_HELD_LENGTH = 32 * 1024 * 1024;

interface Origin {
  readonly table: Table;
  readonly written: boolean;
}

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
  /** Its `idempotencyKey` belongs to an earlier call, or may. It has then run no step, and leaves no record. */
  isRepeat = false;
  /** Of each record that a step has read or written. */
  readonly #origins = new Map<object, Origin>();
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

  noteRecord(record: object, origin: Origin): void {
    this.#origins.set(record, origin);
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

  /** For what the author picks: an AI caller gets each whole record in it cut down to its table's whitelist. */
  readonly narrow = (value: unknown): unknown => this.#narrow(value, true);

  /** For a last step's output, in which a write is no reason to show AI callers a table without `aiAccess`. */
  narrowUnpicked(value: unknown): unknown {
    return this.#narrow(value, false);
  }

  /** For the message or output of a stop, which after an elevated step may use only the caller's own arguments. */
  scopeForStop(frame: Frame): Scope {
    if (!this.elevated) return { ...frame, narrow: this.narrow };
    return { input: frame.outermost ? frame.input : {}, steps: {}, env: frame.env };
  }

  #narrow(value: unknown, picked: boolean): unknown {
    if (this.#origins.size === 0 || this.context.surface === 'api') return value;
    if (Array.isArray(value)) return value.map((item) => this.#narrow(item, picked));
    if (!isPlainObject(value)) return value;
    const entries = Object.entries(value);
    const origin = this.#origins.get(value);
    if (!origin) return Object.fromEntries(entries.map(([key, inner]) => [key, this.#narrow(inner, picked)]));
    const { aiAccess } = origin.table;
    const shows = (name: string): boolean =>
      aiAccess
        ? aiAccess.fieldExposure !== 'whitelist' || aiAccess.whitelistFields.includes(name)
        : picked || !origin.written;
    return Object.fromEntries(entries.filter(([name]) => name === 'id' || shows(name)));
  }
}
