import memoize from 'memoize';
import type { App, Field, Table } from '../../model/app.js';
import { overAllRows } from '../../model/tree/all-rows.js';
import { THIS_ROW } from '../../model/tree/build.js';
import { isSortable } from '../../model/tree/comparable.js';
import type { Alias, Node } from '../../model/tree/nodes.js';
import { nodesOf } from '../../model/tree/rewrite.js';

/** A field by which a rule finds rows. */
export interface Lookup {
  readonly field: Field;
  /** It is compared in lower case. */
  readonly isAddress: boolean;
}

/** An index refuses a value of some kilobytes, which fields of these types are meant to hold. */
const LONG_TYPES = ['long-text', 'rich-text', 'code'];

function lookupIn(side: Node, isAddress = false): (Lookup & { readonly row: Alias }) | undefined {
  if (side.kind === 'cast') return lookupIn(side.operand, isAddress);
  if (side.kind === 'call' && /\blower$/.test(side.name)) return lookupIn(side.operands[0]!, true);
  if (side.kind !== 'field') return undefined;
  const field = side.field as Field;
  const isFit = isSortable(field.type) && field.type.kind !== 'boolean' && !LONG_TYPES.includes(field.type.name);
  return isFit ? { field, isAddress, row: side.row } : undefined;
}

/** It depends on the caller or on another row, and so picks out few rows, as a constant may not. */
function variesApartFrom(row: Alias, value: Node): boolean {
  return nodesOf(value).some(
    (node) =>
      node.kind === 'select' ||
      (node.kind === 'caller' && node.attribute !== 'role') ||
      (node.kind === 'field' && node.row !== row),
  );
}

/** Of the record at hand only with `ofRecord`, since a write has found its record already. */
function lookupsIn(condition: Node, ofRecord: boolean): Lookup[] {
  return nodesOf(condition).flatMap((node) => {
    if (node.kind !== 'operation' || node.operator !== '=') return [];
    return node.operands.flatMap((side, index) => {
      const lookup = lookupIn(side);
      const isSought = lookup && ('table' in lookup.row || (ofRecord && lookup.row === THIS_ROW));
      return isSought && variesApartFrom(lookup.row, node.operands[1 - index]!) ? lookup : [];
    });
  });
}

const allLookups = memoize(
  ({ tables }: App): Lookup[] => {
    const followed = new Set([...tables.values()].map(({ follow }) => follow?.target));
    return [...tables.values()].flatMap(({ name, rowRules, guards, approvalRules, computed }) => [
      // A rule object gets none unless others depend on it, so the tables of older apps stay as they are.
      ...Object.entries(rowRules).flatMap(([action, { condition, hasExpression }]) =>
        lookupsIn(condition, action === 'read' && (hasExpression || followed.has(name))),
      ),
      ...[...guards, ...approvalRules].flatMap(({ allow }) => lookupsIn(overAllRows(allow), false)),
      ...[...computed.values()].flatMap(({ expression }) => lookupsIn(expression!, false)),
    ]);
  },
  { cache: new WeakMap() },
);

/** The table's fields that row rules, their attributes, guards and computed fields compare with the caller or with another row. */
export function lookupsOn(app: App, { fields }: Table): Lookup[] {
  return allLookups(app).filter(({ field }) => fields.get(field.name) === field);
}
