import type { Field } from '../app.js';
import { canFail } from '../tree/fallible.js';
import type { Alias, FieldValue, Node } from '../tree/nodes.js';
import { childrenOf } from '../tree/rewrite.js';
import type { Notes } from './notes.js';

/** What can go wrong when a part of a condition is computed. */
export interface Risk {
  readonly canFail: boolean;
  readonly isVolatile: boolean;
  /** It reads a subquery's column that may be replaced by null. PostgreSQL ties even a constant one to the subquery's tables. */
  readonly readsOptional: boolean;
  /** Those that it reads from the rows being scanned. */
  readonly fields: readonly FieldValue[];
  /** What it reads through the columns of subqueries. */
  readonly origins: ReadonlySet<Node>;
  /** How many values it is computed from, within the columns of subqueries too. Constants count if they can fail. */
  readonly inputs: number;
  /** Its parts that depend on no row, and can fail. */
  readonly constants: readonly Node[];
}

const typeOf = ({ field }: FieldValue): Field['type'] => (field as Field).type;
/** Money divided by money is a float. */
const isOrdinary = ({ collation, kind, columnType }: Field['type']): boolean =>
  !collation && !['other', 'json', 'array', 'float'].includes(kind) && columnType !== 'money';

const isLiteral = (node: Node): boolean => (node.kind === 'cast' ? node.operand : node).kind === 'literal';

/** Two collations, a type with no equality, or a number too large for a float, are found out only when a row is compared. */
function comparesSafely(node: Node, fields: readonly FieldValue[]): boolean {
  const types = fields.map(typeOf);
  if (types.every(isOrdinary)) return true;
  if (node.kind !== 'operation' || !['=', '<', '<=', '>', '>=', 'is null', 'is not null'].includes(node.operator))
    return false;
  const [first, second = first] = types;
  const isDirect = node.operands.every((operand) => operand.kind === 'field' || isLiteral(operand));
  return (
    isDirect &&
    first!.kind !== 'array' &&
    first!.castType === second!.castType &&
    first!.collation?.name === second!.collation?.name
  );
}

/** Where a node stands within a condition. */
interface Place {
  readonly isInSubquery?: boolean;
  /** It is in a named query that has other uses, so its rows could be those being scanned. */
  readonly isRepeated?: boolean;
  /** It is computed before the condition is tested, so only its value matters. */
  readonly isReady?: boolean;
  readonly isMixed?: boolean;
}

/** The subqueries of a `where` condition that PostgreSQL does not start in the middle of a scan. */
function timelySubqueries(condition: Node, notes: Notes): readonly Node[] {
  const joined = notes.plainExists.get(condition);
  if (joined) return [joined];
  return notes.operations.has(condition)
    ? childrenOf(condition).filter((each) => notes.subqueries.get(each)?.isLookup)
    : [];
}

function assess(condition: Node, timely: readonly Node[], notes: Notes): Risk {
  const [fields, constants, compared] = [[] as FieldValue[], [] as Node[], [] as FieldValue[]];
  const [origins, ownRows, seen] = [new Set<Node>(), new Set<Alias>(), new Set<Node>()];
  const holds = (node: Node, ...sets: ReadonlySet<Node>[]): boolean =>
    sets.some((set) => set.has(node)) || childrenOf(node).some((child) => holds(child, ...sets));
  let [fails, isVolatile, readsOptional, inputs] = [false, false, false, 0];

  function visit(node: Node, around: Place): void {
    notes.spend();
    const isMixed = around.isMixed || notes.mixed.has(node);
    const subquery = notes.subqueries.get(node);
    const isLookup = subquery?.isLookup && timely.includes(node);
    const isReady = around.isReady || isLookup || (!around.isInSubquery && notes.totals.has(node));
    fails ||= !isReady && notes.rowCounts.has(node);
    if (notes.constants.has(node)) {
      fails ||= holds(node, notes.unusual) || (isMixed && !notes.modest.has(node));
      if (isReady || !holds(node, notes.fallible, notes.mixed)) return;
      inputs++;
      return void constants.push(node);
    }
    if (node.kind === 'alias' && seen.has(node)) return;
    if (node.kind === 'alias') seen.add(node);
    const mayFail = notes.fallible.has(node) || (node.kind === 'field' && canFail(node));
    // A subquery that starts only for some rows can tell of them by running out of time, too.
    const startsLate = subquery !== undefined && !timely.includes(node);
    fails ||= notes.unusual.has(node) || ((mayFail || startsLate) && (!isReady || isMixed));
    isVolatile ||= notes.volatile.has(node);
    const sources = notes.origins.get(node);
    readsOptional ||= notes.optional.has(node) || (notes.nullsAnyColumn && sources !== undefined && !isReady);
    if (node.kind === 'field') {
      inputs++;
      compared.push(node);
      return void (isReady || fields.push(node));
    }
    if (node.kind === 'view' && !around.isRepeated) ownRows.add(node.row);
    if (isLookup) constants.push(node);
    for (const source of sources ?? []) origins.add(source);
    const isInSubquery = around.isInSubquery || subquery !== undefined;
    const place = { isInSubquery, isRepeated: around.isRepeated || notes.repeated.has(node), isReady, isMixed };
    const before = inputs;
    for (const child of isLookup ? subquery.outputs : (sources ?? childrenOf(node))) visit(child, place);
    if (subquery || (sources && inputs === before)) inputs++;
  }

  visit(condition, {});
  const outer = fields.filter(({ row }) => !ownRows.has(row));
  return {
    canFail: fails || !comparesSafely(condition, compared),
    isVolatile,
    readsOptional,
    fields: outer,
    origins,
    inputs,
    constants,
  };
}

/** For one of the conditions that `and` joins. */
export function riskOf(condition: Node, isWhere: boolean, notes: Notes): Risk {
  const keys = isWhere && notes.joinKeys.get(condition);
  const asJoin = keys && assess(keys, [], notes);
  return asJoin && !asJoin.canFail
    ? asJoin
    : assess(condition, isWhere ? timelySubqueries(condition, notes) : [], notes);
}
