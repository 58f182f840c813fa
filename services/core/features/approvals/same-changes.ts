import type { App, Field, Table } from '../../model/app.js';
import { referencesOf } from '../../model/references.js';
import { chosenNames, isLinks, linksIn } from '../undo/images.js';
import type { Image } from '../undo/model.js';
import { recordName } from './changes.js';
import type { Clock } from './clock.js';
import type { Change } from './model.js';

/** Splits a text around its times, dates, UUIDs and whole numbers. */
const GENERATED_PART =
  /([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::\d\d)?)?)?|\d+)/;
const NAMED_AS_ID = /(^|_)(id|number)$|[a-z](Id|Number)$/;

/** The parts in which two texts differ, as pairs. Undefined if they differ in form. */
function differences(earlier: string, now: string): [string, string][] | undefined {
  const [parts, partsNow] = [earlier.split(GENERATED_PART), now.split(GENERATED_PART)];
  if (parts.length !== partsNow.length) return undefined;
  return parts.map((part, index): [string, string] => [part, partsNow[index]!]).filter(([one, other]) => one !== other);
}

/** A quantity may go from 7 to 8 just as a new record's id does, so a number holds an id only if its name says so. */
const mayHoldIds = ({ name, type }: Field): boolean =>
  ['text', 'id', 'json'].includes(type.kind) || NAMED_AS_ID.test(name);

/** The table whose ids the field or the list of links holds. */
function targetOf({ tables }: App, table: Table, name: string): string | undefined {
  if (isLinks(table, name)) return table.relations.get(name)!.target;
  return referencesOf(table).find(
    ({ from, to, target }) => from.length === 1 && from[0]!.name === name && to[0] === tables.get(target)!.key[0],
  )?.target;
}

/** Compares two attempts at one call, apart from what the server generates: the ids and numbers of new records, and the time. */
class Comparison {
  readonly #app: App;
  readonly #clock: Clock;
  /** By each new record's name in the first attempt, its id in the second. */
  readonly #newIds = new Map<string, string>();
  /** Each part of a value that the server gave a new record, joined to what it gave the second time. */
  readonly #generated = new Set<string>();

  constructor(app: App, shown: readonly Change[], made: readonly Change[], clock: Clock) {
    this.#app = app;
    this.#clock = clock;
    const isCreate = ({ operation }: Change): boolean => operation === 'create';
    const again = made.filter(isCreate);
    for (const [index, first] of shown.filter(isCreate).entries()) {
      if (again[index]?.table === first.table) this.#pair(first, again[index]);
    }
  }

  #pair(first: Change, second: Change): void {
    this.#newIds.set(recordName(first.table, first.recordId), second.recordId);
    for (const { name } of this.#app.tables.get(first.table)!.fields.values()) {
      if (first.fields.includes(name)) continue;
      for (const pair of differences(first.after[name] ?? '', second.after[name] ?? '') ?? [])
        this.#generated.add(pair.join());
    }
  }

  idNow(table: string, id: string): string {
    return this.#newIds.get(recordName(table, id)) ?? id;
  }

  /** `isFirst` is false once the call itself has changed the record, so that it may hold generated values already. */
  isSame(shown: Change, made: Change, isFirst: boolean): boolean {
    if (shown.operation !== made.operation || shown.fields.join() !== made.fields.join()) return false;
    const table = this.#app.tables.get(made.table)!;
    const names = made.operation === 'delete' ? chosenNames(table, shown.before) : shown.fields;
    return names.every(
      (name) =>
        (isFirst ? shown.before[name] === made.before[name] : this.#agree(table, name, shown.before, made.before)) &&
        this.#agree(table, name, shown.after, made.after),
    );
  }

  #agree(table: Table, name: string, shown: Image, made: Image): boolean {
    const [earlier = 'null', now = 'null'] = [shown[name], made[name]];
    const target = targetOf(this.#app, table, name);
    if (target && isLinks(table, name)) {
      const [ids, idsNow] = [[...linksIn(shown, name)], linksIn(made, name)];
      return ids.length === idsNow.size && ids.every((id) => idsNow.has(this.idNow(target, id)));
    }
    if (earlier === now) return true;
    if (target) return this.#newIds.get(recordName(target, String(JSON.parse(earlier)))) === String(JSON.parse(now));
    const field = table.fields.get(name);
    if (!field) return false;
    const isGenerated = (pair: [string, string]): boolean =>
      (mayHoldIds(field) && this.#generated.has(pair.join())) || this.#clock.hasMoved(...pair);
    const agree = (one: string, other: string): boolean => differences(one, other)?.every(isGenerated) ?? false;
    return agree(earlier, now) || agree(...this.#clock.withoutOwnTimes(earlier, now));
  }
}

/** Whether a call has made the changes that were shown. A cascade may take its records in another order. */
export function areSameChanges(app: App, shown: readonly Change[], made: readonly Change[], clock: Clock): boolean {
  if (shown.length !== made.length) return false;
  const comparison = new Comparison(app, shown, made, clock);
  const byRecord = new Map<string, Change[]>();
  for (const change of made) {
    const record = recordName(change.table, change.recordId);
    if (!byRecord.get(record)?.push(change)) byRecord.set(record, [change]);
  }
  const seen = new Map<string, number>();
  return shown.every((change) => {
    const record = recordName(change.table, comparison.idNow(change.table, change.recordId));
    const earlier = seen.get(record) ?? 0;
    seen.set(record, earlier + 1);
    const counterpart = byRecord.get(record)?.[earlier];
    return counterpart !== undefined && comparison.isSame(change, counterpart, earlier === 0);
  });
}
