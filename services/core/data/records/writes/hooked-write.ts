import type { Action, Row } from '../../../model/app.js';
import { input, sql } from '../../../model/tree/build.js';
import type { Node } from '../../../model/tree/nodes.js';
import { CALLS } from '../../../sql/statement.js';
import { hasKey, keyOf } from '../record-id.js';
import { createWithHooks } from './hooked-create.js';
import type { Hooks } from './hooks.js';
import { sendReturning, type Returned } from './returning.js';
import { passedRule, readBack, rollBack, send, type Seen, type Writing } from './snapshot.js';
import { actionOf, assignments, lockTree, logged, modification } from './statement.js';
import type { RollbackReason, Write, Written } from './write.js';

// One statement cannot see what its own triggers do, and PostgreSQL refuses rules within it. So a write with hooks takes
// the parts of that statement one at a time: it locks and checks, writes, reads the row back, checks it and logs.

/** A row that a write is about to change, and that has passed its checks. */
export interface Found extends Write {
  readonly id: string;
  readonly before: string | null;
  readonly isLocked: boolean;
}

/** What became of a row. */
export interface Change extends Write, Omit<Written, 'change'> {
  readonly operation: Action;
  readonly before: string | null;
  readonly after: string | null;
}

async function find(writing: Writing, writes: readonly Write[], isLocked: boolean): Promise<Map<Write, Found>> {
  const build = (): Node => lockTree(writing.access, writing.shape, { locks: isLocked });
  const rows = await send<Found & { '#n': number }>(writing, `find ${isLocked}`, build, writes);
  return new Map(
    rows.map(({ '#n': n, id, before }) => [writes[n - 1]!, { ...writes[n - 1]!, id, before, isLocked }] as const),
  );
}

/** Only rows that the database user may update can be locked. Others it may still be allowed to delete. */
export async function findRows(writing: Writing, hooks: Hooks, writes: readonly Write[]): Promise<Found[]> {
  const deletes = actionOf(writing.shape) === 'delete';
  const locks = hooks.mayLock || !deletes;
  const locked = locks ? await find(writing, writes, true) : new Map<Write, Found>();
  const rest = hooks.rowSecurity || !locks ? writes.filter((write) => !locked.has(write)) : [];
  const unlocked = rest.length > 0 ? [...(await find(writing, rest, false)).values()] : [];
  if (unlocked.length > 0 && !deletes) await rollBack(writing, 'row-security');
  return [...locked.values(), ...unlocked];
}

function afterDelete({ shape }: Writing, hooks: Hooks, found: Found, seen: Seen): Change | RollbackReason {
  const { returned, stored } = seen;
  if (!found.isLocked && returned && returned.image !== found.before) return 'changed-meanwhile';
  // Row security may hide a row that a trigger has marked.
  const isHidden = !returned && !stored && hooks.rowSecurity && hooks.maySkip;
  if (!stored?.live) return { ...found, operation: 'delete', after: null, json: '', kept: isHidden || undefined };
  if (!hooks.maySkip && hooks.rowSecurity) return 'row-security';
  if (stored.image === found.before) return hooks.rowSecurity ? 'row-security' : 'not-stored';
  // A row that stayed behind in a cascade would refer to one that is gone.
  return shape.silent ? 'not-stored' : { ...found, operation: 'update', after: stored.image, json: '', kept: true };
}

function afterUpdate(writing: Writing, hooks: Hooks, found: Found, seen: Seen): Change | RollbackReason {
  const { returned, stored } = seen;
  const row = stored ?? returned;
  // An update that was skipped because it would change nothing is as good as done.
  const isDone = row && (returned || row.holdsValues || (found.before !== null && row.image !== found.before));
  if (!isDone) return 'not-stored';
  if (!(row.image === found.before ? row.obeysRule : passedRule(writing, seen))) return 'result-rule';
  const change = { ...found, id: row.id, json: row.json };
  // A trigger has moved the row elsewhere. Under row security it may only be hidden.
  if (!stored && !hooks.rowSecurity) return { ...change, operation: 'delete', after: null };
  return { ...change, operation: actionOf(writing.shape), after: row.image };
}

/** Reads the rows back, once they are written. `snapshots` are what the statement returned of them. */
export async function changesOf(
  writing: Writing,
  hooks: Hooks,
  rows: readonly Found[],
  snapshots: Returned['snapshots'] = [],
): Promise<Change[]> {
  const { access, shape } = writing;
  // A trigger may have changed the key.
  const moved = rows.map((row, index) => ({ ...row, key: keyOf(access.table, (snapshots[index] ?? row).id) }));
  const stored = await readBack(writing, moved);
  const changes: Change[] = [];
  for (const [index, row] of rows.entries()) {
    const seen = { returned: snapshots[index], stored: stored[index] };
    const change = (shape.kind === 'delete' ? afterDelete : afterUpdate)(writing, hooks, row, seen);
    changes.push(typeof change === 'string' ? await rollBack(writing, change) : change);
  }
  return changes;
}

export async function modify(writing: Writing, hooks: Hooks, rows: readonly Found[]): Promise<Change[]> {
  const { access, shape } = writing;
  const statement = (target: Row): Node =>
    sql`${modification(target, shape, assignments(access, shape))} (${CALLS}) input where ${hasKey(target)}`;
  const { snapshots } = await sendReturning(writing, hooks, statement, rows);
  const changes = await changesOf(writing, hooks, rows, snapshots);
  // Nothing could have skipped the row, so somebody else has deleted it.
  if (!hooks.maySkip && rows.some((_, index) => !snapshots[index])) await rollBack(writing, 'changed-meanwhile');
  return changes;
}

async function create(writing: Writing, hooks: Hooks, write: Write): Promise<Change> {
  const { id, json, image, obeysRule } = await createWithHooks(writing, hooks, write);
  if (!obeysRule) await rollBack(writing, 'result-rule');
  return { ...write, id, json, operation: 'create', before: null, after: image };
}

export async function log(writing: Writing, changes: readonly Change[]): Promise<Written[]> {
  const part = (castType: string, key: 'id' | 'operation' | 'before' | 'after'): Node =>
    input<Change>(castType, (change) => change[key]);
  const build = (): Node => sql`with result as (
      select input.m, ${part('text', 'id')} as id, ${part('jsonb', 'before')} as before, ${part('jsonb', 'after')} as after
      from (${CALLS}) input
    ), ${logged(writing.access, writing.shape, part('text', 'operation'))}
    select id::text as change from logged order by id`;
  const rows = await send<{ change: string }, Change>(writing, 'log', build, changes);
  return changes.map(({ id, json, kept }, index) => ({ id, json, kept, change: rows[index]!.change }));
}

/** Creates or changes any number of rows. */
export async function writeInSteps(writing: Writing, hooks: Hooks, writes: readonly Write[]): Promise<Written[]> {
  const { kind } = writing.shape;
  if (kind === 'create') {
    const created: Change[] = [];
    for (const each of writes) created.push(await create(writing, hooks, each));
    return log(writing, created);
  }
  const rows = await findRows(writing, hooks, writes);
  if (kind === 'lock' || rows.length === 0) return rows.map(({ id }) => ({ id, json: '', change: '' }));
  return log(writing, await modify(writing, hooks, rows));
}
