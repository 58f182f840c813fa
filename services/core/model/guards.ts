import memoize from 'memoize';
import type { ApprovalRule, Guard, Table, WriteAction } from './app.js';
import { NEW_ROW, OLD_ROW, THIS_ROW } from './tree/build.js';
import type { Alias, FieldValue, Node, TableRow } from './tree/nodes.js';
import { bindRows, expressionOf, nodesOf } from './tree/rewrite.js';

export function guardsOn({ guards }: Table, action: WriteAction): Guard[] {
  return guards.filter(({ operations }) => operations.includes(action));
}

export function approvalRulesOn({ approvalRules }: Table, action: WriteAction): ApprovalRule[] {
  return approvalRules.filter(({ operations }) => operations.includes(action));
}

export const isApprovalRule = (guard: Guard): guard is ApprovalRule => 'requirement' in guard;

/** All that a write to the table may be judged by. */
export const everyGuard = ({ guards, approvalRules }: Table): Guard[] => [...guards, ...approvalRules];

/** Whether an AI's write of this kind may need approval, or counts against a budget. */
export function isOverseen({ approvalRules, budgets }: Table, action: WriteAction): boolean {
  const binds = ({ operations }: Pick<Guard, 'operations'>): boolean => operations.includes(action);
  return approvalRules.some(binds) || budgets.some(binds);
}

/** The guard's condition on one kind of write, about `OLD_ROW` and `NEW_ROW` alone. */
export function conditionOf({ allow }: Guard, action: WriteAction): Node {
  const rows = new Map<Alias, Alias | null>([[THIS_ROW, action === 'delete' ? OLD_ROW : NEW_ROW]]);
  if (action !== 'update') rows.set(action === 'create' ? OLD_ROW : NEW_ROW, null);
  return bindRows(allow, rows);
}

/** What a condition reads, through its paths and computed fields too. */
export interface Lookups {
  /** The app's tables in its paths and subqueries. */
  readonly tables: ReadonlySet<Table>;
  /** The names of the tables that hold the links that it crosses, among other identifiers. */
  readonly names: ReadonlySet<string>;
  /** Stored fields, of the record and of other rows. */
  readonly fields: readonly FieldValue[];
}

function expandedNodes(tree: Node): Node[] {
  return nodesOf(tree).flatMap((node) => {
    const expression = node.kind === 'field' && expressionOf(node);
    return expression ? expandedNodes(expression) : node;
  });
}

export const isOfRecord = ({ row }: FieldValue): boolean => [THIS_ROW, OLD_ROW, NEW_ROW].includes(row);
export const tableOf = ({ row }: FieldValue): Table | undefined => (row as Partial<TableRow<Table>>).table;

export const lookupsOf = memoize(
  (condition: Node): Lookups => {
    const nodes = expandedNodes(condition);
    const tables = nodes.flatMap((node) => (node.kind === 'view' || node.kind === 'stored' ? node.row.table : []));
    return {
      tables: new Set(tables.filter(({ origin }) => origin !== 'internal') as Table[]),
      names: new Set(nodes.flatMap((node) => (node.kind === 'name' ? node.name : []))),
      fields: nodes.filter((node) => node.kind === 'field'),
    };
  },
  { cache: new WeakMap() },
);
