import { z } from 'zod';
import type { Requirement } from '../app.js';
import { DAY_MS, DURATION, durationMs } from '../duration.js';
import { expressionText } from './expressions.js';
import { checkPrincipal, type Principals } from './grants.js';
import type { Section } from './section.js';
import { later, mapping } from './shapes.js';

/** In `by`, the person behind the client. */
export const CALLER = 'caller';
export const WRITE_ACTIONS = ['create', 'update', 'delete'] as const;

const LONGEST_DAYS = 366;
const IS_DURATION = 'must be a length of time such as 30s, 15m, 4h or 7d';

const duration = z
  .string(IS_DURATION)
  .regex(DURATION, { error: IS_DURATION, abort: true })
  .refine((text) => durationMs(text) <= LONGEST_DAYS * DAY_MS, `must be at most ${LONGEST_DAYS}d`);
const rowCount = z.int().min(1).max(1_000_000_000);
const operations = z.array(z.enum(WRITE_ACTIONS)).min(1).describe('Default: all three.');

export const requirementShape = mapping(
  {
    by: z
      .array(z.string(), 'must be a list such as [manager]')
      .min(1)
      .describe('Who decides: roles, group:<name>, and caller for the person behind the client. Admins may too.'),
    expires: duration.describe('How long a request waits. Default: 24h.'),
  },
  { needs: ['by'] },
);

export const approvalRuleShape = mapping(
  {
    operations,
    when: later(expressionText).describe('No approval is needed if this is false. It may read old and new.'),
    overRows: rowCount.describe('No approval is needed for a call in which at most this many records match.'),
    ...requirementShape.keys,
  },
  { needs: ['by'] },
);

export const budgetShape = mapping(
  {
    operations,
    rows: rowCount.describe('The most rows that the AI clients and agents of one caller may change.'),
    per: duration.describe('In any period of this length.'),
  },
  { needs: ['rows', 'per'] },
);

/** `given` is what the section's shape read. */
export function requirementOf(
  section: Section,
  { by = [], expires }: { readonly by?: string[] | undefined; readonly expires?: string | undefined },
  principals: Principals,
): Requirement {
  by.forEach((entry, index) => {
    const place = section.at('by', index);
    if (entry === 'viewer') place.error('cannot decide, since a viewer never changes anything');
    else if (entry === 'all' || entry === 'authenticated') place.error('must be a role, group:<name> or caller');
    else if (entry !== CALLER) checkPrincipal(place, entry, principals);
    else if (principals.roles.has(CALLER)) place.error('means the person behind the client. Rename the role caller');
  });
  return { source: section.path, by, expiresMs: expires ? durationMs(expires) : DAY_MS };
}

/** The `aiAccess.approval` of an automation or an action, as a list of at most one. */
export function readRunApproval(runnable: Section, principals: Principals): Requirement[] {
  const section = runnable.at('aiAccess', 'approval');
  return section.exists ? [requirementOf(section, section.read(requirementShape), principals)] : [];
}
