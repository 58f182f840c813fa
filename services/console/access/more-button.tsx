import type { ReactNode } from 'react';

interface Pages {
  readonly hasNextPage: boolean;
  readonly isFetchingNextPage: boolean;
  fetchNextPage(): unknown;
}

export const nextCursorOf = ({ nextCursor }: { nextCursor?: string }): string | undefined => nextCursor;

export function MoreButton({ query }: { query: Pages }): ReactNode {
  if (!query.hasNextPage) return null;
  return (
    <div className="line">
      <button disabled={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
        Show more
      </button>
    </div>
  );
}
