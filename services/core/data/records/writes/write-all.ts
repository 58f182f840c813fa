import type { TransactionContext } from '../../context.js';
import type { TableAccess } from '../../policy/table-access.js';
import { findRows } from './hooked-write.js';
import { hooksOf, NO_HOOKS } from './hooks.js';
import { writeEach } from './run-write.js';
import { rollBack } from './snapshot.js';
import { writesOf, type RowToWrite, type WriteShape } from './write.js';

/** As `writeEach`, for rows that the call itself asks for. It fails unless it writes, or locks, every one. */
export async function writeAll(
  context: TransactionContext,
  access: TableAccess,
  shape: WriteShape,
  rows: readonly RowToWrite[],
): Promise<void> {
  const writing = { context, access, shape: { ...shape, silent: true, isDirect: true } };
  const done =
    shape.kind === 'lock'
      ? await findRows(writing, (await hooksOf(context, access.table, 'lock')) ?? NO_HOOKS, writesOf(context, rows))
      : await writeEach(context, access, writing.shape, rows);
  if (done.length < rows.length) await rollBack(writing, 'changed-meanwhile');
}
