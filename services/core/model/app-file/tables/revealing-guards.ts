import type { Guard, Table } from '../../app.js';
import { admits, isUnlisted, namesOf, readGrantsOf } from '../../field-rules.js';
import { isApprovalRule, lookupsOf } from '../../guards.js';
import type { Principals } from '../grants.js';
import type { Section } from '../section.js';
import { granteesOf, mayAct } from './grantees.js';

type Read = Guard['reads'][number];

/** Somebody whose write the guard may refuse. */
interface Writer {
  readonly label: string;
  readonly onlyCreates: boolean;
  reads(read: Read): boolean;
}

/** A computed field is hidden with its inputs, unless it has a rule of its own and is computed from everything. */
function withInputs(read: Read): Read[] {
  return [read, ...(read.table.computed.get(read.name)?.inputs?.reads.flatMap(withInputs) ?? [])];
}

function writersUnder(table: Table, { operations }: Guard, principals: Principals): Writer[] {
  const writers = granteesOf(principals).flatMap((grantees) => {
    const actions = operations.filter((action) => mayAct(table, action, grantees));
    const reads = (read: Read): boolean =>
      readGrantsOf(read.table, read.name).every((grant) => admits(grant, ...grantees));
    return actions.length > 0
      ? { label: grantees[0], onlyCreates: actions.every((each) => each === 'create'), reads }
      : [];
  });
  const tools = operations.filter((action) => table.aiAccess?.operations.includes(action));
  const isShownToAi = ({ table: source, name }: Read): boolean =>
    source.aiAccess !== undefined &&
    !isUnlisted(source, name) &&
    !namesOf(source, name).some((each) => source.aiMasks.has(each));
  const ai = { label: 'AI clients', onlyCreates: tools.every((each) => each === 'create'), reads: isShownToAi };
  return tools.length > 0 ? [...writers, ai] : writers;
}

/** Warns where a refusal could tell a caller about a field that it may not read. */
export function warnOfRevealingGuard(section: Section, table: Table, guard: Guard, principals: Principals): void {
  const writers = writersUnder(table, guard, principals);
  // A new record holds nothing but defaults and what its creator gave.
  const isOwnData = (read: Read): boolean =>
    read.table === table && table.fields.has(read.name) && !lookupsOf(guard.allow).tables.has(table);
  const hidden = new Map<string, Set<string>>();
  for (const read of guard.reads) {
    const blind = writers.filter(
      (writer) => !(writer.onlyCreates && isOwnData(read)) && !withInputs(read).every(writer.reads),
    );
    const who = [...new Set(blind.map(({ label }) => label))].join(', ');
    if (who) hidden.set(who, (hidden.get(who) ?? new Set()).add(`${read.table.name}.${read.name}`));
  }
  const leak = isApprovalRule(guard)
    ? 'Whether a call is held gives that away'
    : 'A refusal gives that away, in a dry run too';
  for (const [who, names] of hidden) {
    section.warn(`reads ${[...names].join(', ')}, which ${who} cannot read. ${leak}`);
  }
}
