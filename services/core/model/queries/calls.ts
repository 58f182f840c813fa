import type { FuncCall, SQLValueFunction } from 'libpg-query';
import { LIMITS } from '../../../../shared/limits.js';
import { didYouMean } from '../../../../shared/suggest.js';
import { argumentsOf, callOf, functionName } from '../expressions/calls.js';
import { ExpressionError, unsupported } from '../expressions/errors.js';
import { findName } from '../expressions/names.js';
import { termOf, type Scope } from '../expressions/scope.js';
import { phrase, type Term } from '../expressions/term.js';
import type { Node } from '../tree/nodes.js';
import {
  AGGREGATES,
  COLLECTING,
  EQUIVALENTS,
  FUNCTIONS,
  GROWING,
  INFALLIBLE,
  ORDINARY,
  ROW_FUNCTIONS,
  SET_FUNCTIONS,
  SIZE_ARGUMENTS,
  VOLATILE,
} from './known-functions.js';
import type { Notes } from './notes.js';
import { rowOrTerm } from './rows.js';
import { bounded, limitedArguments } from './sizes.js';
import { windowOf } from './windows.js';

const DATE_PARTS = /^(year|isoyear|quarter|month|week|day|dow|isodow|doy|epoch)$/i;

/** A unit that the type lacks is found only when a row is read, so only these are sure to work. */
function isPlainDatePart(name: string, [unit, moment]: readonly Term[]): boolean {
  const kind = moment?.type?.kind;
  const isMoment = kind === 'date' || kind === 'timestamp' || kind === 'instant';
  return name === 'extract' && isMoment && DATE_PARTS.test(unit?.text ?? '');
}

function unknownFunction(name: string): ExpressionError {
  const instead = EQUIVALENTS.find(([names]) => names.split(' ').includes(name))?.[1];
  const advice = instead ? ` In PostgreSQL, write ${instead}` : didYouMean(name, FUNCTIONS);
  return new ExpressionError(`${name} is not a function that a query can use.${advice}`);
}

function isInfallible(name: string, terms: readonly Term[]): boolean {
  return name === 'length' ? terms.length === 1 : INFALLIBLE.has(name) || isPlainDatePart(name, terms);
}

function withinLimit(name: string, node: Node): Node {
  if (COLLECTING.has(name)) return bounded(node, LIMITS.sqlCollectedBytes);
  return GROWING.has(name) ? bounded(node) : node;
}

export function functionCall(syntax: FuncCall, scope: Scope, notes: Notes): Node {
  const name = functionName(syntax);
  if (!FUNCTIONS.has(name)) throw unknownFunction(name);
  // Arguments that go by name could come in any order.
  if (SIZE_ARGUMENTS.has(name) && syntax.args?.some((each) => 'NamedArgExpr' in each))
    throw unsupported(`a named argument of ${name}`);
  const terms = argumentsOf(syntax, scope, (each) =>
    ROW_FUNCTIONS.has(name) ? rowOrTerm(each, scope, notes) : termOf(each, scope),
  );
  const isAggregate = AGGREGATES.has(name) || syntax.agg_within_group === true;
  const window = syntax.over && windowOf(syntax.over, scope);
  const node = withinLimit(name, callOf(syntax, limitedArguments(name, terms), isAggregate, scope, window));
  if (isAggregate || window || SET_FUNCTIONS.has(name)) notes.totals.add(node);
  if (VOLATILE.has(name)) notes.volatile.add(node);
  if (notes.totals.has(node) || notes.volatile.has(node)) notes.variables++;
  if (!ORDINARY.has(name)) notes.unusual.add(node);
  return !window && isInfallible(name, terms) ? node : notes.canFail(node);
}

const CLOCKS = ['current_date', 'current_time', 'current_timestamp', 'localtime', 'localtimestamp'];

/** `current_date` and the other functions that are written without brackets. A field called `user` wins over SQL's. */
export function bareFunction(
  { op = 'SVFOP_CURRENT_DATE', typmod = -1 }: SQLValueFunction,
  scope: Scope,
  notes: Notes,
): Term {
  const name = op.replace(/^SVFOP_|_N$/g, '').toLowerCase();
  if (CLOCKS.includes(name)) return { node: phrase([typmod < 0 ? name : `${name}(${typmod})`]), type: undefined };
  const field = findName([name], scope);
  if (!field) throw new ExpressionError(`${name} is the database's own. The whoami tool says who you are`);
  notes.variables++;
  return field;
}
