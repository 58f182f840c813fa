import type { CallerAttributes, Table } from '../../app.js';
import { readAttributes } from '../attributes.js';
import type { ExpressionReader } from '../expressions.js';
import type { Principals } from '../grants.js';
import type { Section } from '../section.js';
import { readApprovalRules } from './approval-rules.js';
import { checkCallerDefaults } from './caller-defaults.js';
import { ComputedFieldReader } from './computed/read-computed.js';
import type { Drafts } from './draft.js';
import { warnOfUnwritableFields } from './exposure.js';
import { readGuards } from './guards.js';
import { checkMasks } from './mask-checks.js';
import { readMasks } from './masks.js';
import { warnOfRevealingConstraints } from './revealing-constraints.js';
import { warnOfRevealingIndexes } from './revealing-indexes.js';
import { readRowRules } from './row-rules.js';
import { ruleReferences } from './rule-values.js';
import { warnOfTrustedTables } from './trusted-tables.js';
import { warnOfUnruledChild } from './unruled-children.js';
import { noteUnwrittenRules } from './unwritten.js';

/** The file as far as its tables' columns, relations and permissions. */
export interface PolicyInputs {
  readonly root: Section;
  readonly drafts: Drafts;
  readonly tables: ReadonlyMap<string, Table>;
  readonly principals: Principals;
  readonly expressions: ExpressionReader;
  readonly scopeTables: readonly string[];
}

/** Adds what may refer to any table. Each table shares the collections that are filled here with its draft. */
export function compilePolicy({
  root,
  drafts,
  tables,
  principals,
  expressions,
  scopeTables,
}: PolicyInputs): CallerAttributes {
  const computed = new ComputedFieldReader(drafts, tables, expressions);
  const attributes = readAttributes(root.at('auth', 'attributes'), expressions);
  computed.finish();
  for (const draft of drafts.values()) readMasks(draft, drafts, tables, expressions);
  const references = ruleReferences(scopeTables, attributes);
  for (const draft of drafts.values()) Object.assign(draft.rowRules, readRowRules(draft, { references, expressions }));

  for (const [name, draft] of drafts) {
    const table = tables.get(name)!;
    checkCallerDefaults(draft, tables, attributes, principals);
    checkMasks(draft, drafts, table, principals);
    draft.guards.push(...readGuards(draft.section.at('guards'), table, expressions, principals));
    draft.approvalRules.push(...readApprovalRules(draft, table, expressions, principals));
    warnOfUnwritableFields(draft, table, principals);
    warnOfRevealingConstraints(draft, table, principals);
    warnOfRevealingIndexes(draft, table, tables, principals);
    warnOfUnruledChild(draft, table, tables, principals);
    noteUnwrittenRules(draft, table);
  }
  warnOfTrustedTables(drafts, tables, principals);
  return attributes;
}
