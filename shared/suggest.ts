import { distance } from 'fastest-levenshtein';

const LONGEST_NAME = 128;

/** ` Did you mean "x"?` for the nearest known name, or an empty string when none is near. */
export function didYouMean(given: string, known: Iterable<string>): string {
  if (given.length > LONGEST_NAME) return '';
  let nearest: string | undefined;
  let bound = Math.max(2, Math.floor(given.length / 3)) + 1;
  for (const name of known) {
    const edits = distance(given.normalize('NFKC').toLowerCase(), name.toLowerCase());
    if (edits < bound) [nearest, bound] = [name, edits];
  }
  return nearest === undefined ? '' : ` Did you mean "${nearest}"?`;
}
