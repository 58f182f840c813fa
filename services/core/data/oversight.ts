import type { Transaction } from '../database/database.js';
import type { ApprovalRule, Field, Table, WriteAction } from '../model/app.js';

/** Rows that one statement changed alike. A savepoint may since have taken it back. */
export interface LoggedWrite {
  readonly callId: string;
  readonly table: Table;
  readonly action: WriteAction;
  /** Those that the call set. Postern or the database filled in the rest. */
  readonly fields: readonly Field[];
  readonly ids: readonly string[];
  /** A cascade cleared a reference in these rows. */
  readonly isDetachment: boolean;
  /** The id of one of its change rows, which is there for as long as the write stands. */
  readonly change: string;
}

/** What an approval rule's `when` made of one record's change. */
export interface RuleVerdict {
  readonly rule: ApprovalRule;
  readonly id: string;
  readonly passes: boolean;
}

/** A link that went with a deleted record. The record that stays gets no change row for that. */
export interface LostLink {
  /** That of the record that stays. */
  readonly table: Table;
  readonly id: string;
  /** Its list of links, if its table shows one. */
  readonly list: string | undefined;
  readonly deletedId: string;
}

/** What an AI has caused in one transaction. */
export interface WriteLog {
  readonly writes: LoggedWrite[];
  readonly verdicts: RuleVerdict[];
  readonly lostLinks: LostLink[];
}

/** Has the last word on what one call by an AI commits. */
export interface Oversight {
  /** That of the call which it was made for. */
  readonly callId: string;
  /** No write may commit by itself, not even one to a table without approval rules or budgets. */
  readonly seesEveryWrite: boolean;
  /** Runs last in each transaction that is about to commit, and rolls it back by rejecting. */
  beforeCommit(transaction: Transaction, log: WriteLog): Promise<void>;
}
