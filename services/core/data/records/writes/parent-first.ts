import type { TransactionContext } from '../../context.js';
import type { TableAccess } from '../../policy/table-access.js';
import type { Key } from '../record-id.js';
import { noteWrite } from './deferred.js';
import { changesOf, findRows, log, modify, type Found } from './hooked-write.js';
import { hooksOf, NO_HOOKS, type Hooks } from './hooks.js';
import { rollBack, type Writing } from './snapshot.js';
import { writesOf, type Write, type WriteShape } from './write.js';

/** Rows that a cascade changes alike. */
export interface Dependents {
  readonly access: TableAccess;
  readonly shape: WriteShape;
  readonly keys: readonly Key[];
}

interface Locked {
  readonly writing: Writing;
  readonly hooks: Hooks;
  readonly rows: readonly Found[];
}

async function lock(writing: Writing, asked: readonly Pick<Write, 'key' | 'undoes'>[]): Promise<Locked> {
  const { context, access, shape } = writing;
  const hooks = (await hooksOf(context, access.table, shape.kind)) ?? NO_HOOKS;
  const writes = writesOf(context, asked);
  const rows = await findRows(writing, hooks, writes);
  if (rows.length < writes.length) await rollBack(writing, 'changed-meanwhile');
  return { writing, hooks, rows };
}

/**
 * Deletes a row and leaves its dependents to the database's foreign keys, so that a `BEFORE DELETE` trigger still finds
 * its row's children. The change rows are those of any other cascade, in the same order.
 */
export async function deleteParentFirst(
  context: TransactionContext,
  access: TableAccess,
  root: Pick<Write, 'key' | 'undoes'>,
  dependents: readonly Dependents[],
): Promise<void> {
  const children: Locked[] = [];
  for (const { access: child, shape, keys } of dependents) {
    const asked = keys.map((key) => ({ key }));
    children.push(await lock({ context, access: child, shape: { ...shape, silent: true } }, asked));
  }
  const parent = await lock({ context, access, shape: { kind: 'delete', wasPermitted: true } }, [root]);
  const deleted = await modify(parent.writing, parent.hooks, parent.rows);
  for (const { writing, hooks, rows } of children) {
    noteWrite(writing, hooks, await log(writing, await changesOf(writing, hooks, rows)));
  }
  noteWrite(parent.writing, parent.hooks, await log(parent.writing, deleted));
}
