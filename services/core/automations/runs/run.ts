import { newCallId } from '../../../../shared/call-id.js';
import type { CallContext } from '../../context.js';
import type { RunEnvironment } from '../env.js';
import type { Frame, Runnable } from '../model.js';
import type { Scope } from '../templates/template.js';
import { Disclosure } from './disclosure.js';
import { AuthoredError, type Ending } from './endings.js';
import { Journal } from './journal.js';

const MAX_STEPS = 25_000;
const MAX_HELD_LENGTH = 32 * 1024 * 1024;

/** One run's state, shared by the automations that it calls. */
export class Run {
  readonly id = newCallId();
  readonly startedAt = Date.now();
  readonly journal = new Journal();
  readonly disclosure = new Disclosure();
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

  /** Counts text that the run keeps in memory. */
  hold(length: number): void {
    this.#held += length;
  }

  checkLimits(deadline: number): void {
    if (Date.now() >= deadline) throw new AuthoredError('It ran out of time.');
    if (this.journal.length > MAX_STEPS) throw new AuthoredError(`A run may take at most ${MAX_STEPS} steps.`);
    if (this.#held > MAX_HELD_LENGTH) throw new AuthoredError('The run has handled more than 32 MB of data.');
  }

  /** For output that the author picks for the caller. */
  scopeForResult(frame: Frame): Scope {
    return this.context.surface === 'api' ? frame : { ...frame, narrow: this.disclosure.picked };
  }

  /** For the message or output of a stop, which after an elevated step may use only the caller's own arguments. */
  scopeForStop(frame: Frame): Scope {
    if (!this.elevated) return this.scopeForResult(frame);
    return { input: frame.outermost ? frame.input : {}, steps: {}, env: frame.env };
  }
}
