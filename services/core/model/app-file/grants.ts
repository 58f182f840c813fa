import { z } from 'zod';
import { didYouMean } from '../../../../shared/suggest.js';
import type { Grant } from '../app.js';
import { slugName } from './names.js';
import type { Section } from './section.js';
import { later } from './shapes.js';

/** Whom a permission may name. */
export interface Principals {
  readonly roles: Set<string>;
  readonly groups: ReadonlySet<string>;
  /** Without an `auth` block there is nowhere to declare a role, so naming one adds it. */
  readonly declared: boolean;
}

const EVERYONE = ['all', 'authenticated'];
const GROUP_PREFIX = 'group:';
const grantValue = z.union([z.enum(EVERYONE), z.array(z.string()).min(1)], {
  error: ({ input }) =>
    `must be all, authenticated or a list such as [admin, member].${typeof input === 'string' ? didYouMean(input, EVERYONE) : ''}`,
});

export const grantShape = later(grantValue).describe(
  'Who may: all, authenticated, or a list of roles and group:<name>.',
);

export function checkRole(section: Section, role: string, { roles, declared }: Principals): void {
  if (roles.has(role)) return;
  if (EVERYONE.includes(role)) section.error(`"${role}" is not a role. Write it alone, without a list`);
  else if (declared) section.unknown(role, roles, 'built-in role or one under auth.roles');
  else if (section.parse(slugName)) roles.add(role);
}

/** For a role or a `group:<name>`. */
export function checkPrincipal(section: Section, entry: string, principals: Principals): void {
  const group = entry.startsWith(GROUP_PREFIX) ? entry.slice(GROUP_PREFIX.length) : undefined;
  if (group === undefined) checkRole(section, entry, principals);
  else if (!principals.groups.has(group)) section.unknown(group, principals.groups, 'group under auth.groups');
}

/** Undefined when the key is absent. */
export function readGrant(section: Section, principals: Principals): Grant | undefined {
  const grant = section.exists ? section.parse(grantValue) : undefined;
  if (typeof grant === 'string') return 'authenticated';
  grant?.forEach((entry, index) => checkPrincipal(section.at(index), entry, principals));
  return grant;
}
