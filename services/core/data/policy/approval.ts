import memoize from 'memoize';
import type { App, ApprovalRule } from '../../model/app.js';
import { approvalRulesOn, lookupsOf } from '../../model/guards.js';
import { linksChangedBy, withCascades, type TableAction } from './effects.js';

export const hasApprovalRules = memoize(
  ({ tables }: Pick<App, 'tables'>): boolean =>
    [...tables.values()].some(({ approvalRules }) => approvalRules.length > 0),
  { cache: new WeakMap() },
);

/** An approval rule, with the change that could meet it. */
export interface ReachedRule extends TableAction {
  readonly rule: ApprovalRule;
  /** A cascade or a link leads to it, and so to any number of records. */
  readonly indirect: boolean;
}

/** The approval rules that the operation could match, whatever its values are. */
export function rulesReachedBy(app: App, first: TableAction): ReachedRule[] {
  if (first.action === 'read' || !hasApprovalRules(app)) return [];
  return withCascades(app, first).flatMap((effect) => {
    const own = effect.action === 'read' ? [] : approvalRulesOn(app.tables.get(effect.table)!, effect.action);
    const acrossLinks = linksChangedBy(app, effect).flatMap(({ owner, link }) =>
      approvalRulesOn(owner, 'update')
        .filter(({ allow }) => !link.reciprocal || lookupsOf(allow).names.has(link.junction!.sqlName))
        .map((rule): ReachedRule => ({
          table: owner.name,
          action: 'update',
          fields: [link.name],
          rule,
          indirect: true,
        })),
    );
    return [...own.map((rule) => ({ ...effect, rule, indirect: effect !== first })), ...acrossLinks];
  });
}
