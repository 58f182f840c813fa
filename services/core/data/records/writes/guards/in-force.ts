import type { ApprovalRule, Guard, Table, WriteAction } from '../../../../model/app.js';
import { approvalRulesOn, conditionOf, guardsOn, isApprovalRule, lookupsOf } from '../../../../model/guards.js';
import { literal, sql } from '../../../../model/tree/build.js';
import type { Node } from '../../../../model/tree/nodes.js';
import type { CallContext } from '../../../context.js';
import { isCausedByAi } from '../../../origin.js';
import type { Check } from '../checks.js';

export const hasCondition = ({ requirement }: ApprovalRule): boolean => requirement.when !== undefined;

export function approvalRulesInForce({ origin }: CallContext, table: Table, action: WriteAction): ApprovalRule[] {
  return isCausedByAi(origin) ? approvalRulesOn(table, action) : [];
}

/** With the approval rules that have a `when`. The others match whatever is written, which takes no judging. */
export function guardsInForce(context: CallContext, table: Table, action: WriteAction): Guard[] {
  if (context.skipsGuards) return [];
  return [...guardsOn(table, action), ...approvalRulesInForce(context, table, action).filter(hasCondition)];
}

/**
 * Guards that read other rows go around the write, in a transaction. Its one statement would see those rows as they were
 * before it waited for a lock, and without the row that it writes or those of the calls that share it.
 */
export function whereGuarded(context: CallContext, table: Table, action: WriteAction): 'within' | 'around' | undefined {
  const guards = guardsInForce(context, table, action);
  if (guards.length === 0) return undefined;
  return guards.some(({ allow }) => lookupsOf(allow).tables.size > 0) ? 'around' : 'within';
}

/** `bind` puts the statement's own rows or values in place of `OLD_ROW` and `NEW_ROW`. */
export function guardChecks(
  table: Table,
  guards: readonly Guard[],
  action: WriteAction,
  bind: (condition: Node) => Node,
): Check[] {
  return guards
    .filter((guard) => !isApprovalRule(guard))
    .map((guard) => [bind(conditionOf(guard, action)), literal(`guard:${table.guards.indexOf(guard)}:${table.name}`)]);
}

/** An array that says of each rule whether the write passes it. Undefined without rules. */
export function ruleVerdicts(
  rules: readonly ApprovalRule[],
  action: WriteAction,
  bind: (condition: Node) => Node,
): Node | undefined {
  const verdicts = rules.map((rule) => sql`(${bind(conditionOf(rule, action))}) is true`);
  return rules.length > 0 ? sql`array[${verdicts}]` : undefined;
}
