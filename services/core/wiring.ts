import type { z } from 'zod';
import type { Core } from './data/context.js';
import { base } from './base.js';
import { adopt } from './features/adopt/feature.js';
import { agents } from './features/agents/feature.js';
import { approvalMail } from './features/approval-mail/feature.js';
import { approvals } from './features/approvals/feature.js';
import { audit } from './features/audit/feature.js';
import { automations } from './features/automations/feature.js';
import type { Feature } from './features/feature.js';
import { identity } from './features/identity/feature.js';
import { outbound } from './features/outbound/feature.js';
import { pause } from './features/pause/feature.js';
import { undo } from './features/undo/feature.js';

/**
 * Features are read, migrated and started in this order. Each may import only those before it: the linter reads this
 * list, so name each as its folder. One that brings no parts and that no other imports needs no entry.
 */
const FEATURES = [
  audit,
  base,
  outbound,
  adopt,
  identity,
  undo,
  pause,
  approvals,
  approvalMail,
  agents,
  automations,
] as const;

type SettingsIn<Features> = Features extends readonly [infer First, ...infer Rest]
  ? (First extends { settings: infer Shape } ? Shape : unknown) & SettingsIn<Rest>
  : unknown;

type SectionsIn<Features> = Features extends readonly [infer First, ...infer Rest]
  ? (First extends { section: { compile(...args: never): infer Sections } } ? Sections : unknown) & SectionsIn<Rest>
  : unknown;

export type WiredSettings = SettingsIn<typeof FEATURES>;
export type WiredCore = Core<z.output<z.ZodObject<WiredSettings>>, SectionsIn<typeof FEATURES>>;
export type WiredApp = WiredCore['app'];

type WiredFeature = Feature<WiredCore>;

/** This fails to compile when a feature requires a setting or a section that none brings. */
const features: readonly WiredFeature[] = FEATURES;

/** One kind of part, from all the features that bring it. */
export function partsOf<Kind extends keyof WiredFeature>(
  kind: Kind,
): FlatArray<NonNullable<WiredFeature[Kind]>[], 1>[] {
  return features
    .map((feature) => feature[kind])
    .filter((part) => part !== undefined)
    .flat();
}
