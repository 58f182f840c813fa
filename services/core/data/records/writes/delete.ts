import pg from 'pg';
import { referrersOf } from '../../../model/references.js';
import type { Condition } from '../../../model/tree/condition.js';
import type { CallContext, TransactionContext } from '../../context.js';
import type { TableAccess } from '../../policy/table-access.js';
import { isRaised } from '../hook-errors.js';
import { notFound, type Key } from '../record-id.js';
import { inTransaction } from '../transaction.js';
import { Cascade } from './cascade.js';
import { checkDelete, lockForDelete } from './guards/around.js';
import { whereGuarded } from './guards/in-force.js';
import { guardedLinks } from './guards/links.js';
import { hooksOf } from './hooks.js';
import { writeRow } from './run-write.js';
import { writeAll } from './write-all.js';
import type { WriteShape, Written } from './write.js';

export interface Deletion {
  readonly key: Key;
  readonly onlyIf?: readonly Condition[] | null | undefined;
  readonly undoes?: string;
}

export interface Deleted extends Pick<Written, 'kept'> {
  /** How many other records its cascade reached. */
  readonly cascaded?: number;
}

class Removed extends Error {}

/** A foreign key is in the way. The cascade will clear it, or name its table. */
function isStillReferred(error: unknown): boolean {
  return error instanceof pg.DatabaseError && ['23001', '23503'].includes(error.code!) && !isRaised(error);
}

/** Tries a delete, and takes it back unless the database only marked the row. */
async function isOnlyMarked({ transaction }: TransactionContext, attempt: () => Promise<Deleted>): Promise<boolean> {
  try {
    return await transaction.savepoint(async () => {
      if (!(await attempt()).kept) throw new Removed();
      return true;
    });
  } catch (error) {
    if (error instanceof Removed || isStillReferred(error)) return false;
    throw error;
  }
}

/** `write` makes one write to all the records, and fails if one is missing. */
async function deleteWith(
  context: CallContext,
  access: TableAccess,
  { keys, onlyIf, undoes }: Omit<Deletion, 'key'> & { readonly keys: readonly Key[] },
  write: (context: CallContext, shape: WriteShape) => Promise<Deleted>,
): Promise<Deleted> {
  const guarded = whereGuarded(context, access.table, 'delete');
  const isAlone = referrersOf(context.app, access.table).length === 0 && guardedLinks(context, access).length === 0;
  if (isAlone && guarded !== 'around') {
    return write(context, { kind: 'delete', onlyIf, checksGuards: guarded === 'within' });
  }
  return inTransaction(context, async (inner) => {
    const remove = (): Promise<Deleted> => write(inner, { kind: 'delete', wasPermitted: true });
    if (!(await lockForDelete(inner, access, keys))) throw notFound(access.table, keys[0]!);
    // The lock keeps new children out, and each later statement then sees all that there are.
    await write(inner, { kind: 'lock', onlyIf });
    await checkDelete(inner, access, keys);
    // A row that stays keeps its children.
    const hooks = await hooksOf(inner, access.table, 'delete');
    if (hooks?.maySkip && (await isOnlyMarked(inner, remove))) return { kept: true };
    const cascade = new Cascade(inner, access, keys);
    await cascade.run(remove, undoes);
    return { cascaded: cascade.touched };
  });
}

/** Deletes one record, and does to the rows that refer to it what their `onDelete` says. */
export function deleteRecord(context: CallContext, access: TableAccess, deletion: Deletion): Promise<Deleted> {
  const { key, undoes } = deletion;
  return deleteWith(context, access, { ...deletion, keys: [key] }, async (inner, shape) => {
    const written = await writeRow(inner, access, shape, { key, undoes });
    if (!written) throw notFound(access.table, key);
    return written;
  });
}

/** As `deleteRecord` for each, where their order cannot matter. */
export function deleteRecords(
  context: TransactionContext,
  access: TableAccess,
  keys: readonly Key[],
): Promise<Deleted> {
  const rows = keys.map((key) => ({ key }));
  return deleteWith(context, access, { keys }, (_, shape) => writeAll(context, access, shape, rows).then(() => ({})));
}
