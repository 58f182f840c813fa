import { hasSqlDetails, parseSync, type Node as Syntax, type SelectStmt, type SqlError } from 'libpg-query';
import { LIMITS } from '../../../../shared/limits.js';
import { ExpressionError } from './errors.js';
import { checkSyntax, tooDeep, type Grammar } from './known-syntax.js';
import { loadParser } from './load-parser.js';

await loadParser();

/** How a text is read. */
export interface Reading {
  readonly grammar: Grammar;
  /** Whether a table or field has the name, for the advice to quote it. */
  readonly isName: (word: string) => boolean;
}

/** What goes before an expression to make a statement of it. */
export const EXPRESSION_PREFIX = 'select ';

/** What every `SELECT` has, even with no clause. */
const BARE_SELECT = ['targetList', 'limitOption', 'op'];

function syntaxError({ message, sqlDetails }: SqlError, text: string, { isName }: Reading): ExpressionError {
  // The parser's own stack is full, after thousands of brackets.
  if (message.startsWith('memory exhausted')) return tooDeep();
  const characters = Array.from(text);
  const at = sqlDetails?.cursorPosition ?? 0;
  // The parser stops at such a word, or just after it if it could start something.
  const suspects = [/^(\w+)/.exec(characters.slice(at).join('')), /(\w+)\s*$/.exec(characters.slice(0, at).join(''))];
  const word = suspects
    .map((match) => match?.[1]?.toLowerCase())
    .find((each) => each && isName(each) && isKeyword(each));
  const error = new ExpressionError(word ? `${word} is a word of SQL. Put it in double quotes: "${word}"` : message);
  return error.at(Buffer.byteLength(characters.slice(0, at).join('')));
}

function isKeyword(word: string): boolean {
  try {
    parseSync(`select ${word}.field`);
    return false;
  } catch {
    return true;
  }
}

function parseStatement(text: string, reading: Reading): SelectStmt | undefined {
  if (Buffer.byteLength(text) > LIMITS.sqlBytes) throw new ExpressionError(`is over ${LIMITS.sqlBytes / 1024} KB`);
  // The parser reads only up to a NUL, and so would drop the rest.
  if (text.includes('\0') || !text.isWellFormed()) throw new ExpressionError('holds a character that is not text');
  let statements;
  try {
    statements = parseSync(text).stmts ?? [];
  } catch (error) {
    throw hasSqlDetails(error) ? syntaxError(error, text, reading) : error;
  }
  const [{ stmt } = {}, second] = statements;
  if (second || !stmt || !('SelectStmt' in stmt)) return undefined;
  checkSyntax(stmt, reading.grammar);
  return stmt.SelectStmt;
}

export function parseSelect(text: string, reading: Reading): SelectStmt {
  const select = text.trim() === '' ? undefined : parseStatement(text, reading);
  if (!select) throw new ExpressionError('must be one SELECT');
  return select;
}

export function parseExpression(text: string, reading: Reading): Syntax {
  if (/^\s*select\b/i.test(text)) throw new ExpressionError('must be an expression. Put a subquery in brackets');
  const select = parseStatement(EXPRESSION_PREFIX + text, reading);
  const [target, second] = select?.targetList ?? [];
  const { name, val } = target && 'ResTarget' in target ? target.ResTarget : {};
  if (name !== undefined) throw new ExpressionError(`has no operator before ${name}`);
  if (!val || second || Object.keys(select!).some((key) => !BARE_SELECT.includes(key))) {
    throw new ExpressionError('must be exactly one expression');
  }
  return val;
}

/** The parts of a dotted name. */
export function wordsOf(parts: readonly Syntax[] = []): string[] {
  return parts.map((part) => ('String' in part ? (part.String.sval ?? '') : '*'));
}

export function itemsOf(list: Syntax | undefined): Syntax[] {
  return list && 'List' in list ? (list.List.items ?? []) : [];
}

/** The value of a whole number that is written out. */
export function integerOf(syntax: Syntax | undefined): number | undefined {
  return syntax && 'A_Const' in syntax && syntax.A_Const.ival ? (syntax.A_Const.ival.ival ?? 0) : undefined;
}
