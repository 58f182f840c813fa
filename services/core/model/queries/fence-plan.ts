import memoize from 'memoize';
import type { Alias, FieldValue, Node } from '../tree/nodes.js';
import type { Condition, Notes } from './notes.js';
import { riskOf, type Risk } from './risks.js';
import { canFailAnywhere, planSeals } from './seals.js';

// PostgreSQL tests a row's conditions in any order, so one that fails could do so on a row that the read rule then
// drops, and the error would tell of that row. Each field of such a condition is therefore read through a fence: a
// lateral subquery, which runs only for the rows that the scan has let through. Conditions that cannot fail keep the
// bare column, and so its index.

const conjunctsOf = (node: Node): readonly Node[] =>
  node.kind === 'operation' && node.operator === 'and' ? node.operands.flatMap(conjunctsOf) : [node];

export interface FencePlan {
  readonly fenced: ReadonlyMap<Alias, ReadonlySet<FieldValue['field']>>;
  /** Conditions that cannot fail, each with the rows whose bare columns it may read. */
  readonly harmless: ReadonlyMap<Node, ReadonlySet<Alias>>;
  /** The parts of those that could fail, and depend on no row. */
  readonly constants: ReadonlySet<Node>;
  /** Some condition may be tested for each row of a table although it reads none of its fields, as one on `random()` is. */
  readonly fencesAll: boolean;
  /** The rows of views that are found before the rest of the query sees them, and the conditions that narrow each. */
  readonly sealed: ReadonlyMap<Alias, readonly Node[]>;
}

/**
 * Enough where only deleted rows are hidden: PostgreSQL tests the cheapest condition first, and that test costs nothing.
 * Only an index's own conditions come sooner, and no index of a managed table has a key that can fail.
 */
export const NO_FENCES: FencePlan = {
  fenced: new Map(),
  harmless: new Map(),
  constants: new Set(),
  fencesAll: false,
  sealed: new Map(),
};

interface Assessed extends Risk {
  readonly node: Node;
  readonly rows: ReadonlySet<Alias>;
  readonly whole: Condition;
}

/** From `a = s.x` and `s.x = 1 / y` PostgreSQL derives `a = 1 / y`, so the first can fail as well. */
function failingAmong(conditions: readonly Assessed[]): Set<Assessed> {
  const columnsOf = memoize((_row: Alias) => memoize((_field: FieldValue['field']) => Symbol()));
  const keyOf = ({ row, field }: FieldValue): symbol => columnsOf(row)(field);
  const readers = new Map<Node | symbol, Set<Assessed>>();
  for (const condition of conditions.filter(({ inputs }) => inputs > 1)) {
    // A condition on a table's own rows reads the bare column, which is not the fenced one.
    const fenced = condition.fields.filter(({ row }) => !condition.rows.has(row)).map(keyOf);
    for (const key of [...condition.origins, ...fenced])
      readers.set(key, (readers.get(key) ?? new Set()).add(condition));
  }
  const failing = new Set(conditions.filter(({ canFail }) => canFail));
  for (const { origins, fields, inputs } of failing) {
    for (const key of inputs > 1 ? [...origins, ...fields.map(keyOf)] : []) {
      for (const reader of readers.get(key) ?? []) failing.add(reader);
      readers.delete(key);
    }
  }
  return failing;
}

export function planFences(query: Node, viewRows: readonly Alias[], notes: Notes): FencePlan {
  const conditions = notes.conditions.flatMap((whole) => {
    const rows = new Set(whole.ranges.map(({ row }) => row));
    const isWhere = whole.isWhere === true;
    return conjunctsOf(whole.node).map((node): Assessed => ({ ...riskOf(node, isWhere, notes), node, rows, whole }));
  });
  const failing = failingAmong(conditions);
  const fenced = new Map<Alias, Set<FieldValue['field']>>();
  for (const { row, field } of [...failing].flatMap(({ fields }) => fields))
    fenced.set(row, (fenced.get(row) ?? new Set()).add(field));
  const harmless = conditions.filter((each) => !failing.has(each));
  const needsSeals = viewRows.length > 0 && (failing.size > 0 || canFailAnywhere(query, notes));
  return {
    sealed: needsSeals ? planSeals(viewRows, harmless, notes) : NO_FENCES.sealed,
    fenced,
    harmless: new Map(harmless.map(({ node, rows }) => [node, rows])),
    constants: new Set(harmless.flatMap(({ constants }) => constants)),
    fencesAll:
      conditions.some(({ isVolatile }) => isVolatile) || [...failing].some(({ readsOptional }) => readsOptional),
  };
}
