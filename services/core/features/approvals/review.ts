import { hash } from 'node:crypto';
import { PosternError } from '../../../../shared/errors.js';
import type { CallContext, TransactionContext } from '../../data/context.js';
import type { Oversight, WriteLog } from '../../data/oversight.js';
import type { Transaction } from '../../database/database.js';
import type { Requirement } from '../../model/app.js';
import { refuseIfPaused } from '../pause/pauses.js';
import { isBudgeted, spend } from './budgets.js';
import { areCovered, matchedRequirements, standingWrites } from './matching.js';
import type { Proposal, SpellTime, TableSummary } from './model.js';

/** What the app file says of a call, before it has changed anything. */
export interface Plan {
  /** Those that it needs whatever it changes. */
  readonly requirements: readonly Requirement[];
  /** The steps or the outside tool behind it. An approval does not outlast a change to them. */
  readonly definition?: readonly string[];
  readonly spellTime?: SpellTime;
}

/** For a call that cannot be tried and rolled back. Its `requirements` are all that it could come to need. */
export interface AdvancePlan extends Plan {
  readonly tables: readonly TableSummary[];
  readonly timeoutMs: number;
}

function unforeseen(requirements: readonly Requirement[]): PosternError {
  const message = "This step needs a person's approval, which its run cannot wait for. It wrote nothing.";
  return new PosternError('forbidden', message).deniedBy(requirements.map(({ source }) => source).join(' and '));
}

/** The oversight of one call, which is either its first try or the application of its request. */
export abstract class Review implements Oversight {
  readonly callId: string;
  /** Why it stopped the call. The layers in between may have reworded that. */
  objection: unknown;
  protected readonly context: CallContext;
  #plan: Plan = { requirements: [] };
  #isCleared = false;
  /** The transaction that holds all of a run, and is judged even if it changes nothing. */
  #whole: Transaction | undefined;

  constructor(context: CallContext) {
    this.context = context;
    this.callId = context.callId;
  }

  /** Whether the call must be one transaction, whatever it writes. */
  abstract readonly isApplying: boolean;

  /** Rejects unless the transaction may commit. */
  protected abstract judge(
    context: TransactionContext,
    proposal: Pick<Proposal, 'requirements' | 'definition'>,
    log: WriteLog,
  ): Promise<void>;

  /** Rejects unless the call may start. */
  protected abstract admit(proposal: Proposal, timeoutMs: number): Promise<void>;

  get seesEveryWrite(): boolean {
    return !this.#isCleared && (this.isApplying || this.#plan.requirements.length > 0);
  }

  get definition(): readonly string[] {
    return this.#plan.definition ?? [];
  }

  protected get spellTime(): SpellTime | undefined {
    return this.#plan.spellTime;
  }

  /** For a call that is one transaction. */
  expect(plan: Plan, whole?: Transaction): void {
    this.#plan = plan;
    this.#whole = whole;
  }

  /** For any other call, before it starts. */
  async clearInAdvance(plan: AdvancePlan): Promise<void> {
    const { requirements, tables, timeoutMs } = (this.#plan = plan);
    await this.#noting(this.admit({ requirements, tables, definition: this.#definitionHash() }, timeoutMs));
    this.#isCleared = true;
  }

  async beforeCommit(transaction: Transaction, log: WriteLog): Promise<void> {
    const mayMatter = this.seesEveryWrite || log.writes.some(isBudgeted) || matchedRequirements(log).length > 0;
    const context = { ...this.context, transaction };
    // A long transaction may have begun before the pause.
    if (log.writes.length > 0)
      await (this.#isCleared ? refuseIfPaused(context) : this.#noting(refuseIfPaused(context)));
    const writes = mayMatter && log.writes.length > 0 ? await standingWrites(context, log.writes) : [];
    if (writes.length === 0 && transaction !== this.#whole) return;
    const standing = { ...log, writes };
    const matched = matchedRequirements(standing);
    if (this.#isCleared) {
      if (!areCovered(matched, this.#plan.requirements)) throw unforeseen(matched);
      return spend(context, writes);
    }
    const requirements = [...this.#plan.requirements, ...matched];
    await this.#noting(this.judge(context, { requirements, definition: this.#definitionHash() }, standing));
  }

  #definitionHash(): string | null {
    return this.#plan.definition ? hash('sha256', JSON.stringify(this.#plan.definition)) : null;
  }

  async #noting(verdict: Promise<void>): Promise<void> {
    this.objection = undefined;
    await verdict.catch((error: unknown) => {
      if (error instanceof PosternError) this.objection = error;
      throw error;
    });
  }
}

/** Undefined for a call that no AI caused, and in an app that has nothing to oversee. */
export function reviewOf({ oversight }: CallContext): Review | undefined {
  return oversight instanceof Review ? oversight : undefined;
}
