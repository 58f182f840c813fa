import memoize from 'memoize';
import type pg from 'pg';
import { PosternError } from '../../../../shared/errors.js';
import type { App } from '../../model/app.js';
import { everyGuard } from '../../model/guards.js';
import { canFail, mayRefuseValues } from '../../model/tree/fallible.js';
import type { Node } from '../../model/tree/nodes.js';
import { nodesOf } from '../../model/tree/rewrite.js';
import type { Access } from '../policy/access.js';
import { isInParameter, suspects } from './value-errors.js';
import type { Attempt } from './writes/rollback-errors.js';

/** By SQLSTATE, what an admin is told in place of PostgreSQL's message. */
const CAUSES: Readonly<Record<string, string>> = {
  '21000': 'A subquery gave several rows where one is needed',
  '22003': 'A number is out of range',
  '22007': 'Text is no valid date or time',
  '22008': 'A date or time is out of range',
  '22012': 'Division by zero',
  '2201B': 'A regular expression is not valid',
  '22P02': 'Text is no valid value of the type that it is cast to',
  '54000': 'A result is too large',
};
/** The other data exceptions too, less those of encodings and columns' lengths. */
const DATA_ERRORS = /^(21000|22(?!P05|021|001)|54000)/;
/** Where PostgreSQL finds a text or an array too long to build. An index's limit has the same SQLSTATE. */
const BUILDS_VALUES = /^(oracle_compat|stringinfo|arrayfuncs|arrayutils|varlena)\.c$/;
const NAMED_EXPRESSIONS = 5;

function takesPattern(node: Node): boolean {
  return node.kind === 'call'
    ? /regexp_|substring/.test(node.name)
    : node.kind === 'operation' && /^!?~\*?$/.test(node.operator);
}

/** Most rules have a subquery, which alone is no reason to blame them for a value that was refused. */
function mayRaise(expression: Node, code: string): boolean {
  if (code === '21000') return nodesOf(expression).some(({ kind }) => kind === 'select');
  return nodesOf(expression).some(code === '2201B' ? takesPattern : mayRefuseValues);
}

/** A path, a `follow` or a cascade can lead to any table's rules. */
function meetsFallibleRule({ app, principals }: Access, code: string): boolean {
  if (principals.every(({ role }) => role === 'admin')) return false;
  const rules = [...app.tables.values()].flatMap(({ rowRules }) => Object.values(rowRules));
  return rules.some(({ condition }) => mayRaise(condition, code));
}

/** A path can lead to any table's fields. */
const meetsFallibleExpression = memoize(
  (access: Access): boolean =>
    [...access.app.tables.values()]
      .flatMap((table) => [...access.on(table).readable.values()])
      .some(({ expression }) => expression && canFail(expression)),
  { cache: new WeakMap() },
);

/** A cascade or a link can lead to any table's guards. */
function meetsFallibleGuard({ access, verb }: Attempt): boolean {
  const guards = [...access.access.app.tables.values()].flatMap(everyGuard);
  return verb !== 'read' && verb !== 'list' && guards.some(({ allow }) => canFail(allow));
}

/** A caller's values are checked before they are sent, except those of types that only PostgreSQL can read. */
function mayBeCallers(error: pg.DatabaseError, { access, verb }: Attempt): boolean {
  const writes = verb !== 'read' && verb !== 'list';
  return isInParameter(error) || (writes && suspects(error, access).length > 0);
}

/** The way round a computed field that fails, if the table has any that can. */
function leaveOut({ access, verb }: Attempt): string {
  const names = [...access.readable.values()]
    .filter(({ fill, expression }) => fill === 'computed' && canFail(expression!))
    .map(({ name }) => `"${name}"`);
  if (names.length === 0) return '';
  const remedy = verb === 'read' || verb === 'list' ? 'Leave it out with "fields"' : 'Check the values that it uses';
  return ` It may be that of the computed field ${names.join(' or ')}. ${remedy}.`;
}

/** Where in the app file to look. The table's own expressions come first, then the attributes. */
function candidates({ expressions }: App, code: string, table: string | undefined): string {
  const rank = ({ table: own }: App['expressions'][number]): number => (own?.name === table ? 0 : own ? 2 : 1);
  const fallible = expressions.filter(({ node }) => mayRaise(node, code)).sort((one, other) => rank(one) - rank(other));
  const places = [...new Set(fallible.map(({ where }) => where))];
  const more = places.length > NAMED_EXPRESSIONS ? ' and others' : '';
  return places.length > 0 ? ` Look at ${places.slice(0, NAMED_EXPRESSIONS).join('; ')}${more}.` : '';
}

/** An error that a stored value can cause in an expression. */
export function isDataError({ code = '', file = '' }: pg.DatabaseError): boolean {
  return DATA_ERRORS.test(code) && (code !== '54000' || BUILDS_VALUES.test(file));
}

/** PostgreSQL's message may quote the value that broke the expression, so none of it is kept. */
export function expressionFailed({ code = '', routine }: pg.DatabaseError, app: App, attempt?: Attempt): PosternError {
  const cause = CAUSES[code] ?? 'A value does not suit an operator, a function or a cast';
  const advice = attempt ? leaveOut(attempt) : '';
  return new PosternError(
    'failed',
    `An expression in the app file failed on one of the records, and nothing was written. Ask the app's author.${advice}`,
  ).because(`${cause} (SQLSTATE ${code} in ${routine}).${candidates(app, code, attempt?.access.table.name)}`);
}

/** For a table operation that an author's expression may have failed. */
export function expressionError(error: pg.DatabaseError, attempt: Attempt | undefined): PosternError | undefined {
  if (!attempt || !isDataError(error) || mayBeCallers(error, attempt)) return undefined;
  const { access } = attempt.access;
  // A filter's value becomes a pattern too.
  if (error.code === '2201B' && !access.app.expressions.some(({ node }) => mayRaise(node, '2201B'))) return undefined;
  const meetsOne =
    meetsFallibleExpression(access) || meetsFallibleGuard(attempt) || meetsFallibleRule(access, error.code!);
  return meetsOne ? expressionFailed(error, access.app, attempt) : undefined;
}
