import type { Field } from '../../../model/app.js';
import type { Condition } from '../../../model/tree/condition.js';
import type { CallContext } from '../../context.js';
import type { KeyedCall } from '../record-id.js';

/** What a write statement does, apart from its values. */
export interface WriteShape {
  /** `restore` takes back a soft delete. `lock` locks and checks a row as its delete would, and changes nothing. */
  readonly kind: 'create' | 'update' | 'delete' | 'restore' | 'lock';
  readonly fields?: readonly Field[];
  readonly onlyIf?: readonly Condition[] | null | undefined;
  /** The fields get their columns' defaults. */
  readonly toDefault?: boolean;
  /** One call writes all the rows. Nobody will see the records, so it gives only their ids. */
  readonly silent?: boolean;
  /** Although it is silent, the call itself asks for these rows. No cascade has led to them. */
  readonly isDirect?: boolean;
  /** The rows passed their rules before their cascade began, which may since have removed what those rules read. */
  readonly wasPermitted?: boolean;
  /** The rule reads links that are stored after the row, so the result is checked then. */
  readonly awaitsLinks?: boolean;
  /** The statement checks the table's guards. Without this, whoever asks for the write does. */
  readonly checksGuards?: boolean;
}

/** Equal for shapes that print the same statements. One with `onlyIf` has none, since they hold that call's values. */
export function shapeName(shape: WriteShape): string | undefined {
  const { kind, fields, onlyIf, toDefault, silent, isDirect, wasPermitted, awaitsLinks, checksGuards } = shape;
  return onlyIf?.length
    ? undefined
    : `${kind} ${toDefault} ${silent} ${isDirect} ${wasPermitted} ${awaitsLinks} ${checksGuards} ${fields?.map(({ name }) => name)}`;
}

/** One row to write. A create has no key yet. */
export interface Write extends KeyedCall {
  readonly context: CallContext;
  readonly values?: ReadonlyMap<Field, string | null> | undefined;
  /** The change that this one takes back. */
  readonly undoes?: string | undefined;
}

export type RowToWrite = Omit<Write, 'context' | 'caller'>;

/** The rows as writes of one call. A spread would take several times as long, and there may be thousands. */
export function writesOf(context: CallContext, rows: readonly RowToWrite[]): Write[] {
  return rows.map(({ key, values, undoes }) => ({ context, caller: context.caller, key, values, undoes }));
}

export interface Written {
  readonly id: string;
  /** The record as the caller may now see it. */
  readonly json: string;
  /** The id of its change row. Where several calls shared the statement, that of the last one's. */
  readonly change: string;
  /** A trigger or a rule answered the delete by changing the row, which is still there. */
  readonly kept?: boolean | undefined;
  /** For each approval rule whose `when` the statement judged, whether the write passes without approval. */
  readonly passes?: readonly boolean[] | undefined;
}

/** Why a statement rolled itself back. After a colon, a bad reference adds its name, and a guard its number and table. */
export type RollbackReason =
  | ('row-rule' | 'only-if' | 'result-rule' | 'shared-id' | 'target' | 'hidden-target' | 'guard' | 'guard-unreadable')
  | (
      | 'has-hooks'
      | 'not-stored'
      | 'needs-approval'
      | 'key-taken'
      | 'key-changed'
      | 'row-security'
      | 'unreadable'
      | 'changed-meanwhile'
    );

export const FEATURE_NOT_SUPPORTED = '0A000';
export const INSUFFICIENT_PRIVILEGE = '42501';
