import type { ApprovalRule, Budget, Table } from '../../app.js';
import { durationMs } from '../../duration.js';
import { admits, readGrantsOf } from '../../field-rules.js';
import { FALSE } from '../../tree/build.js';
import { approvalRuleShape, budgetShape, CALLER, requirementOf, WRITE_ACTIONS } from '../approval.js';
import type { ExpressionReader } from '../expressions.js';
import type { Principals } from '../grants.js';
import type { Section } from '../section.js';
import { keyOf, type TableDraft } from './draft.js';
import { granteesOf, mayAct } from './grantees.js';
import { reportMissingRecord } from './guards.js';
import { warnOfRevealingGuard } from './revealing-guards.js';

/** A cascade leaves the rows of a table without a key to PostgreSQL, so nothing would show or count them. */
function entriesOf(draft: TableDraft, key: 'approval' | 'limits'): Section[] {
  const list = draft.section.at('aiAccess', key);
  const items = list.items();
  if (items.length > 0 && draft.head.origin === 'adopted' && keyOf(draft).length === 0) {
    list.error('needs a primaryKey on the table, since its rows cannot be told apart without one');
  }
  return items;
}

function warnOfBlindApprovers(section: Section, table: Table, rule: ApprovalRule, principals: Principals): void {
  const own = rule.reads.filter((read) => read.table === table && table.fields.has(read.name));
  rule.requirement.by.forEach((entry, index) => {
    const approvers = granteesOf(principals).filter((grantees) => grantees.includes(entry));
    if (entry === CALLER || approvers.length === 0) return;
    const readers = approvers.filter((grantees) => mayAct(table, 'read', grantees));
    const hidden = own.find(
      ({ name }) => !readers.some((grantees) => readGrantsOf(table, name).every((grant) => admits(grant, ...grantees))),
    );
    const place = section.at('by', index);
    if (readers.length === 0) place.warn(`${entry} cannot read ${table.name}, and so can decide none of its requests`);
    else if (hidden) place.warn(`${entry} cannot read ${hidden.name}, and so cannot decide a request that changes it`);
  });
}

export function readApprovalRules(
  draft: TableDraft,
  table: Table,
  expressions: ExpressionReader,
  principals: Principals,
): ApprovalRule[] {
  return entriesOf(draft, 'approval').map((section) => {
    const { operations = WRITE_ACTIONS, overRows, ...given } = section.read(approvalRuleShape);
    const written = section.at('when');
    const passes = written.exists ? expressions.negation(written, { table, change: true }) : undefined;
    const rule: ApprovalRule = {
      operations,
      allow: passes?.node ?? FALSE,
      wording: passes?.text ?? 'true',
      reads: passes?.reads ?? [],
      requirement: { ...requirementOf(section, given, principals), when: passes?.text, overRows },
    };
    reportMissingRecord(section, 'when', rule);
    warnOfRevealingGuard(written, table, rule, principals);
    warnOfBlindApprovers(section, table, rule, principals);
    return rule;
  });
}

export function readBudgets(draft: TableDraft): Budget[] {
  return entriesOf(draft, 'limits').flatMap((section) => {
    const { operations = WRITE_ACTIONS, rows, per } = section.read(budgetShape);
    return rows && per ? { operations: [...new Set(operations)], rows, perMs: durationMs(per) } : [];
  });
}
