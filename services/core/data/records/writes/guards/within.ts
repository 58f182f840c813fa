import type { ApprovalRule, Row, Table, WriteAction } from '../../../../model/app.js';
import { guardsOn } from '../../../../model/guards.js';
import { overAllRows } from '../../../../model/tree/all-rows.js';
import { fieldOf, name, NEW_ROW, OLD_ROW, sql } from '../../../../model/tree/build.js';
import type { Alias, FieldValue, Node } from '../../../../model/tree/nodes.js';
import { replace } from '../../../../model/tree/rewrite.js';
import type { Check } from '../checks.js';
import { guardChecks, ruleVerdicts } from './in-force.js';

/** The guards as part of a write's one statement, which carries the old values that they read along with the row. */
export interface GuardsWithin {
  /** By the name of the column that carries each. */
  readonly oldFields: ReadonlyMap<string, FieldValue['field']>;
  readonly checks: readonly Check[];
  /** Whether the write passes each of the approval rules, if there are any. */
  readonly passes?: Node | undefined;
}

export const NO_GUARDS: GuardsWithin = { oldFields: new Map(), checks: [] };

export function guardsWithin(
  table: Table,
  action: WriteAction,
  written: Row,
  rules: readonly ApprovalRule[],
): GuardsWithin {
  const oldFields = new Map<string, FieldValue['field']>();
  const columns = [...table.fields.values()].map(({ column }) => column);
  function bind(node: Node): Node | undefined {
    if (node.kind !== 'field' || node.row !== OLD_ROW) return node === NEW_ROW ? written : undefined;
    const label = `#old${columns.indexOf(node.field.column)}`;
    oldFields.set(label, node.field);
    return fieldOf(written, { ...node.field, column: label });
  }
  const bound = (condition: Node): Node => replace(overAllRows(condition), bind);
  return {
    oldFields,
    checks: guardChecks(table, guardsOn(table, action), action, bound),
    passes: ruleVerdicts(rules, action, bound),
  };
}

export function oldValues({ oldFields }: GuardsWithin, locked: Alias): Record<string, Node> {
  return Object.fromEntries([...oldFields].map(([label, field]) => [label, fieldOf(locked, field)]));
}

export function carriedValues({ oldFields }: GuardsWithin): Node[] {
  return [...oldFields.keys()].map((label) => sql`input.${name(label)}`);
}
