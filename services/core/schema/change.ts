/** Across all tables, changes run in this order, so that relations may form cycles. */
export const PHASES = ['drop foreign keys', 'drop parts', 'columns', 'add parts', 'add foreign keys'] as const;

export interface Change {
  readonly phase: (typeof PHASES)[number];
  /** Reads as an order: "add column tickets.title". */
  readonly summary: string;
  readonly statements: readonly string[];
  /** It could lose data. */
  readonly destructive?: boolean;
  /** The change cannot be made while this query finds a row. */
  readonly obstacle?: { readonly sql: string; readonly message: string };
}
