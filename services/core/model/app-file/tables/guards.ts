import { z } from 'zod';
import type { Guard, Table } from '../../app.js';
import type { Expression } from '../../expressions/compile.js';
import { isOfRecord, lookupsOf } from '../../guards.js';
import { NEW_ROW, OLD_ROW } from '../../tree/build.js';
import { nodesOf } from '../../tree/rewrite.js';
import { WRITE_ACTIONS } from '../approval.js';
import { expressionText, type ExpressionReader } from '../expressions.js';
import type { Principals } from '../grants.js';
import type { Section } from '../section.js';
import { later, mapping } from '../shapes.js';
import { warnOfRevealingGuard } from './revealing-guards.js';

const MAX_MESSAGE_CHARACTERS = 300;

export const guardShape = mapping(
  {
    operations: z.array(z.enum(WRITE_ACTIONS)).min(1).describe('Default: all three.'),
    allow: later(expressionText).describe('Must be true. old is the record before the write, and new after it.'),
    message: z.string().trim().min(1).max(MAX_MESSAGE_CHARACTERS).describe('What a refused caller is told.'),
  },
  { needs: ['allow'] },
);

/** `old` on a create and `new` on a delete are null, so such a guard would refuse everything or nothing. */
export function reportMissingRecord(section: Section, key: string, { operations, allow }: Guard): void {
  const nodes = nodesOf(allow);
  for (const [name, row, action] of [
    ['old', OLD_ROW, 'create'],
    ['new', NEW_ROW, 'delete'],
  ] as const) {
    if (!nodes.includes(row)) continue;
    if (operations.every((each) => each === action)) {
      const other = name === 'old' ? 'new' : 'old';
      section
        .at(key)
        .error(`reads ${name}, which is null on every ${action}. Use ${other}, or add update to operations`);
    } else if (!section.at('operations').exists) {
      section.note(`has no operations, so it also binds each ${action}, where ${name} is null`);
    }
  }
}

function warnOfSelfVouching(
  section: Section,
  table: Table,
  { operations, allow }: Guard,
  { callerValues }: Expression,
): void {
  const reachesItself = nodesOf(allow).some(
    (node) => node.kind === 'field' && isOfRecord(node) && node.row !== OLD_ROW && lookupsOf(node).tables.has(table),
  );
  const namesCaller = callerValues.has('id') || callerValues.has('email');
  if (!reachesItself || !namesCaller || operations.every((action) => action === 'delete')) return;
  section.warn(
    `reaches ${table.name} from the new record, where it finds that record too, so a caller could vouch for itself. A subquery sees the table as it was before`,
  );
}

export function readGuards(
  list: Section,
  table: Table,
  expressions: ExpressionReader,
  principals: Principals,
): Guard[] {
  const items = list.items();
  if (items.length > 0 && table.key.length === 0 && table.origin === 'adopted') {
    list.error('need a primaryKey on the table, since its rows cannot be told apart without one');
  }
  return items.flatMap((section) => {
    const { operations = WRITE_ACTIONS, message } = section.read(guardShape);
    const written = section.at('allow');
    const expression = written.exists ? expressions.condition(written, { table, change: true }) : undefined;
    if (!expression) return [];
    const guard: Guard = {
      operations,
      message,
      allow: expression.node,
      wording: expression.text,
      reads: expression.reads,
    };
    reportMissingRecord(section, 'allow', guard);
    warnOfSelfVouching(written, table, guard, expression);
    warnOfRevealingGuard(written, table, guard, principals);
    return guard;
  });
}
