import type { Alias as AliasSyntax, ColumnDef, FuncCall, Node as Syntax, RangeFunction } from 'libpg-query';
import { name as label, sql } from '../tree/build.js';
import type { Node } from '../tree/nodes.js';
import { functionName } from './calls.js';
import { typeOf } from './casts.js';
import { unsupported } from './errors.js';
import { itemsOf } from './parse.js';
import { termOf, type Query, type Scope } from './scope.js';
import { phrase } from './term.js';
import { BIGINT } from './types.js';

/** `unnest` of several arrays stands for one call for each. */
function callsOf(item: Syntax): FuncCall[] {
  const [syntax] = itemsOf(item);
  if (!syntax || !('FuncCall' in syntax)) throw unsupported('this kind of function in FROM');
  const { FuncCall: call } = syntax;
  return functionName(call) === 'unnest' && call.args ? call.args.map((each) => ({ ...call, args: [each] })) : [call];
}

/** `valueName` is for a column that the function does not name. */
function rowsOf(call: FuncCall, valueName: string, definitions: readonly ColumnDef[], scope: Scope): Query {
  const { node, type } = termOf({ FuncCall: call }, scope);
  const called = functionName(call);
  if (definitions.length === 0) {
    const names = /_each(_text)?$/.test(called) ? ['key', 'value'] : [/_elements/.test(called) ? 'value' : valueName];
    return { node, columns: names.map((name) => ({ name, type, origins: [node] })) };
  }
  const typed = definitions.map(({ colname, typeName }): Node =>
    phrase(['', ` ${typeOf(typeName!).spelling}`], label(colname!)),
  );
  const columns = definitions.map(({ colname }) => ({ name: colname!, type: undefined, origins: [node] }));
  return { node: sql`${node} as (${typed})`, columns };
}

/** A function in a `from` clause, and the name that it goes by. */
export function functionRows(
  { functions = [], alias, ordinality, coldeflist = [] }: RangeFunction,
  scope: Scope,
): { query: Query; named: AliasSyntax } {
  const calls = functions.flatMap(callsOf);
  const named = { aliasname: functionName(calls[0]!), ...alias };
  const definitions = coldeflist.map((each) => (each as { ColumnDef: ColumnDef }).ColumnDef);
  const parts = calls.map((call) =>
    rowsOf(call, calls.length > 1 ? functionName(call) : named.aliasname, definitions, scope),
  );
  const nodes = parts.map(({ node }) => node);
  const columns = [
    ...parts.flatMap((part) => part.columns),
    ...(ordinality ? [{ name: 'ordinality', type: BIGINT, origins: nodes }] : []),
  ];
  // As a table, a function's rows are all stored before the first is read.
  const node =
    columns.length === 1 && definitions.length === 0
      ? sql`lateral (select ${nodes})`
      : phrase(['lateral rows from (', ordinality ? ') with ordinality' : ')'], sql`${nodes}`);
  return { query: { node, columns }, named };
}
