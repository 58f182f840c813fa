import { ExpressionError } from '../expressions/errors.js';
import type { Range } from '../expressions/scope.js';
import { NULL } from '../tree/build.js';
import type { Node } from '../tree/nodes.js';

const MAX_STEPS = 300_000;

export interface Condition {
  readonly node: Node;
  /** Those whose rows it selects before they are grouped. */
  readonly ranges: readonly Range[];
  readonly isWhere?: boolean | undefined;
}

export interface Subquery {
  /** What its columns are computed from. */
  readonly outputs: readonly Node[];
  /** It reads no row of a query around it. */
  readonly isIndependent: boolean;
  /** It gives one value, and could stand anywhere in the statement. */
  readonly isLookup: boolean;
}

/** What the compiler learns of a query's nodes, by their identity, for `isolateTables`. */
export class Notes {
  /** Whatever PostgreSQL may test a table's rows by while it scans them. */
  readonly conditions: Condition[] = [];
  /** Those that can raise an error by themselves, whatever their operands do. */
  readonly fallible: Set<Node> = new Set();
  /** Those that depend on no row. */
  readonly constants: Set<Node> = new Set();
  /** Those that can give a float, JSON or a collation of their own. Merely comparing such a value can fail. */
  readonly unusual: Set<Node> = new Set();
  /** Those that are converted to a type that they share with others. A distant date does not fit a timestamp. */
  readonly mixed: Set<Node> = new Set();
  /** Constants that are written out, and fit whatever they are converted to. */
  readonly modest: Set<Node> = new Set();
  /** Limits and offsets that could be negative. */
  readonly rowCounts: Set<Node> = new Set();
  /** Those that give another value each time. */
  readonly volatile: Set<Node> = new Set();
  /** Aggregates, window functions and functions that give rows, which PostgreSQL never computes during a scan. */
  readonly totals: Set<Node> = new Set();
  readonly subqueries: Map<Node, Subquery> = new Map();
  /** For each `exists` and `not exists` that PostgreSQL can make a join of, its subquery. */
  readonly plainExists: Map<Node, Node> = new Map();
  /** For each such `in`, the values that the join compares. */
  readonly joinKeys: Map<Node, Node> = new Map();
  /** What each column of a subquery, and each named query, stands for. */
  readonly origins: Map<Node, readonly Node[]> = new Map();
  /** The columns and rows of subqueries that an outer join may find no row of. */
  readonly optional: Set<Node> = new Set();
  /** How many times PostgreSQL may write a node out, where that is not once. */
  readonly copies: Map<Node, number> = new Map();
  /** The named queries that PostgreSQL writes out at each use. */
  readonly inlined: Set<Node> = new Set();
  /** Those of them that have several uses. Each use reads rows of its own, under the same names. */
  readonly repeated: Set<Node> = new Set();
  /** The operations whose operator has a name that a schema could also define. */
  readonly operations: Set<Node> = new Set();
  /** A full join or a grouping set makes each column of a subquery as good as `optional`. */
  nullsAnyColumn = false;
  /** Counts the terms so far that vary from row to row. */
  variables = 0;
  #steps = 0;

  /** Counts a step of work, so that no query takes long to compile or to plan. */
  spend(steps = 1): void {
    this.#steps += steps;
    if (this.#steps > MAX_STEPS)
      throw new ExpressionError(
        'is too large once PostgreSQL has written out what it repeats. Nest it less deeply, or split it',
      );
  }

  mix(values: readonly Node[]): readonly Node[] {
    for (const value of values) this.mixed.add(value);
    return values;
  }

  copied(node: Node, times: number): Node {
    // One node stands for every `null`.
    if (node !== NULL) this.copies.set(node, times * (this.copies.get(node) ?? 1));
    return node;
  }

  asUnusual(node: Node): Node {
    this.unusual.add(node);
    return node;
  }

  canFail(node: Node): Node {
    this.fallible.add(node);
    return node;
  }
}
