const OPERATIONS = ['create', 'update', 'delete'] as const;

type TableCounts = { readonly table: string } & Readonly<Record<(typeof OPERATIONS)[number], number>>;

export function changeCount({ tables }: { readonly tables: readonly TableCounts[] }): number {
  return tables.reduce((sum, each) => sum + each.create + each.update + each.delete, 0);
}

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
