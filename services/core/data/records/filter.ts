import { quoted } from '../../../../shared/arguments.js';
import { invalidInput } from '../../../../shared/errors.js';
import type { Row } from '../../model/app.js';
import { isSearchIndexed } from '../../model/field-rules.js';
import { and, exists, notExists, or, rowOf } from '../../model/tree/build.js';
import { conditionOn, operatorOf, type Condition } from '../../model/tree/condition.js';
import type { Node } from '../../model/tree/nodes.js';
import type { OperatorName } from '../../model/tree/operators.js';
import { across } from '../../model/tree/relations.js';
import type { CallContext } from '../context.js';
import type { TableAccess } from '../policy/table-access.js';
import type { Arguments } from './arguments.js';
import { follow, isToMany, resolvePath, valueAt, type Column, type Hop } from './paths.js';
import { searchOn } from './search.js';
import { timeZoneOf } from './time-zone.js';

export type Match = 'all' | 'any';

interface Test {
  readonly condition: Condition;
  readonly hops: readonly Hop[];
  readonly column: Column;
  /** It names a to-many relation itself, and so is about its list of ids rather than about one related row. */
  readonly onList: boolean;
  readonly leadsSort: boolean;
  readonly timeZone: string;
}

/** On a list of ids, these hold when no id passes the other operator. */
const NO_ID_PASSES: Partial<Record<OperatorName, OperatorName>> = {
  ne: 'eq',
  notIn: 'in',
  notContains: 'eq',
  isNull: 'isNotNull',
};

function valueTest(row: Row, { condition, column, leadsSort, timeZone }: Test): Node {
  const { type } = column;
  const hasSearchIndex = !column.isDerived && isSearchIndexed(row.table, type);
  const subject = { name: condition.field, node: column.of(row), type, leadsSort, hasSearchIndex, timeZone };
  return conditionOn(subject, condition);
}

function listTest(owner: Row, { relation, target }: Hop, test: Test): Node {
  const { name } = operatorOf(test.condition);
  const opposite = NO_ID_PASSES[name];
  const row = rowOf(target.table);
  const condition = { ...test.condition, op: opposite ?? (name === 'contains' ? 'eq' : name) };
  return (opposite ? notExists : exists)(across(owner, relation, row, valueTest(row, { ...test, condition })));
}

/** Some visible row passes the tests together. `isNull` also holds when there is no such row. */
function sameRowTest(owner: Row, { relation, target }: Hop, tests: readonly Test[], match: Match): Node {
  const row = rowOf(target.table);
  const some = exists(across(owner, relation, row, combine(row, tests, match)));
  const isNullTest = ({ condition }: Test): boolean => operatorOf(condition).name === 'isNull';
  const holdsForNone = match === 'all' ? tests.every(isNullTest) : tests.some(isNullTest);
  return holdsForNone ? or(some, notExists(across(owner, relation, row))) : some;
}

function combine(row: Row, tests: readonly Test[], match: Match): Node {
  const parts: Node[] = [];
  /** By the path up to their first to-many relation. */
  const groups = new Map<string, { owner: Row; hop: Hop; tests: Test[] }>();
  for (const test of tests) {
    const at = test.hops.findIndex(isToMany);
    const hop = test.hops[at];
    const owner = follow(row, hop ? test.hops.slice(0, at) : test.hops);
    const rest = { ...test, hops: test.hops.slice(at + 1) };
    if (!hop) parts.push(valueTest(owner, test));
    else if (test.onList && rest.hops.length === 0) parts.push(listTest(owner, hop, rest));
    else {
      const path = String(test.hops.slice(0, at + 1).map(({ relation }) => relation.name));
      groups.set(path, { owner, hop, tests: [...(groups.get(path)?.tests ?? []), rest] });
    }
  }
  for (const group of groups.values()) parts.push(sameRowTest(group.owner, group.hop, group.tests, match));
  return match === 'all' ? and(...parts) : or(...parts);
}

interface FilterOptions {
  readonly match?: Match;
  /** The name of the first sort term, if the rows are read in order. */
  readonly sortedBy?: string | undefined;
  readonly timeZone?: string;
}

/** A caller's conditions on a row. */
export function filterOn(
  access: TableAccess,
  row: Row,
  conditions: readonly Condition[],
  { match = 'all', sortedBy, timeZone = access.access.app.timeZone }: FilterOptions = {},
): Node {
  const tests = conditions.map((condition): Test => {
    const path = resolvePath(access, condition.field);
    return { condition, ...valueAt(path), onList: !path.column, leadsSort: condition.field === sortedBy, timeZone };
  });
  return tests.length === 0 ? and() : combine(row, tests, match);
}

/** They would be asked of one related row, so the list would be empty where its caller meant "has both". */
export function refuseRepeatedEq(
  { core }: CallContext,
  access: TableAccess,
  { filter, match }: Arguments<'list'>,
): void {
  if (match === 'any') return;
  const forBoth = core.config.MCP_QUERY_ENABLED ? ' For one related record of each, use the query tool.' : '';
  const equalities = (filter ?? []).filter((each) => each.field.includes('.') && operatorOf(each).name === 'eq');
  for (const [index, { field, value }] of equalities.entries()) {
    const earlier = equalities.slice(0, index).find((each) => each.field === field);
    if (!earlier || String(earlier.value) === String(value)) continue;
    const { hops, column } = resolvePath(access, field);
    if (!column || !hops.some(isToMany)) continue;
    throw invalidInput(
      `${quoted(field)} has eq twice. Conditions across a to-many relation test one related record, which cannot ` +
        `have both values. For either value, use in.${forBoth}`,
      'filter',
    );
  }
}

/** What a list's `filter`, `match` and `search` ask of a row. */
export function matching(access: TableAccess, row: Row, args: Arguments<'list'>, sortedBy?: string): Node {
  const { filter, match, search } = args;
  return and(
    filterOn(access, row, filter ?? [], {
      match: match ?? 'all',
      sortedBy,
      timeZone: timeZoneOf(access.access, args.timeZone),
    }),
    search ? searchOn(access, row, search) : undefined,
  );
}
