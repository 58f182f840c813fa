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

export const recordName = ({ table, recordId }: { table: string; recordId: string }): string => `${table} #${recordId}`;

export const titleOf = (tool: string | undefined, isUndo: boolean): string =>
  tool ?? (isUndo ? 'Undo' : 'Record change');
