import { Decimal } from 'decimal.js';

/** From here on JavaScript prints an exponent, as whoever wrote such a number did. */
const EXPONENT_FORM = 1e21;
const DOUBLE_DIGITS = 17;
/** Spares most results the full scan: only a number with 16 characters or an exponent can lose digits. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+[eE])/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;

/** Whether parsing may have changed the whole number that was sent. */
export function mayBeRounded(number: number): boolean {
  const size = Math.abs(number);
  return !Number.isFinite(size) || (size > Number.MAX_SAFE_INTEGER && size < EXPONENT_FORM);
}

function survivesParsing(text: string): boolean {
  const [exact, parsed] = [new Decimal(text), Number(text)];
  if (!/e/i.test(text)) return exact.eq(parsed) && !mayBeRounded(parsed);
  // PostgreSQL prints some floats with more digits than JavaScript does: 1e23 is 9.999999999999999e+22.
  return exact.eq(parsed) || (exact.sd() <= DOUBLE_DIGITS && exact.eq(parsed.toPrecision(exact.sd())));
}

/** Turns each number that a client's JSON parser would round into a string, as big integers and decimals already are. */
export function withExactNumbers(json: string): string {
  if (!LONG_NUMBER.test(json)) return json;
  return json.replace(STRING_OR_NUMBER, (token, number: string | undefined) =>
    number === undefined || survivesParsing(number) ? token : `"${number}"`,
  );
}
