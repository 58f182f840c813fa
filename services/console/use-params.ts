import { useSearchParams } from 'wouter';

export type Params = Readonly<Record<string, string | undefined>>;

/** The query string for `params`, without its empty values. */
export function searchOf(params: Params): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return new URLSearchParams(given).toString();
}

/** A page keeps its state in the URL, so that it can be shared and the back button works. */
export function useParams(): [Params, (changes: Params) => void] {
  const [search, setSearch] = useSearchParams();
  return [
    Object.fromEntries(search),
    (changes) => setSearch(searchOf({ ...Object.fromEntries(new URLSearchParams(location.search)), ...changes })),
  ];
}
