import type { Caller } from '../../../../shared/caller.js';
import type { Operation } from '../../../../shared/operation.js';
import type { Surface } from '../../data/origin.js';
import type { Requirement, WriteAction } from '../../model/app.js';
import type { Image } from '../undo/model.js';

export const STATUSES = ['pending', 'applied', 'rejected', 'expired', 'stale', 'failed'] as const;
export type Status = (typeof STATUSES)[number];

/** All that it takes to make a call again: an MCP client's operation, or an agent's call of one of its tools. */
export type Call = Operation | { readonly kind: 'tool'; readonly name: string; readonly args: unknown };

/** One record's change, as it was tried. */
export interface Change {
  readonly table: string;
  /** That of a new record holds only within its request. */
  readonly recordId: string;
  readonly operation: WriteAction;
  readonly indirect: boolean;
  /** The fields and links to which the call gave another value. Any other difference is the server's work. */
  readonly fields: readonly string[];
  readonly before: Image;
  /** Of an update, only what differs. */
  readonly after: Image;
}

/** What a request does to one table, or may do. Its approvers must be able to read that. */
export interface TableSummary extends Record<WriteAction, number> {
  readonly table: string;
  readonly fields: readonly string[];
}

/** What people are asked to approve. */
export interface Proposal {
  readonly requirements: readonly Requirement[];
  /** Absent for a call that cannot be tried and rolled back. Its arguments are then what is approved. */
  readonly changes?: readonly Change[];
  readonly tables: readonly TableSummary[];
  /** A hash of the steps or the outside tool behind the call. */
  readonly definition: string | null;
}

/** A moment, in each of the layouts in which a call writes the present time. */
export type SpellTime = (ms: number) => string[];

export interface Decision {
  readonly decision: 'approved' | 'rejected';
  readonly callerId: string;
  readonly role: string;
  readonly at: string;
  /** That of its audit row. */
  readonly callId: string;
  /** The `source` of each requirement that an approval met. */
  readonly sources: readonly string[];
}

/** A row of `system.approval_requests`, less what may be large. */
export interface ApprovalRequest extends Omit<Proposal, 'changes'> {
  /** Also the id of the call that was held. */
  readonly id: string;
  readonly status: Status;
  readonly createdAt: Date;
  readonly expiresAt: Date;
  readonly decidedAt: Date | null;
  /** It is approved, and its steps are under way. */
  readonly isRunning: boolean;
  readonly approves: 'changes' | 'arguments';
  readonly tool: string;
  /** As it was when it made the call. */
  readonly caller: Caller;
  readonly surface: Surface;
  readonly agent: string | null;
  readonly causedBy: readonly string[] | null;
  readonly decisions: readonly Decision[];
  /** An approver's words for a rejection, and otherwise Postern's. */
  readonly reason: string | null;
  /** What the call answered when it was made again. It is in the requester's terms, and so not for approvers. */
  readonly error: string | null;
}
