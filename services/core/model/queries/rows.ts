import type { Node as Syntax } from 'libpg-query';
import { findName, rangeNamed } from '../expressions/names.js';
import { termOf, termsOf, type Range, type Scope } from '../expressions/scope.js';
import { dottedName, everyColumn } from '../expressions/targets.js';
import type { Term } from '../expressions/term.js';
import { alias, ifElse, name as label, sql } from '../tree/build.js';
import type { Node } from '../tree/nodes.js';
import type { Notes } from './notes.js';

/** The range whose whole row the syntax stands for, as `t.*` does, and `t` where no column has that name. */
export function rangeOfRow(syntax: Syntax | undefined, scope: Scope): Range | undefined {
  const names = syntax ? dottedName(syntax) : [];
  if (names.at(-1) === '*') return rangeNamed(names.slice(0, -1), scope);
  const range = names.length === 1 ? rangeNamed(names, scope) : undefined;
  return range && !findName(names, scope) ? range : undefined;
}

/** Built from what `*` stands for, so it holds no hidden field. Its columns have the names that JSON will show. */
function wholeRow(range: Range, scope: Scope): Node {
  const row = alias();
  const columns = everyColumn(range, scope).map(({ name, term }) => sql`${term.node} as ${label(name)}`);
  // A bare alias could be taken for one of the columns.
  const value = sql`(select coalesce(${row}.*) from (select ${columns}) ${row})`;
  return range.isOptional ? ifElse(sql`(${range.row} is distinct from null)`, value) : value;
}

/**
 * For the places that take a row and give none back. Anywhere else rows could be nested, and the text of a row doubles
 * its quotes at each level.
 */
export function rowOrTerm(syntax: Syntax | undefined, scope: Scope, notes: Notes): Term {
  if (syntax && 'RowExpr' in syntax)
    return { node: sql`row(${termsOf(syntax.RowExpr.args, scope).map(({ node }) => node)})`, type: undefined };
  const range = rangeOfRow(syntax, scope);
  if (!range) return termOf(syntax, scope);
  notes.variables++;
  const node = notes.asUnusual(wholeRow(range, scope));
  if (range.isOptional) notes.optional.add(node);
  return { node, type: undefined };
}
