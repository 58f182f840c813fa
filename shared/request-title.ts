const OPERATIONS = ['create', 'update', 'delete'] as const;

type TableCounts = { readonly table: string } & Readonly<Record<(typeof OPERATIONS)[number], number>>;

/** Says what a request for approval does. It is made of the app's names and of counts, so a model has no say in it. */
export function requestTitle({
  tables,
  tool,
}: {
  readonly tables: readonly TableCounts[];
  readonly tool: string;
}): string {
  const parts = tables.flatMap((counts) =>
    OPERATIONS.filter((operation) => counts[operation] > 0).map((operation) => {
      const count = counts[operation];
      return `${operation} ${count.toLocaleString('en')} ${count === 1 ? 'record' : 'records'} in ${counts.table}`;
    }),
  );
  return parts.join(', ').replace(/^./, (first) => first.toUpperCase()) || `Run ${tool}`;
}
