import { PosternError } from '../../../../../shared/errors.js';
import { quoteTable } from '../../../database/sql-text.js';
import type { Relation, Table } from '../../../model/app.js';
import { referrersOf, type Referrer } from '../../../model/references.js';
import { live } from '../../../model/tree/all-rows.js';
import { allEqual, and, FALSE, fieldsOf, NULL, rowOf, select, stored } from '../../../model/tree/build.js';
import type { TransactionContext } from '../../context.js';
import { isRuled } from '../../policy/follow.js';
import { permitted, visible } from '../../policy/rows.js';
import type { TableAccess } from '../../policy/table-access.js';
import { rowRuleText, withDenial } from '../../policy/wording.js';
import { hasAnyKey, idOf, idText, parseKey, type Key } from '../record-id.js';
import { runTree } from '../run.js';
import { checkDelete, lockForDelete, startCheck, type FinishCheck } from './guards/around.js';
import { guardedLinks, linkedRecords, lockAtOtherEnd, startCheckAtOtherEnd } from './guards/links.js';
import { hooksOf } from './hooks.js';
import { noteLostLinks } from './links.js';
import { deleteParentFirst, type Dependents } from './parent-first.js';
import { stillInUse } from './references.js';
import { writeRows } from './run-write.js';
import type { WriteShape } from './write.js';

const MAX_ROWS = 10_000;

const isAdopted = ({ origin }: Table): boolean => origin === 'adopted';

interface Child {
  readonly id: string | null;
  readonly permitted: boolean | null;
}

/** `confdelsetcols` came with PostgreSQL 15, and is read through JSON so that earlier versions give null. */
const ACTION = `
  select confdeltype = 'd' as "toDefault",
    array(select attname::text from pg_attribute where attrelid = conrelid
      and coalesce(nullif(to_jsonb(c) -> 'confdelsetcols', 'null'), to_jsonb(conkey)) @> to_jsonb(attnum)) as columns
  from pg_constraint c
  where confdeltype in ('n', 'd') and confrelid = $2::regclass and $1::regclass in (conrelid, pg_partition_root(conrelid))
    and array(select attname from pg_attribute where attrelid = conrelid and attnum = any(conkey)) <@ $3::name[]`;

/** What `set-null` does to a child. An adopted table's own foreign key may, on a delete, set defaults or only some columns. */
async function detaching(
  { transaction }: TransactionContext,
  { child, reference: { from } }: Referrer,
  parent: Table,
  cause: 'update' | 'delete',
): Promise<WriteShape> {
  const change: WriteShape = { kind: 'update', fields: from };
  if (cause === 'update' || !isAdopted(child)) return change;
  const [action] = await transaction.query<{ toDefault: boolean; columns: string[] }>(ACTION, [
    quoteTable(child),
    quoteTable(parent),
    from.map(({ column }) => column),
  ]);
  if (!action) return change;
  const fields = from.filter(({ column }) => action.columns.includes(column));
  return { kind: 'update', fields, toDefault: action.toDefault };
}

/** Applies `onDelete` to what refers to a record, with the caller's rights on each row, and logs every row it touches. */
export class Cascade {
  readonly #context: TransactionContext;
  readonly #root: TableAccess;
  readonly #rootKeys: readonly Key[];
  readonly #cause: 'update' | 'delete';
  /** The rows on their way out. Skipping them ends cycles. */
  readonly #doomed = new Set<string>();
  readonly #deletions: { access: TableAccess; keys: readonly Key[] }[] = [];
  readonly #restrictions: { referrer: Referrer; parent: Table; keys: readonly Key[] }[] = [];
  /** Each row's children come before it. */
  readonly #changes: (Dependents & { readonly parent: Table })[] = [];
  #touched = 0;

  /** Several records can go at once only if their cascade meets no hooks. */
  constructor(
    context: TransactionContext,
    root: TableAccess,
    keys: readonly Key[],
    cause: 'update' | 'delete' = 'delete',
  ) {
    this.#context = context;
    this.#root = root;
    this.#rootKeys = keys;
    this.#cause = cause;
  }

  /** How many other rows it has reached. */
  get touched(): number {
    return this.#touched;
  }

  /** Deletes the record too. `remove` does that as a write of its own, after its dependents'. */
  async run(remove: () => Promise<unknown>, undoes: string | undefined): Promise<void> {
    await this.#visit(this.#root.table, this.#rootKeys);
    const finishChecks = await this.#startChecks();
    // Only now is it known which of the restricting rows are going too.
    for (const { referrer, parent, keys } of this.#restrictions) {
      if ((await this.#children(referrer, parent, keys, undefined)).length === 0) continue;
      throw stillInUse(this.#root.access.on(referrer.child).reachable ? referrer.child.name : 'other');
    }
    finishChecks.push(...(await this.#startLinkChecks()));
    const isDetachment = ({ shape }: Dependents): boolean => shape.kind === 'update';
    const changes = [...this.#changes.filter(isDetachment), ...this.#changes.filter((each) => !isDetachment(each))];
    const byForeignKey = changes.filter(({ access, parent }) => isAdopted(access.table) && isAdopted(parent));
    const left = (await this.#anyHookPrecedes(byForeignKey)) ? byForeignKey : [];
    for (const change of changes) if (!left.includes(change)) await this.#write(change);
    if (left.length === 0) await remove();
    else
      await deleteParentFirst(this.#context, this.#root, { key: this.#rootKeys[0]!, undoes }, this.#oncePerRow(left));
    for (const finish of finishChecks) await finish();
  }

  /** Applies `onUpdate: set-null` to one reference. */
  async clear(referrer: Referrer): Promise<void> {
    await this.#apply(referrer, this.#root.table, this.#rootKeys, 'update');
    const finishChecks = await this.#startChecks();
    for (const change of this.#changes.splice(0)) await this.#write(change);
    for (const finish of finishChecks) await finish();
  }

  /** Comes before the first write, so that no guard passes because of what the cascade itself has done. */
  async #startChecks(): Promise<FinishCheck[]> {
    const finishChecks: FinishCheck[] = [];
    for (const { access, shape, keys } of this.#changes) {
      if (shape.kind === 'delete') {
        await lockForDelete(this.#context, access, keys);
        await checkDelete(this.#context, access, keys);
        continue;
      }
      const staying = keys.filter((key) => !this.#doomed.has(`${access.table.name} ${idOf(key)}`));
      finishChecks.push(
        await startCheck(
          { context: this.#context, access, shape },
          staying.map((key) => ({ key })),
        ),
      );
    }
    return finishChecks;
  }

  /** A record that stays loses its links to those that go, which is a change that its guards judge. */
  async #startLinkChecks(): Promise<FinishCheck[]> {
    const finishChecks: FinishCheck[] = [];
    for (const { access, keys } of this.#deletions) {
      for (const relation of guardedLinks(this.#context, access)) {
        const found = await this.#stayingLinked(access, relation, keys);
        if (found.length === 0) continue;
        await lockAtOtherEnd(this.#context, access, relation, found);
        // During a wait for its lock, a record may have been deleted, unlinked or hidden.
        const ids = await this.#stayingLinked(access, relation, keys);
        this.#count(ids.length);
        await noteLostLinks(this.#context, access, relation, { deleted: keys.map(idOf), staying: ids });
        finishChecks.push(await startCheckAtOtherEnd(this.#context, access, relation, ids));
      }
    }
    return finishChecks;
  }

  /** Gives ids, and refuses if one is hidden, since a guard's verdict on that record would tell of its values. */
  async #stayingLinked(access: TableAccess, relation: Relation, keys: readonly Key[]): Promise<string[]> {
    const linked = await linkedRecords(this.#context, access, relation, keys, this.#doomed.size + MAX_ROWS + 1);
    const staying = linked.filter(({ id }) => !this.#doomed.has(`${relation.target} ${id}`));
    if (!staying.every(({ isVisible }) => isVisible)) throw this.#hiddenIn(access.access.known(relation.target));
    return staying.map(({ id }) => id);
  }

  #count(touched: number): void {
    this.#touched += touched;
    if (this.#touched <= MAX_ROWS) return;
    throw new PosternError(
      'conflict',
      `This ${this.#cause} would change more than ${MAX_ROWS} other records. Delete some of those first.`,
    );
  }

  /** True if a trigger or a rule runs before one of their parents is deleted, and so may read them. */
  async #anyHookPrecedes(changes: readonly { parent: Table }[]): Promise<boolean> {
    for (const { parent } of changes) {
      const hooks = await hooksOf(this.#context, parent, 'delete');
      if (hooks?.maySkip) return true;
    }
    return false;
  }

  /** A row that one statement detaches twice, or detaches and deletes, has one change row. */
  #oncePerRow(changes: readonly Dependents[]): Dependents[] {
    const seen = new Set(this.#doomed);
    return changes.flatMap((change) => {
      if (change.shape.kind === 'delete') return change;
      const nameOf = (key: Key): string => `${change.access.table.name} ${idOf(key)}`;
      const keys = change.keys.filter((key) => !seen.has(nameOf(key)));
      for (const key of keys) seen.add(nameOf(key));
      return keys.length > 0 ? { ...change, keys } : [];
    });
  }

  async #visit(parent: Table, keys: readonly Key[]): Promise<void> {
    for (const key of keys) this.#doomed.add(`${parent.name} ${idOf(key)}`);
    this.#deletions.push({ access: this.#root.access.on(parent), keys });
    for (const referrer of referrersOf(this.#context.app, parent)) {
      const { onDelete } = referrer.reference;
      if (onDelete === 'cascade') await this.#apply(referrer, parent, keys, 'delete');
      else if (onDelete === 'set-null') await this.#apply(referrer, parent, keys, 'update');
      else this.#restrictions.push({ referrer, parent, keys });
    }
  }

  async #apply(referrer: Referrer, parent: Table, keys: readonly Key[], action: 'update' | 'delete'): Promise<void> {
    const { child } = referrer;
    const children = await this.#children(referrer, parent, keys, action);
    if (children.length === 0) return;
    const access = this.#root.access.on(child);
    const denial = access.whyNotCascade(action);
    if (denial) throw withDenial(this.#forbidden(), denial);
    const detach = action === 'update' ? await detaching(this.#context, referrer, parent, this.#cause) : undefined;
    const guarded = detach?.fields?.find(({ name }) => !access.roleMayWrite(name));
    if (guarded) throw withDenial(this.#forbidden(), access.whyNotWrite(guarded));
    if (!children.every((each) => each.permitted)) {
      const rules = (['read', action] as const).filter((each) => isRuled(access, each));
      throw this.#forbidden().deniedBy(rules.map((each) => rowRuleText(access, each)).join('\nOr: '));
    }
    this.#count(children.length);
    // Rows without a key cannot be addressed, so their table's own foreign key deals with them.
    if (child.key.length === 0) return;
    const childKeys = children.map(({ id }) => parseKey(child, id));
    if (!detach) await this.#visit(child, childKeys);
    this.#changes.push({
      access,
      shape: { ...(detach ?? { kind: 'delete' }), wasPermitted: true },
      keys: childKeys,
      parent,
    });
  }

  /** The live rows that refer to the parents, hidden ones too. With an action they are locked and checked for it. */
  async #children(
    { child, reference }: Referrer,
    parent: Table,
    keys: readonly Key[],
    action: 'update' | 'delete' | undefined,
  ): Promise<Child[]> {
    const { access } = this.#root;
    const [row, parentRow] = [rowOf(child), rowOf(parent)];
    const keyed = child.key.length > 0;
    const hooks = action && isAdopted(child) ? await hooksOf(this.#context, child, action) : undefined;
    // A lock would fail on, or pass over, rows that the database user may not update. Their own write checks them again.
    const mayLock = !hooks || (hooks.mayLock && !hooks.rowSecurity);
    const refers = allEqual(fieldsOf(parentRow, reference.to), fieldsOf(row, reference.from));
    const locks = action && keyed && mayLock;
    const children = select({
      columns: {
        id: keyed ? idText(row) : NULL,
        permitted: action ? and(visible(access, row), permitted(access, action, row)) : FALSE,
      },
      from: stored(row),
      joins: [{ type: 'inner', source: stored(parentRow), on: refers }],
      where: and(hasAnyKey(parentRow, keys), live(row)),
      // A bulk change of the same rows locks them in this order.
      orderBy: locks ? fieldsOf(row, child.key).map((node) => ({ node })) : [],
      limit: this.#doomed.size + (action ? MAX_ROWS : 0) + 1,
      lock: locks ? 'update' : undefined,
    });
    const rows = await runTree<Child>(this.#context, this.#root, children);
    return rows.filter(({ id }) => !this.#doomed.has(`${child.name} ${id}`));
  }

  async #write({ access, shape, keys }: Dependents): Promise<void> {
    const written = await writeRows(this.#context, access, shape, keys, () => this.#forbidden());
    if (written.length < keys.length) throw this.#forbidden();
  }

  #hiddenIn(access: TableAccess): PosternError {
    const denial = access.whyNot('read');
    return denial ? withDenial(this.#forbidden(), denial) : this.#forbidden().deniedBy(rowRuleText(access, 'read'));
  }

  #forbidden(): PosternError {
    const message = `${this.#cause === 'delete' ? 'Deleting' : 'Updating'} this ${this.#root.table.name} record would also change records that you may not change. Ask someone who may.`;
    return new PosternError('forbidden', message);
  }
}
