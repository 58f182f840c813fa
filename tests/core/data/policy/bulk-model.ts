import { Refused } from './model.js';
import { WriteModel } from './write-model.js';
import type { World } from './worlds.js';

/** A constant, or a field of the record as the caller sees it. */
export type Term = { value: unknown } | { field: string; plus?: number };

export interface BulkCall {
  kind: string;
  verb: 'update' | 'delete';
  filter: { field: string; op: string; value?: unknown; values?: string[] }[];
  set: Record<string, Term>;
  dryRun: boolean;
}

export const MAX_ROWS = 6;

/** A bulk change is the single writes in key order, with values from before the first, and all or nothing. */
export class BulkModel extends WriteModel {
  /** The record that the error must name. */
  failedId: string | undefined;

  /** SQL reaches only the tables that can be listed. */
  checkPath(kind: string, path: string) {
    const [relation, name] = path.split('.');
    if (name && !this.offers(this.cross(kind, relation!), 'list')) throw new Refused('invalid_input');
    this.check(kind, path);
  }

  valueOf(kind: string, row: any, term: Term) {
    if ('value' in term) return term.value;
    const [value] = this.valuesAt(kind, row, term.field, 'set');
    return value !== null && term.plus ? value + term.plus : value;
  }

  matching({ kind, verb, filter, set }: BulkCall) {
    const isOpen = this.surface === 'api' || this.world.rules[kind].aiAccess?.bulk;
    if (!isOpen || !this.offers(kind, 'list') || !this.offers(kind, verb)) throw new Refused('forbidden');
    this.checkWritable(kind, set);
    for (const term of [...filter, ...Object.values(set)]) if ('field' in term) this.checkPath(kind, term.field);
    const rows = this.select(kind, { filter });
    if (this.surface === 'mcp' && rows.length > MAX_ROWS) this.refuse('invalid_input', 'too many');
    return rows.map((row) => {
      const data = Object.entries(set).map(([name, term]) => [name, this.valueOf(kind, row, term)]);
      return { id: row.id as string, data: Object.fromEntries(data) };
    });
  }

  sample(kind: string, matches: { id: string }[]) {
    this.judgedRows = this.world.rows;
    return matches.slice(0, 3).map(({ id }) => {
      const row = this.visible(kind).find((each) => each.id === id);
      return row ? this.record(kind, row) : { id };
    });
  }

  change(call: BulkCall) {
    const { kind, verb, dryRun } = call;
    const matches = this.matching(call);
    const before = this.sample(kind, matches);
    for (const [index, match] of matches.entries()) {
      this.failedId = match.id;
      this.judgedRows = structuredClone(this.world.rows);
      if (index > 0) this.events.add('later record refused');
      this[verb](kind, match);
    }
    this.failedId = undefined;
    this.events.delete('later record refused');
    if (matches.length > 1) this.events.add(dryRun ? 'dry run' : `${verb} of several`);
    return {
      count: matches.length,
      sample: verb === 'delete' ? before : this.sample(kind, matches),
      ...(dryRun && { dryRun }),
    };
  }

  /** Whether the record that failed would have passed as the call's only one, on the rows from before. */
  passesAlone(call: BulkCall, rows: World['rows']) {
    const alone = new BulkModel({ ...this.world, rows: structuredClone(rows) }, this.role, this.surface);
    return typeof alone.bulk({ ...call, filter: [{ field: 'id', op: 'in', values: [this.failedId!] }] }) !== 'string';
  }

  /** The result, or the error's code. */
  bulk(call: BulkCall) {
    const rows = structuredClone(this.world.rows);
    let outcome: ReturnType<BulkModel['change']> | string;
    try {
      outcome = this.change(call);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      outcome = error.message;
      const last = [...this.events].at(-1);
      if (this.events.has('later record refused') && this.passesAlone(call, rows))
        this.events.add(`${last} in its turn`);
    }
    if (call.dryRun || typeof outcome === 'string') {
      this.world.rows = rows;
      this.changes.length = 0;
    }
    return outcome;
  }
}
