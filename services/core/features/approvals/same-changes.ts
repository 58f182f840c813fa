import type { App, Table } from '../../model/app.js';
import { DAY_MS } from '../../model/duration.js';
import { referencesOf } from '../../model/references.js';
import { chosenNames, isLinks, linksIn } from '../undo/images.js';
import type { Image } from '../undo/model.js';
import { recordName } from './changes.js';
import type { Change } from './model.js';

/** When a call began, and when it had made its changes, in `Date.now()` terms. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

export interface Attempt extends Span {
  readonly changes: readonly Change[];
}

/** Allows for the clocks of different machines, and for times that are rounded to a second. */
const CLOCK_SLACK_MS = 2000;
const TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d/;
const DATE = /^\d{4}-\d\d-\d\d$/;
/** Splits a text around its times, dates, UUIDs and whole numbers. */
const GENERATED_PART =
  /([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::\d\d)?)?)?|\d+)/;

const dayIn = (timeZone: string, ms: number): number => Date.parse(new Date(ms).toLocaleDateString('sv', { timeZone }));

/** The table whose ids the field or the list of links holds. */
function targetOf(table: Table, name: string): string | undefined {
  if (isLinks(table, name)) return table.relations.get(name)!.target;
  return referencesOf(table).find(({ from }) => from.length === 1 && from[0]!.name === name)?.target;
}

/** Compares two attempts at one call, apart from what the server generates: the ids of new records, and the time. */
class Comparison {
  readonly #app: App;
  /** By each new record's name in the first attempt, its id in the second. */
  readonly #newIds = new Map<string, string>();
  readonly #idPairs = new Set<string>();
  readonly #elapsed: Span;
  readonly #elapsedDays: readonly number[];

  constructor(app: App, shown: Attempt, made: Attempt) {
    this.#app = app;
    const created = ({ changes }: Attempt): Change[] => changes.filter(({ operation }) => operation === 'create');
    const again = created(made);
    for (const [index, { table, recordId }] of created(shown).entries()) {
      if (again[index]?.table !== table) continue;
      this.#newIds.set(recordName(table, recordId), again[index].recordId);
      this.#idPairs.add(`${recordId} ${again[index].recordId}`);
    }
    this.#elapsed = { from: made.from - shown.to - CLOCK_SLACK_MS, to: made.to - shown.from + CLOCK_SLACK_MS };
    // A step's `today` goes by UTC, and SQL's by the app's zone.
    this.#elapsedDays = ['UTC', app.timeZone].map((zone) => (dayIn(zone, made.to) - dayIn(zone, shown.to)) / DAY_MS);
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
    const target = targetOf(table, name);
    if (target && isLinks(table, name)) {
      const [ids, idsNow] = [[...linksIn(shown, name)], linksIn(made, name)];
      return ids.length === idsNow.size && ids.every((id) => idsNow.has(this.idNow(target, id)));
    }
    if (earlier === now) return true;
    if (target) return this.#newIds.get(recordName(target, String(JSON.parse(earlier)))) === String(JSON.parse(now));
    const [parts, partsNow] = [earlier.split(GENERATED_PART), now.split(GENERATED_PART)];
    const mayHoldIds = ['text', 'id', 'json'].includes(table.fields.get(name)?.type.kind ?? '');
    const agrees = (part: string, index: number): boolean =>
      part === partsNow[index] ||
      (mayHoldIds && this.#idPairs.has(`${part} ${partsNow[index]}`)) ||
      this.#movedWithClock(part, partsNow[index]!);
    return parts.length === partsNow.length && parts.every(agrees);
  }

  #movedWithClock(earlier: string, now: string): boolean {
    const shift = Date.parse(now) - Date.parse(earlier);
    if (DATE.test(earlier) && DATE.test(now)) return this.#elapsedDays.includes(shift / DAY_MS);
    return TIME.test(earlier) && TIME.test(now) && shift >= this.#elapsed.from && shift <= this.#elapsed.to;
  }
}

/** Whether a call has made the changes that were shown. A cascade may take its records in another order. */
export function areSameChanges(app: App, shown: Attempt, made: Attempt): boolean {
  if (shown.changes.length !== made.changes.length) return false;
  const comparison = new Comparison(app, shown, made);
  const byRecord = new Map<string, Change[]>();
  for (const change of made.changes) {
    const record = recordName(change.table, change.recordId);
    if (!byRecord.get(record)?.push(change)) byRecord.set(record, [change]);
  }
  const seen = new Map<string, number>();
  return shown.changes.every((change) => {
    const record = recordName(change.table, comparison.idNow(change.table, change.recordId));
    const earlier = seen.get(record) ?? 0;
    seen.set(record, earlier + 1);
    const counterpart = byRecord.get(record)?.[earlier];
    return counterpart !== undefined && comparison.isSame(change, counterpart, earlier === 0);
  });
}
