import { TOKEN_ID_PREFIX } from '../../../shared/caller.js';
import type { Tone } from '../ui/badge.js';
import type { Names, Summary } from './api.js';
import type { Ending } from './use-decisions.js';

/** The same below the console's own path. */
export const INBOX_PATH = '/approvals';

export const requestHref = (id: string): string => `${INBOX_PATH}/${id}`;

const STATUSES: Record<Summary['status'], { label: string; tone: Tone }> = {
  pending: { label: 'Waiting', tone: 'warn' },
  applied: { label: 'Applied', tone: 'good' },
  rejected: { label: 'Rejected', tone: 'bad' },
  expired: { label: 'Expired', tone: 'plain' },
  stale: { label: 'Stale', tone: 'plain' },
  failed: { label: 'Failed', tone: 'bad' },
};

export function statusBadge({ status, isRunning }: Summary): { label: string; tone: Tone } {
  return isRunning ? { label: 'Under way', tone: 'info' } : STATUSES[status];
}

export function nameOf(id: string, names: Names): string {
  return id.startsWith(TOKEN_ID_PREFIX) ? `The ${id.slice(TOKEN_ID_PREFIX.length)} token` : (names[id] ?? id);
}

function approverName(entry: string): string {
  if (entry === 'caller') return 'the person who asked';
  return entry.startsWith('group:') ? `the group ${entry.slice('group:'.length)}` : `the role ${entry}`;
}

export function approversOf({ by }: Summary['requirements'][number]): string {
  return by.map(approverName).join(' or ');
}

/** Such as "2 applied, 1 stale". */
export function tallyOf(endings: readonly Ending[]): string {
  const words = endings.map((ending) =>
    ending === 'pending' ? 'still waiting' : ending === 'undecided' ? 'not decided by you' : ending,
  );
  return [...new Set(words)].map((word) => `${words.filter((each) => each === word).length} ${word}`).join(', ');
}
