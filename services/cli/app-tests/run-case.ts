import { tokenCaller } from '../../../shared/caller.js';
import type { Operation, TableOperation } from '../../../shared/operation.js';
import type { ApiCore } from '../../core/api/context.js';
import { accessFor } from '../../core/data/policy/access.js';
import { hidingRule } from '../../core/data/policy/wording.js';
import type { Arguments } from '../../core/data/records/arguments.js';
import { positionText } from '../../core/model/app-file/report.js';
import { answerTo, type Item } from './answer.js';
import { findMismatch, type Mismatch } from './compare.js';
import type { TestCase, TestStep } from './model.js';
import { sendCall } from './send-call.js';
import { withStepIds } from './step-references.js';

export interface CaseFailure extends Mismatch {
  readonly step: TestStep;
  readonly reason: string | undefined;
}

async function readStored(core: ApiCore, { table }: TableOperation, id: unknown): Promise<Item> {
  const { json } = await sendCall(core, tokenCaller('admin'), 'api', { kind: 'read', table, args: { id } });
  return JSON.parse(json).record;
}

/** A list is not refused for the rows that it leaves out, so its answer names no rule. */
function ruleOfList({ app }: ApiCore, { sender: { caller }, via, operation }: TestStep): string | undefined {
  if (operation.kind !== 'list') return undefined;
  const access = accessFor({ app, caller, origin: { surface: via } }).known(operation.table);
  return hidingRule(access) ?? `No row rule of ${operation.table} binds this caller.`;
}

/** Totals over no rows are still one group, whose count is 0. */
function isNone({ args }: TableOperation, items: readonly Item[]): boolean {
  return items.every(({ count }) => count === 0 && (args as Arguments<'list'>).aggregate);
}

/** After a write, an empty list may show what that did. Otherwise it shows a rule only if there is a row to hide. */
async function emptyListMismatch(
  core: ApiCore,
  step: TestStep,
  earlier: readonly TestStep[],
): Promise<Mismatch | undefined> {
  const { operation, expected } = step;
  if (operation.kind !== 'list') return undefined;
  const { ids, count, values } = expected;
  const expectsNone = count === 0 || ids?.length === 0 || (values && isNone(operation, [values].flat()));
  const followsWrite = earlier.some(({ operation: { kind } }) => kind !== 'read' && kind !== 'list');
  if (!expectsNone || followsWrite) return undefined;
  const sender = { ...step.sender, caller: tokenCaller('admin') };
  const { outcome, items } = await answerTo(core, { ...step, sender, via: 'api' });
  if (outcome !== 'allowed' || !isNone(operation, items)) return undefined;
  return {
    expected: 'an empty list, because of a rule',
    got: 'one that is empty for an admin too. Seed a row that this caller must not find',
  };
}

/** Makes the case's calls in order, up to the first that does not go as expected. */
export async function runCase(core: ApiCore, { steps }: TestCase): Promise<CaseFailure | undefined> {
  const ids: (string | undefined)[] = [];
  for (const [index, written] of steps.entries()) {
    const step = {
      ...written,
      operation: withStepIds(written.operation, ids),
      expected: withStepIds(written.expected, ids),
    };
    const answer = await answerTo(core, step);
    const mismatch =
      (await findMismatch(step.expected, answer, (id) => readStored(core, step.operation as TableOperation, id))) ??
      (await emptyListMismatch(core, step, steps.slice(0, index)));
    const isAboutRows = step.expected.ids !== undefined || step.expected.count !== undefined;
    if (mismatch)
      return { ...mismatch, step, reason: answer.reason ?? (isAboutRows ? ruleOfList(core, step) : undefined) };
    ids.push(answer.items[0]?.id as string | undefined);
  }
  return undefined;
}

function callText(operation: Operation): string {
  if (operation.kind === 'batch') return `batch of ${operation.calls.map(callText).join(', ')}`;
  if (operation.kind === 'bulk') return `bulk ${operation.target}`;
  if ('table' in operation) return `${operation.kind} ${operation.table}`;
  return 'name' in operation ? `${operation.kind} ${operation.name}` : operation.kind;
}

export function failureText({ step: { section, operation, sender, via }, expected, got, reason }: CaseFailure): string {
  const lines = [
    `${positionText(section.position)}: ${callText(operation)}, as ${sender.name} via ${via}`,
    `Expected: ${expected}`,
    `Got:      ${got}`,
    ...(reason ? [`Reason:   ${reason}`] : []),
  ];
  return lines.map((line) => `      ${line}`).join('\n');
}
