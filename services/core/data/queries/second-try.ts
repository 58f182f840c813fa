import pg from 'pg';
import { log } from '../../../../shared/log.js';
import { TOO_LARGE } from '../schema/size-functions.js';

// Fences rest on knowing what can fail, and where PostgreSQL may move it. Seals rest on neither, but cost indexes. So a
// statement runs with fences, and its error counts only if the sealed form, in which no hidden row is met, fails too.

/** Unsupported values, cardinality, data, operators and collations that are looked up late, and PostgreSQL's own limits. */
const OF_A_VALUE = /^(0A|2[12]|42|54)/;

/** Whether a row's values may have caused it. An error with a position is the parser's. */
export function mayBeOfARow(error: unknown): boolean {
  if (!(error instanceof pg.DatabaseError) || error.position) return false;
  return OF_A_VALUE.test(error.code!) || error.code === TOO_LARGE;
}

export async function orSealed<Result>(run: () => Promise<Result>, runSealed: () => Promise<Result>): Promise<Result> {
  try {
    return await run();
  } catch (error) {
    if (!mayBeOfARow(error)) throw error;
    const result = await runSealed().catch((again: unknown) => {
      // Running out of time says less than the first error did.
      throw again instanceof pg.DatabaseError && !mayBeOfARow(again) ? error : again;
    });
    log.info("A caller's SQL failed with fences, and succeeded with every table sealed");
    return result;
  }
}
