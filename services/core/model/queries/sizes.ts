import { LIMITS } from '../../../../shared/limits.js';
import { ExpressionError } from '../expressions/errors.js';
import type { Term } from '../expressions/term.js';
import { literal, systemCall } from '../tree/build.js';
import type { Node } from '../tree/nodes.js';
import { SIZE_ARGUMENTS } from './known-functions.js';

// PostgreSQL has no limit on the memory of one value short of a gigabyte. The functions here raise an error sooner.

/** For the result of whatever can make a value larger than those that it was given. */
export const bounded = (value: Node, bytes: number = LIMITS.sqlValueBytes): Node =>
  systemCall('bounded', value, literal(bytes));

/** `%s` and its like, with no width that is an argument or has many digits. */
const MODEST_FORMAT = /^(?:[^%]|%%|%(?:\d+\$)?-?\d{0,3}[sIL])*$/;
const MAX_PLACEHOLDERS = 100;

function checkFormat(text: string | undefined): void {
  if (text !== undefined && MODEST_FORMAT.test(text) && text.split('%').length <= MAX_PLACEHOLDERS) return;
  throw new ExpressionError('the first argument of format must be written out, with widths under 1000');
}

/** The function's arguments, with a limit on each that says how large its result is. */
export function limitedArguments(name: string, terms: readonly Term[]): Node[] {
  if (name === 'format') checkFormat(terms[0]?.text);
  return terms.map(({ node }, index) => {
    const kind = SIZE_ARGUMENTS.get(name)?.[index];
    if (kind === 'count') return systemCall('small_count', node, literal(LIMITS.sqlSizeArgument));
    return kind === 'text' ? systemCall('short_text', node, literal(LIMITS.sqlRepeatedBytes)) : node;
  });
}
