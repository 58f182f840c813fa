import { evaluate } from './evaluate.js';
import { Model, Refused } from './model.js';
import { sourcesOf, sourcesOfRule } from './sources.js';
import { LINKS, POINTERS } from './worlds.js';

const byNumber = (a: string, b: string) => Number(a) - Number(b);

/** The documented rules for writes. It changes the world's rows, and lists the change rows that must be stored. */
export class WriteModel extends Model {
  readonly changes: any[] = [];
  /** The messages of the guards that refuse the call. */
  readonly guardMessages: string[] = [];
  dueGuards: any[] = [];

  refuse(code: string, event: string): never {
    this.events.add(event);
    throw new Refused(code);
  }

  earlier = (kind: string, { id }: any) => this.judgedRows[kind]!.find((row) => row.id === id) ?? null;

  /** Every id that a row is linked to, whoever asks. */
  linksOf(kind: string, row: any): string[] {
    if (kind === 'items') return row.tags;
    return this.world.rows.items!.filter(({ tags }) => tags.includes(row.id)).map(({ id }) => id);
  }

  guardsOf(kind: string): any[] {
    return this.world.rules[kind].guards ?? [];
  }

  /** `cause` is the operation itself, or what the call has set off. */
  faceGuards(kind: string, operation: string, row: any, cause = operation, only = (_guard: any) => true) {
    const rows = { old: this.earlier(kind, row), new: operation === 'delete' ? null : row };
    for (const guard of this.guardsOf(kind)) {
      if (guard.operations.includes(operation) && only(guard)) this.dueGuards.push({ guard, rows, cause });
    }
  }

  judgeDue(only: (due: any) => boolean) {
    const scope = { view: this.systemView, viewAfter: this.viewOfAll(() => this.world.rows), caller: this.caller };
    const judged = this.dueGuards
      .filter(only)
      .map((due) => ({ ...due, result: evaluate(due.guard.allow, { ...scope, rows: due.rows }) }));
    this.dueGuards = this.dueGuards.filter((due) => !only(due));
    return judged;
  }

  /** A guard sees `new` as the whole write leaves it, so guards wait until its links or its cascade are done. */
  checkGuards(only = (_due: any) => true) {
    const judged = this.judgeDue(only);
    const failing = judged.filter(({ result }) => result !== true);
    for (const { cause } of failing.length === 0 ? judged : []) this.events.add(`guard allows ${cause}`);
    if (failing.length === 0) return;
    this.guardMessages.push(...failing.map(({ guard }) => guard.message));
    if (this.role === 'admin') this.events.add('guard refuses an admin');
    if (failing.every(({ result }) => result === null)) this.events.add('guard refuses on null');
    this.refuse('forbidden', `guard refuses ${failing[0].cause}`);
  }

  image(kind: string, row: any, withLinks = false) {
    const { tags: _tags, deleted: _deleted, ...stored } = row;
    return withLinks ? { ...stored, [LINKS[kind]!.name]: this.linksOf(kind, row).toSorted(byNumber) } : stored;
  }

  log(kind: string, operation: string, before: any, after: any) {
    const [table, caller] = [kind + this.world.index, `token:${this.role}`];
    this.changes.push({ table, id: (before ?? after).id, operation, caller, before, after });
  }

  /** Whether a change of this end's links is an update of the records at the other end. */
  changesOtherEnd = (kind: string) => kind === 'tags' || this.world.declaredTwice;

  /** Which guards at the other end have a say in a change of this end's links. */
  judgesLinksFrom = (kind: string) => (guard: any) =>
    this.changesOtherEnd(kind) || sourcesOf(this.world, guard.allow).includes('links');

  roleWrites(kind: string, name: string) {
    const rule = this.fieldRule(kind, name);
    return this.granted(rule.write ?? rule.read);
  }

  checkLinksWritable(kind: string) {
    const { name, target } = LINKS[kind]!;
    if (!this.seesLinks(kind)) throw new Refused('invalid_input');
    if (!this.roleWrites(kind, name) || !this.roleWrites(target, LINKS[target]!.name)) throw new Refused('forbidden');
  }

  checkWritable(kind: string, data: any) {
    for (const name of Object.keys(data)) {
      if (name === LINKS[kind]?.name) this.checkLinksWritable(kind);
      else if (!this.roleWrites(kind, name) || !this.listed(kind, name) || this.sourceOf(kind, name)) {
        if (this.sourceOf(kind, name)) this.events.add('masked field refused');
        const advertised = this.surface === 'mcp' && this.world.rules[kind].aiAccess.fieldExposure === 'all';
        throw new Refused(advertised || this.sees(kind, name) ? 'forbidden' : 'invalid_input');
      }
    }
  }

  checkPointer(kind: string, data: any, earlier?: any) {
    const { name, target } = POINTERS[kind] ?? {};
    if (!name || !data[name] || (earlier?.[name] === data[name] && this.sees(kind, name))) return;
    if (!this.visible(target!).some(({ id }) => id === data[name])) throw new Refused('invalid_input');
  }

  /** Runs a check against the rows as they now are. */
  afterwards<Result>(check: () => Result) {
    const before = this.judgedRows;
    this.judgedRows = this.world.rows;
    const result = check();
    this.judgedRows = before;
    return result;
  }

  /** Links change once their record is written. Those that the caller cannot see then stay as they are. */
  setLinks(kind: string, row: any, ids: string[]) {
    const { target } = LINKS[kind]!;
    const others = this.afterwards(() => this.visible(target));
    if (!ids.every((id) => others.some((other) => other.id === id))) throw new Refused('invalid_input');
    const changed = others.filter(({ id }) => ids.includes(id) !== this.linksOf(kind, row).includes(id));
    const updatesThem = this.changesOtherEnd(kind);
    if (updatesThem) this.checkOtherEnd(target, changed);
    for (const other of changed) {
      const before = this.image(target, other, true);
      const [item, tag] = kind === 'items' ? [row, other] : [other, row];
      item.tags = ids.includes(other.id) ? [...item.tags, tag.id] : item.tags.filter((id: string) => id !== tag.id);
      this.events.add(`link from ${kind}`);
      this.faceGuards(target, 'update', other, 'link', this.judgesLinksFrom(kind));
      if (updatesThem) this.log(target, 'update', before, this.image(target, other, true));
    }
    if (updatesThem && sourcesOfRule(this.world, target, 'update').includes('links'))
      this.checkOtherEnd(target, changed);
  }

  checkOtherEnd(kind: string, rows: any[]) {
    for (const row of rows) {
      if (!this.may(kind, 'update')) this.refuse('forbidden', 'link refused by a table rule');
      if (!this.offers(kind, 'update')) this.refuse('forbidden', 'link refused by aiAccess');
      if (!this.afterwards(() => this.permits(kind, 'update', row)))
        this.refuse('forbidden', 'link refused by a row rule');
    }
  }

  checkResult(kind: string, operation: string, row: any) {
    const { follow } = this.world.rules[kind].rowLevelPermissions;
    const hasMoved = follow && operation === 'update' && this.earlier(kind, row)[follow] !== row[follow];
    if (hasMoved && this.role !== 'admin')
      this.events.add(this.parentRefusal(kind, operation, row) ? 'new parent refused' : 'new parent');
    if (!this.permits(kind, operation, row)) this.refuse('forbidden', `${operation} refused for its result`);
  }

  save(kind: string, operation: string, row: any, data: any) {
    const { [LINKS[kind]?.name ?? '']: links, ...values } = data;
    const before = operation === 'create' ? null : this.image(kind, row, links !== undefined);
    Object.assign(row, values);
    // A rule that reads links is judged with the new ones. If the row could then vouch for itself, it is judged twice.
    const sources = sourcesOfRule(this.world, kind, operation);
    const awaitsLinks = links && sources.includes('links');
    if (!awaitsLinks || sources.includes(kind)) this.checkResult(kind, operation, row);
    this.faceGuards(kind, operation, row);
    if (links) this.setLinks(kind, row, links);
    if (awaitsLinks) this.afterwards(() => this.checkResult(kind, operation, row));
    this.checkGuards();
    this.log(kind, operation, before, this.image(kind, row, links !== undefined));
    return {
      record: this.afterwards(() => (this.permits(kind, 'read', row) ? this.record(kind, row) : { id: row.id })),
    };
  }

  create(kind: string, { data }: any, id: string) {
    this.checkWritable(kind, data);
    this.checkPointer(kind, data);
    const empty = { items: { team: null, tags: [] }, tags: { origin: null } }[kind];
    const owner = this.caller[this.world.defaults[kind]!] ?? null;
    if (owner && !('owner' in data)) this.events.add(`default from ${this.world.defaults[kind]}`);
    const row = { id, name: null, size: null, owner, deleted: false, ...empty };
    this.world.rows[kind]!.push(row);
    return this.save(kind, 'create', row, data);
  }

  checkStored(kind: string, action: string, row: any) {
    if (this.permits(kind, action, row)) return;
    const { follow } = this.world.rules[kind].rowLevelPermissions;
    if (follow && this.parentRefusal(kind, action, row)) this.events.add('old parent refused');
    throw new Refused('forbidden');
  }

  update(kind: string, { id, data }: any) {
    this.checkWritable(kind, data);
    const row = this.find(kind, id);
    this.checkStored(kind, 'update', row);
    this.checkPointer(kind, data, row);
    return this.save(kind, 'update', row, data);
  }

  checkCascade(kind: string, action: string, row: any) {
    const operations = this.surface === 'mcp' ? this.world.rules[kind].aiAccess?.operations : undefined;
    const mayClear = action === 'delete' || this.roleWrites(kind, POINTERS[kind]!.name);
    if (!mayClear || !this.permits(kind, 'read', row) || !this.permits(kind, action, row)) {
      this.refuse('forbidden', 'cascade refused by a rule');
    }
    if (operations && !operations.includes(action)) this.refuse('forbidden', 'cascade refused by aiAccess');
    this.faceGuards(kind, action, row, action === 'update' ? 'set-null' : 'cascade');
  }

  /** Deletes a row and what hangs on it. Gives whether some row restricts that. */
  remove(kind: string, row: any): boolean {
    row.deleted = true;
    this.log(kind, 'delete', this.image(kind, row), null);
    const [childKind, pointer] = Object.entries(POINTERS).find(([, { target }]) => target === kind) ?? [];
    const onDelete = childKind && this.world.onDelete[childKind];
    if (!pointer || !onDelete) return false;
    const children = this.world.rows[childKind]!.filter((child) => !child.deleted && child[pointer.name] === row.id);
    if (onDelete === 'restrict') return children.length > 0;
    const restricted = children.map((child) => {
      this.checkCascade(childKind, onDelete === 'cascade' ? 'delete' : 'update', child);
      this.events.add(onDelete);
      if (onDelete === 'cascade') return this.remove(childKind, child);
      const before = this.image(childKind, child);
      child[pointer.name] = null;
      if (!this.permits(childKind, 'update', child)) this.refuse('forbidden', 'set-null refused for its result');
      this.log(childKind, 'update', before, this.image(childKind, child));
      return false;
    });
    return restricted.includes(true);
  }

  /** The records that stay, and were linked to one of this kind that the call has deleted, face their guards. */
  loseLinks(kind: string) {
    const { target } = LINKS[kind]!;
    const applies = this.judgesLinksFrom(kind);
    if (!this.guardsOf(target).some((guard: any) => guard.operations.includes('update') && applies(guard))) return;
    const gone = this.world.rows[kind]!.filter((row) => row.deleted && !this.earlier(kind, row).deleted);
    const ids = gone.flatMap((row) => this.linksOf(kind, row));
    for (const other of this.world.rows[target]!.filter(({ id, deleted }) => !deleted && ids.includes(id))) {
      if (!this.permits(target, 'read', this.earlier(target, other))) this.refuse('forbidden', 'hidden link');
      this.faceGuards(target, 'update', other, 'lost link', applies);
    }
  }

  delete(kind: string, { id }: any) {
    const row = this.find(kind, id);
    this.checkStored(kind, 'delete', row);
    this.faceGuards(kind, 'delete', row);
    this.checkGuards();
    const isRestricted = this.remove(kind, row);
    this.checkGuards(({ cause }) => cause === 'cascade');
    if (isRestricted) this.refuse('conflict', 'restrict');
    for (const linked of Object.keys(LINKS)) this.loseLinks(linked);
    this.checkGuards();
    return { id, deleted: true };
  }

  /** Runs calls as one transaction, and gives their results or the error code. The database chooses `newIds`. */
  transact(calls: any[], newIds: (string | undefined)[], keep = true) {
    const rows = structuredClone(this.world.rows);
    const rollBack = () => {
      this.judgedRows = this.world.rows = rows;
      this.changes.length = 0;
    };
    const results: any[] = [];
    try {
      for (const [index, { kind, verb, args }] of calls.entries()) {
        if (!this.offers(kind, verb)) throw new Refused('forbidden');
        const id = args.id?.$result === 0 ? (results[0].record ?? results[0]).id : args.id;
        this.judgedRows = structuredClone(this.world.rows);
        results.push(this[verb as 'create'](kind, { ...args, id }, newIds[index] ?? String(1e6 + index)));
      }
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      if (results.length > 0) this.events.add('batch refused midway');
      rollBack();
      return error.message;
    }
    if (!keep) rollBack();
    return results;
  }

  /** A batch tool knows only the tools that its caller has, and is itself missing without any. */
  batch(calls: any[], newIds: (string | undefined)[], dryRun: boolean) {
    if (this.surface === 'mcp' && !calls.every(({ kind, verb }) => this.offers(kind, verb))) return 'invalid_input';
    const results = this.transact(calls, newIds, !dryRun);
    if (typeof results === 'string') return results;
    this.events.add(dryRun ? 'dry run' : 'batch');
    return { results, ...(dryRun && { dryRun }) };
  }
}
