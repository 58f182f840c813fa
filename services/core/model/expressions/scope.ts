import type { Node as Syntax, SelectStmt, WindowDef } from 'libpg-query';
import type { Field, Table } from '../app.js';
import type { ValueType } from '../fields/value-type.js';
import type { Alias, Node } from '../tree/nodes.js';
import type { Term } from './term.js';

/** Something more that is known of a caller, as `caller.<name>`. */
export interface Attribute {
  readonly node: Node;
  readonly type: ValueType;
  /** It is text, or a list of texts, from outside the app's tables: it takes the type of what it meets, and may be null. */
  readonly isText: boolean;
}

/** What a table has, as far as whoever wrote the text may know. */
export type Members = Pick<Table, 'name' | 'key' | 'fields' | 'computed' | 'relations'>;

/** The names that an app's expressions can use. */
export interface Vocabulary {
  readonly tables: ReadonlyMap<string, Table>;
  /** Without it, all of a table can be named. */
  readonly membersOf?: (table: Table) => Members;
  readonly attributes: Pick<ReadonlyMap<string, Attribute>, 'get' | 'keys'>;
  /** Undefined when the app does not list them. */
  readonly roles: ReadonlySet<string> | undefined;
  readonly groups: ReadonlySet<string>;
  readonly timeZone: string;
}

export interface TableField {
  readonly table: Table;
  readonly field: Field;
}

/** What an expression turns out to depend on. */
export interface Uses {
  /** Fields and relations, by name. */
  readonly reads: { readonly table: Table; readonly name: string }[];
  /** Those of its subqueries and paths. */
  readonly tables: Set<Table>;
  /** Compared with the caller's email address. */
  readonly addresses: TableField[];
  /** By name, such as `email`. */
  readonly callerValues: Set<string>;
  /** Caller values whose being null could make it true. */
  readonly opensOnNull: Set<string>;
  /** Caller values that it tests with `is null` or `is not null`. */
  readonly testedForNull: Set<string>;
  /** How many columns its stars stand for. */
  starColumns: number;
}

export interface OutputColumn extends Pick<Term, 'type' | 'source' | 'isCallerEmail'> {
  readonly name: string;
  /** What it is computed from. PostgreSQL may put that in the column's place. */
  readonly origins: readonly Node[];
}

/** A compiled `SELECT`, in brackets. Its columns are labelled by position, so no name of an author's is printed. */
export interface Query {
  readonly node: Node;
  readonly columns: readonly OutputColumn[];
}

export const columnLabel = (index: number): string => `c${index}`;

/** Something in a `from` clause, or the record at hand. */
export type Range = {
  readonly name: string;
  readonly row: Alias;
  /** An outer join may find no row of it. */
  readonly isOptional?: boolean;
} & (
  | { readonly table: Table }
  | {
      readonly table?: undefined;
      readonly columns: readonly OutputColumn[];
      /** Its name stands for its one column too, as a function's does. */
      readonly isValue?: boolean;
    }
);

/** A query that a `with` clause names. */
export interface NamedQuery {
  readonly name: Alias;
  /** Undefined until the first part of a recursive one has been compiled. */
  columns: readonly OutputColumn[] | undefined;
  /** How often it has been named so far. */
  references: number;
}

/** A column of a `from` clause: one of a range's, by its position, or one that `using` has merged. */
export type FromColumn = { readonly name: string } & (
  { readonly range: Range; readonly index: number } | { readonly merged: Term }
);

/** What one `SELECT` adds to the names around it. */
export interface Level {
  readonly ranges: readonly Range[];
  /** What `*` stands for. */
  readonly columns: readonly FromColumn[];
}

/** How expressions are compiled: an author's with Postern's conversions and checks, and a caller's as they are written. */
export interface Dialect {
  /** `caller.…` has a meaning, and a table's `id` and relations count as much as its fields. */
  readonly isAuthored: boolean;
  term(syntax: Syntax, scope: Scope): Term;
  /** Expressions and queries hold each other, so this one is passed in too. */
  query(syntax: SelectStmt, scope: Scope): Query;
  equal(left: Term, right: Term, scope: Scope): Node;
  /** Values that will share a column. */
  unify(terms: readonly Term[], scope: Scope): { terms: readonly Term[]; type: Term['type'] };
  /** Hears of each table in a `from` clause. */
  onTable?(row: Alias): void;
  /** Hears of each `where`, `on` and `having`. `ranges` are those whose rows it selects before they are grouped. */
  onCondition?(condition: Node, ranges: readonly Range[], isWhere?: boolean): void;
  /** Hears of values that PostgreSQL brings to one type, to put them in one column. */
  onMix?(values: readonly Node[]): void;
  /** Hears of the column that `using` makes of two, where it brings them to one type. */
  onMerge?(column: Node, sides: readonly Term[]): void;
  /** Hears of each full join and grouping set, either of which can put null in place of any column. */
  onNulling?(): void;
  /** Hears of each `limit` and `offset`. */
  onRowCount?(count: Node): void;
  /** Hears of each reference to a subquery's column or to a named query. */
  onReference?(reference: Node, origins: readonly Node[], range?: Range): void;
  /** Hears of each named query that PostgreSQL writes out where it is used, in place of its definition. */
  onInlined?(query: NamedQuery, definition: Node): void;
}

export interface Scope {
  readonly dialect: Dialect;
  readonly vocabulary: Vocabulary;
  readonly uses: Uses;
  /** Innermost first. */
  readonly levels: readonly Level[];
  /** `old` and `new`, which are used only by name. */
  readonly records: readonly Range[];
  readonly namedQueries: ReadonlyMap<string, NamedQuery>;
  readonly isInQuery: boolean;
  /** Under an odd number of `not`s. */
  readonly isNegated: boolean;
  /** A null here could make the whole true. */
  readonly opensOnNull: boolean;
  /** Those of the `window` clause. */
  readonly windows?: readonly WindowDef[];
  /** The names that the innermost `SELECT` gives its columns with `as`. */
  readonly labels?: readonly string[];
}

export const termOf = (syntax: Syntax | undefined, scope: Scope): Term => scope.dialect.term(syntax!, scope);

export const termsOf = (list: readonly Syntax[] | undefined, scope: Scope): Term[] =>
  (list ?? []).map((syntax) => termOf(syntax, scope));

export const membersOf = (table: Table, { vocabulary }: Pick<Scope, 'vocabulary'>): Members =>
  vocabulary.membersOf?.(table) ?? table;

/** A scope with no table in it. */
export function emptyScope(vocabulary: Vocabulary, dialect: Dialect): Scope {
  const uses: Uses = {
    reads: [],
    tables: new Set(),
    addresses: [],
    callerValues: new Set(),
    opensOnNull: new Set(),
    testedForNull: new Set(),
    starColumns: 0,
  };
  const position = { isInQuery: false, isNegated: false, opensOnNull: false };
  return { vocabulary, dialect, uses, levels: [], records: [], namedQueries: new Map(), ...position };
}
