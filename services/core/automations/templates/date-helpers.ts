import { invalidInput } from '../../../../shared/errors.js';
import type { Helper } from './helpers.js';
import { isEmpty, toNumber, toText } from './values.js';

const DAY_MS = 86_400_000;
const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;
/** Where each token's digits are in `toISOString()`. */
const TOKENS: Readonly<Record<string, readonly [number, number]>> = {
  YYYY: [0, 4],
  YY: [2, 4],
  MM: [5, 7],
  DD: [8, 10],
  HH: [11, 13],
  mm: [14, 16],
  ss: [17, 19],
  SSS: [20, 23],
};
const TOKEN = new RegExp(Object.keys(TOKENS).join('|'), 'g');

/** A time without a zone is UTC, whatever the host's zone. */
function toMillis(value: unknown): number {
  const [, day = '', time = '00:00', zone = 'Z'] = ISO_8601.exec(toText(value)) ?? [];
  const millis = Date.parse(`${day}T${time}${zone}`);
  // Date.parse would roll 30 February over into March.
  if (Number.isNaN(millis) || !toIso(Date.parse(day)).startsWith(day)) throw invalidInput('needs an ISO 8601 date');
  return millis;
}

function toIso(millis: number): string {
  const date = new Date(millis);
  const year = date.getUTCFullYear();
  if (!(year >= 0 && year <= 9999)) throw invalidInput('needs a date before the year 10000');
  return date.toISOString();
}

/** A bare date stays a bare date, so that it still fits a date field. */
function addDays(value: unknown, days: number): string {
  const moved = toIso(toMillis(value) + days * DAY_MS);
  return toText(value).length === 10 ? moved.slice(0, 10) : moved;
}

const now = (): string => new Date().toISOString();

export const dateHelpers: Readonly<Record<string, Helper>> = {
  now,
  currentDateTime: now,
  today: () => now().slice(0, 10),
  formatDate: (value, layout = 'YYYY-MM-DD') => {
    if (isEmpty(value)) return '';
    const iso = toIso(toMillis(value));
    return toText(layout).replaceAll(TOKEN, (token) => iso.slice(...(TOKENS[token] ?? [])));
  },
  addDays: (value, days) => addDays(value, toNumber(days)),
  subtractDays: (value, days) => addDays(value, -toNumber(days)),
  dateDiff: (later, earlier) => Math.trunc((toMillis(later) - toMillis(earlier)) / DAY_MS),
};
