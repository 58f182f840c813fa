import { LRUCache } from 'lru-cache';
import memoize from 'memoize';
import pg from 'pg';
import type { Database } from '../../database/database.js';
import type { CallerQuery, Visible } from '../../model/queries/compile.js';
import { input } from '../../model/tree/build.js';
import type { Node } from '../../model/tree/nodes.js';
import { replace } from '../../model/tree/rewrite.js';
import { printSingle, type Printed } from '../../sql/statement.js';
import type { CallContext } from '../context.js';
import { TYPES_KEPT_MS } from './column-types.js';
import type { FetchedRow } from './page-statement.js';
import type { Heading } from './page.js';
import { sendPrinted } from './send.js';

// Compiling and planning take longer than finding a record by its key. So once such a query has succeeded, it is kept
// with a parameter for the key, and serves each later text that differs in nothing else.

const LONGEST_TEXT = 4096;
const MOST_KEPT_CHARACTERS = 4_000_000;

/** Spellings that PostgreSQL reads as they are written. `unknown` takes the key's type, as a quoted literal does. */
const KEY_FORMS = [
  { spelling: /^(\d{1,18})$/, castType: 'bigint' },
  { spelling: /^'([^'\\\p{C}]{1,200})'$/u, castType: 'unknown' },
] as const;

/** What the first run of a query worked out. */
export interface Answered {
  readonly tables: readonly string[];
  readonly heading: Heading;
  /** The statement for the first page of a compiled query. */
  treeOf(node: Node): Node;
}

interface Kept extends Pick<Answered, 'tables' | 'heading'> {
  /** The text on each side of the key. */
  readonly before: string;
  readonly after: string;
  readonly spelling: RegExp;
  readonly statement: Printed<{ key: string }> & { readonly single: string };
}

export interface LookUp extends Kept {
  readonly key: string;
}

const keptIn = memoize(
  (_database: Database) =>
    new LRUCache<string, Kept>({
      maxSize: MOST_KEPT_CHARACTERS,
      sizeCalculation: ({ statement }, shape) => statement.length + 2 * shape.length,
      ttl: TYPES_KEPT_MS,
    }),
  { cache: new WeakMap() },
);

let audiences = 0;
const numberOf = memoize((_visible: Visible) => ++audiences, { cache: new WeakMap() });

/** It only finds a candidate. The text around the key must then be the same, character for character. */
const shapeOf = (visible: Visible, text: string): string => `${numberOf(visible)} ${text.replace(/'[^']*'|\d+/g, '?')}`;

/** Does nothing unless the query picks a record by its key. */
export function keepLookUp(
  { core: { database } }: CallContext,
  visible: Visible,
  text: string,
  { node, keyConstant }: CallerQuery,
  { tables, heading, treeOf }: Answered,
): void {
  if (!keyConstant || text.length > LONGEST_TEXT) return;
  const { ival, fval, sval, location } = keyConstant.syntax;
  const written = sval ? `'${sval.sval ?? ''}'` : String(ival ? (ival.ival ?? 0) : fval?.fval);
  const before = Buffer.from(text).toString('utf8', 0, location);
  const after = text.slice(before.length + written.length);
  const form = KEY_FORMS.find(({ spelling }) => spelling.test(written));
  if (!form || before + written + after !== text || /^[\w.]/.test(after)) return;
  // A parameter for each use, since one that has taken a type cannot be `unknown` again.
  const key = (): Node => input<{ key: string }>(form.castType, (call) => call.key);
  const tree = treeOf(replace(node, (each) => (each === keyConstant.node ? key() : undefined)));
  const kept = { tables, heading, before, after, spelling: form.spelling, statement: printSingle(tree, database) };
  keptIn(database).set(shapeOf(visible, text), kept);
}

export function findLookUp({ core }: CallContext, visible: Visible, text: string): LookUp | undefined {
  const kept = text.length <= LONGEST_TEXT ? keptIn(core.database).get(shapeOf(visible, text)) : undefined;
  if (!kept || !text.startsWith(kept.before) || !text.endsWith(kept.after)) return undefined;
  const key = kept.spelling.exec(text.slice(kept.before.length, text.length - kept.after.length))?.[1];
  return key === undefined ? undefined : { ...kept, key };
}

/** Undefined if a value or the statement was at fault. Running the query's own text then explains the error. */
export async function fetchLookUp(
  context: CallContext,
  { statement, before, after, key }: LookUp,
  timeZone: string,
): Promise<FetchedRow[] | undefined> {
  // A prepared statement would go on reading 'today' or a time as it did on the day, and in the zone, of its first run.
  const options = { timeZone, isPrepared: !/['$]/.test(before + after) };
  try {
    return await sendPrinted(context, statement.single, statement.valuesFor({ ...context, key }), options);
  } catch (error) {
    if (error instanceof pg.DatabaseError && /^(22|42)/.test(error.code!)) return undefined;
    throw error;
  }
}
