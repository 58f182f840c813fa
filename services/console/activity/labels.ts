import { API_TRANSPORTS } from '../../../shared/audit-event.js';
import type { Outputs } from '../api.js';
import type { Tone } from '../ui/badge.js';

export type Entry = Outputs['activity']['list']['items'][number];
export type Outcome = NonNullable<Entry['call']>['outcome'];

export const OUTCOMES: Record<Outcome, { label: string; tone: Tone }> = {
  success: { label: 'Success', tone: 'good' },
  error: { label: 'Error', tone: 'bad' },
  denied: { label: 'Denied', tone: 'warn' },
  rate_limited: { label: 'Throttled', tone: 'info' },
};

export const OPERATIONS = { create: 'Created', update: 'Updated', delete: 'Deleted' };

/** An undo makes a record only by bringing it back. */
export function operationLabel(operation: keyof typeof OPERATIONS, isUndo: boolean): string {
  return isUndo && operation === 'create' ? 'Restored' : OPERATIONS[operation];
}

export const recordName = ({ table, recordId }: { table: string; recordId: string }): string => `${table} #${recordId}`;

/** Each names what was asked for, so that it also fits a call that was refused. */
const PROCEDURES: ReadonlyMap<string, string> = new Map([
  ['admin.undo.run', 'Undo'],
  ['admin.undo.preview', 'Preview an undo'],
  ['admin.activity.get', 'Open a call'],
  ['admin.activity.export', 'Export activity'],
  ['admin.erase.run', 'Erase a record'],
  ['admin.me', 'Open the console'],
  ['admin.users.create', 'Create a user'],
  ['admin.users.setRole', 'Change a role'],
  ['admin.users.setPassword', 'Set a password'],
  ['admin.users.verifyEmail', 'Verify an email'],
  ['admin.users.ban', 'Ban a user'],
  ['admin.users.unban', 'Lift a ban'],
  ['admin.records.changes', "Open a record's history"],
  ['admin.groups.add', 'Add to a group'],
  ['admin.groups.remove', 'Remove from a group'],
  ['admin.assignments.add', 'Assign a record'],
  ['admin.assignments.remove', 'Remove an assignment'],
  ['admin.assignments.setActive', 'Set the active assignment'],
  ['admin.attributes.set', 'Set an attribute'],
  ['admin.attributes.unset', 'Unset an attribute'],
  ['admin.grants.revoke', 'Revoke a grant'],
  ['admin.clients.createService', 'Create a service client'],
  ['admin.clients.createFrontend', 'Create a frontend client'],
  ['admin.clients.delete', 'Delete a client'],
  ['admin.pauses.pause', 'Pause AI writes'],
  ['admin.pauses.resume', 'Resume AI writes'],
  ['approvals.get', 'Open a request'],
  ['approvals.approve', 'Approve a request'],
  ['approvals.reject', 'Reject a request'],
  ['account.signUp', 'Sign up'],
  ['account.changePassword', 'Change own password'],
  ['account.allow', 'Allow a client'],
  ['account.deny', 'Deny a client'],
  ['account.withdraw', 'Withdraw a grant'],
]);

/** Undefined for a tool call, whatever its name: an MCP client can ask for any, and must not pass for an admin. */
export function procedureOf(call: Entry['call']): string | undefined {
  return API_TRANSPORTS.some((transport) => transport === call?.transport) ? call?.tool : undefined;
}

export interface Title {
  readonly text: string;
  /** It is the name of a tool or a procedure, not a phrase. */
  readonly isName: boolean;
}

export function titleOf(call: Entry['call'], isUndo: boolean, run: string | null | undefined): Title {
  if (!call && run) return { text: run, isName: true };
  if (!call) return { text: isUndo ? 'Undo' : 'Record change', isName: false };
  const phrase = PROCEDURES.get(procedureOf(call) ?? '');
  return { text: phrase ?? call.tool, isName: !phrase };
}
