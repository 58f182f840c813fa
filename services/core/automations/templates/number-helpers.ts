import { invalidInput } from '../../../../shared/errors.js';
import type { Helper } from './helpers.js';
import { toNumber, toText } from './values.js';

/** Drops the binary noise in a result such as 0.1 + 0.2. */
const arithmetic =
  (operate: (left: number, right: number) => number): Helper =>
  (left, right) => {
    const result = toNumber(operate(toNumber(left), toNumber(right)));
    return Number.isInteger(result) ? result : Number(result.toPrecision(15));
  };

/** Intl rounds the decimal digits, so 1.005 gives 1.01 where `Number.toFixed` gives 1.00. */
function format(value: unknown, options: Intl.NumberFormatOptions): string {
  const number = toNumber(value);
  try {
    return new Intl.NumberFormat('en-US', options).format(`${number}`);
  } catch {
    throw invalidInput(options.currency === undefined ? 'needs 0 to 20 digits' : 'needs a currency code such as EUR');
  }
}

function toFixed(value: unknown, digits: unknown = 0): string {
  const places = toNumber(digits);
  return format(value, { minimumFractionDigits: places, maximumFractionDigits: places, useGrouping: false });
}

export const numberHelpers: Readonly<Record<string, Helper>> = {
  add: arithmetic((left, right) => left + right),
  subtract: arithmetic((left, right) => left - right),
  multiply: arithmetic((left, right) => left * right),
  divide: arithmetic((left, right) => (right === 0 ? 0 : left / right)),
  modulo: arithmetic((left, right) => (right === 0 ? 0 : left % right)),
  ceil: (value) => Math.ceil(toNumber(value)),
  floor: (value) => Math.floor(toNumber(value)),
  round: (value, digits = 0) => Number(toFixed(value, digits)),
  toFixed,
  formatCurrency: (value, code = 'USD') => format(value, { style: 'currency', currency: toText(code) }),
};
