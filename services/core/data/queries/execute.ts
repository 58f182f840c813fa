import { PosternError } from '../../../../shared/errors.js';
import { LIMITS } from '../../../../shared/limits.js';
import type { OperationResult, QueryOperation } from '../../../../shared/operation.js';
import { QUERY_ARGUMENTS } from '../../../../shared/tools/declarations.js';
import { ExpressionError } from '../../model/expressions/errors.js';
import { compileCallerQuery, type CallerQuery, type QueryOptions, type Visible } from '../../model/queries/compile.js';
import type { Node } from '../../model/tree/nodes.js';
import type { CallContext } from '../context.js';
import { operationExecutor, withLimits } from '../operations.js';
import { accessFor } from '../policy/access.js';
import { applyPolicy } from '../policy/apply.js';
import { parseArguments, parserOf } from '../records/arguments.js';
import { pageBudget } from '../records/page.js';
import { timeZoneOf } from '../records/time-zone.js';
import { columnTypes } from './column-types.js';
import { decodeCursor, earlierRowsChanged, encodeCursor } from './cursor.js';
import { checkOperatorsInReach, factsOf } from './database-facts.js';
import { explainSqlFailure, sqlError } from './errors.js';
import { locateFailure } from './locate.js';
import { fetchLookUp, findLookUp, keepLookUp, type LookUp } from './look-ups.js';
import { pageTree, type FetchedRow } from './page-statement.js';
import { headingOf, pageJson } from './page.js';
import { sendReadOnly } from './send.js';
import { visibleTo, withoutInternals } from './visible.js';

interface Request {
  readonly visible: Visible;
  readonly text: string;
  readonly timeZone: string;
  readonly cursor: string | null | undefined;
}

const queryArguments = parserOf(QUERY_ARGUMENTS);

function tablesFor(context: CallContext, { hidesInternals }: QueryOperation): Visible {
  if (!context.core.config.MCP_QUERY_ENABLED)
    throw new PosternError('forbidden', 'Queries are turned off.').deniedBy('MCP_QUERY_ENABLED is false on the core.');
  const listed = visibleTo(accessFor(context));
  const visible = hidesInternals ? withoutInternals(listed) : listed;
  if (visible.tables.size > 0) return visible;
  throw new PosternError('forbidden', 'You have no table to query.').deniedBy('The caller may list no table.');
}

function compile(text: string, visible: Visible, options: QueryOptions): CallerQuery {
  try {
    const query = compileCallerQuery(text, visible, options);
    if (query.columns.length === 0) throw new ExpressionError('must select at least one column');
    return query;
  } catch (error) {
    throw error instanceof ExpressionError ? sqlError({ name: 'sql', text }, error.message, error.offset) : error;
  }
}

async function readPage(
  context: CallContext,
  query: CallerQuery,
  { visible, text, timeZone, cursor }: Request,
  tables: readonly string[],
): Promise<string> {
  const previous = cursor ? decodeCursor(context, [text, timeZone], cursor) : undefined;
  const access = accessFor(context);
  const rows = applyPolicy(access, query.node);
  const types = await columnTypes(context, query, rows, timeZone);
  const names = query.columns.map(({ name }) => name);
  const heading = headingOf(names, types, pageBudget(context));
  const tree = pageTree(rows, types, previous?.n ?? 0, heading.budget);
  const fetched = await sendReadOnly<FetchedRow>(context, tree, { timeZone });
  if (previous && fetched.shift()?.digest !== previous.digest) throw earlierRowsChanged();
  const treeOf = (node: Node): Node => pageTree(applyPolicy(access, node), types, 0, heading.budget);
  keepLookUp(context, visible, text, query, { tables, heading, treeOf });
  return pageJson(heading, fetched, (last) => encodeCursor(context, [text, timeZone], last));
}

async function compileAndRun(context: CallContext, request: Request): Promise<OperationResult> {
  const { visible, text, timeZone } = request;
  const facts = await factsOf(context);
  const { isView } = facts;
  const query = compile(text, visible, { isView });
  checkOperatorsInReach(query.node, facts);
  const tables = [...query.tables].map(({ name }) => name).sort();
  const limited = withLimits(context, LIMITS.tableCallMs, tables);
  try {
    return { json: await readPage(limited, query, request, tables), recordIds: [], tables };
  } catch (error) {
    const markedTree = (): Node =>
      applyPolicy(accessFor(context), compile(text, visible, { isView, marksPositions: true }).node);
    const offset = await locateFailure(limited, error, markedTree, timeZone);
    throw explainSqlFailure(error, { name: 'sql', text }, context.callId, offset).explained({ tables });
  }
}

async function runLookUp(
  context: CallContext,
  lookUp: LookUp,
  { text, timeZone }: Request,
): Promise<OperationResult | undefined> {
  const { tables, heading } = lookUp;
  try {
    const fetched = await fetchLookUp(withLimits(context, LIMITS.tableCallMs, [...tables]), lookUp, timeZone);
    const json = fetched && pageJson(heading, fetched, (last) => encodeCursor(context, [text, timeZone], last));
    return json ? { json, recordIds: [], tables } : undefined;
  } catch (error) {
    throw explainSqlFailure(error, { name: 'sql', text }, context.callId).explained({ tables });
  }
}

/** Runs a caller's `SELECT` over what it may list, and gives one page. */
export const executeQuery = operationExecutor(
  async (context: CallContext, operation: QueryOperation): Promise<OperationResult> => {
    const visible = tablesFor(context, operation);
    const { sql: text, cursor, timeZone } = parseArguments(queryArguments, operation.args);
    const request = { visible, text, cursor, timeZone: timeZoneOf(context, timeZone) };
    const lookUp = cursor ? undefined : findLookUp(context, visible, text);
    return (lookUp && (await runLookUp(context, lookUp, request))) ?? compileAndRun(context, request);
  },
);
