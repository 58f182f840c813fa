import type { App } from '../../model/app.js';
import { DAY_MS } from '../../model/duration.js';
import type { SpellTime } from './model.js';

/** When a call began, and when it had made its changes, in `Date.now()` terms. */
interface Span {
  readonly from: number;
  readonly to: number;
}

/** Allows for the clocks of different machines, and for times that are rounded to a second. */
const SLACK_MS = 2000;
const TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d/;
const DATE = /^\d{4}-\d\d-\d\d$/;
/** What SQL and templates call the present. */
const NAMES_THE_PRESENT = /\b(now|today|current_?(date|time)\w*|localtime\w*)\b/i;

const dayIn = (timeZone: string, ms: number): number => Date.parse(new Date(ms).toLocaleDateString('sv', { timeZone }));

/** By each text that a moment of the span is spelt as, the number of its layout. The longest come first. */
function spellingsIn({ from, to }: Span, spellTime: SpellTime | undefined): Map<string, number> {
  const spellings = new Map<string, number>();
  for (let ms = from - SLACK_MS; spellTime && ms <= to + SLACK_MS; ms += 1000) {
    spellTime(ms).forEach((text, layout) => spellings.set(text, layout));
  }
  return new Map([...spellings].sort(([one], [other]) => other.length - one.length));
}

/** No stored text holds a null character. */
function withoutSpellings(text: string, spellings: ReadonlyMap<string, number>): string {
  for (const [spelling, layout] of spellings) text = text.replaceAll(spelling, '\0'.repeat(layout + 1));
  return text;
}

/** Tells which differences between two attempts at a call are only the time that has passed. */
export class Clock {
  readonly #elapsed: Span;
  readonly #elapsedDays: readonly number[];
  readonly #spellings: readonly [Map<string, number>, Map<string, number>];

  /** `texts` are the call's arguments and steps. */
  constructor({ timeZone }: App, shown: Span, made: Span, texts: readonly string[], spellTime: SpellTime | undefined) {
    this.#elapsed = { from: made.from - shown.to - SLACK_MS, to: made.to - shown.from + SLACK_MS };
    // A step's `today` goes by UTC, and SQL's by the app's zone. A call that uses neither copies its dates, and one of
    // those may well have been put off by a day overnight.
    const zones = texts.some((text) => NAMES_THE_PRESENT.test(text)) ? ['UTC', timeZone] : [];
    this.#elapsedDays = zones.map((zone) => (dayIn(zone, made.to) - dayIn(zone, shown.to)) / DAY_MS);
    this.#spellings = [spellingsIn(shown, spellTime), spellingsIn(made, spellTime)];
  }

  /** For a time or a date in ISO form. */
  hasMoved(earlier: string, now: string): boolean {
    const shift = Date.parse(now) - Date.parse(earlier);
    if (DATE.test(earlier) && DATE.test(now)) return this.#elapsedDays.includes(shift / DAY_MS);
    return TIME.test(earlier) && TIME.test(now) && shift >= this.#elapsed.from && shift <= this.#elapsed.to;
  }

  /** The two texts, each with a mark where it has its own attempt's time in one of the call's layouts. */
  withoutOwnTimes(earlier: string, now: string): [string, string] {
    return [withoutSpellings(earlier, this.#spellings[0]), withoutSpellings(now, this.#spellings[1])];
  }
}
