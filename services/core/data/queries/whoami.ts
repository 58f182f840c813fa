import { LIMITS } from '../../../../shared/limits.js';
import type { OperationResult, WhoamiOperation } from '../../../../shared/operation.js';
import { WHOAMI_ARGUMENTS } from '../../../../shared/tools/declarations.js';
import type { CallerAttribute, Table } from '../../model/app.js';
import { withExactNumbers } from '../../model/fields/json-numbers.js';
import { literal, select, sql } from '../../model/tree/build.js';
import type { CallContext } from '../context.js';
import { operationExecutor, withLimits } from '../operations.js';
import { accessFor, type Access } from '../policy/access.js';
import { fenceSubqueries } from '../policy/fences.js';
import { visibleTo } from './visible.js';
import { parseArguments, parserOf } from '../records/arguments.js';
import { readCallerValue } from '../records/caller-values.js';
import { pageBudget } from '../records/page.js';
import { runTree } from '../records/run.js';

type Inputs = NonNullable<CallerAttribute['inputs']>;

const MOST_VALUES = 100;

const whoamiArguments = parserOf(WHOAMI_ARGUMENTS);

/** A rule's attribute sees every row and field. The caller is told no more than its own query could find. */
function isShown(access: Access, { inputs }: CallerAttribute): boolean {
  if (!inputs) return true;
  const { tables, membersOf } = visibleTo(access);
  function isReadable({ table, name }: { table: Table; name: string }): boolean {
    const { fields, relations } = membersOf(table);
    return fields.has(name) ? !fields.get(name)!.masks?.length : relations.has(name);
  }
  return inputs.tables.every(({ name }) => tables.has(name)) && inputs.reads.every(isReadable);
}

/** The first values that the query gives over the caller's rows, each as JSON, or null where that is over the budget. */
async function queriedValues(
  context: CallContext,
  { type }: CallerAttribute,
  { node, tables }: Inputs,
  budget: number,
): Promise<(string | null)[]> {
  const access = accessFor(context);
  const json = sql`coalesce(to_json(${type.element!.wire(sql`item`)})::text, 'null')`;
  const values = select({
    columns: { json: sql`case when octet_length(${json}) <= ${literal(budget)} then ${json} end` },
    from: sql`unnest(${fenceSubqueries(access, node)}) item`,
    limit: MOST_VALUES + 1,
  });
  const rows = await runTree<{ json: string | null }>(context, access.on(tables[0]!), values);
  return rows.map((row) => row.json && withExactNumbers(row.json));
}

/** A list keeps its first values. A single value is whole or null. */
async function shownValue(
  context: CallContext,
  attribute: CallerAttribute,
  budget: number,
): Promise<{ value: unknown; isCut: boolean }> {
  const { name, inputs, isList } = attribute;
  const own = inputs?.tables.length ? [] : await readCallerValue(context, name);
  if (own === undefined) return { value: null, isCut: false };
  const items = inputs?.tables.length
    ? await queriedValues(context, attribute, inputs, budget)
    : [own].flat().map((item) => JSON.stringify(item));
  const kept: unknown[] = [];
  let bytesLeft = budget;
  for (const json of items.slice(0, MOST_VALUES)) {
    if (json === null || (bytesLeft -= Buffer.byteLength(json) + 1) < 0) break;
    kept.push(JSON.parse(json));
  }
  return { value: isList ? kept : (kept[0] ?? null), isCut: kept.length < items.length };
}

/** Who is calling, and the app's clock. */
export const executeWhoami = operationExecutor(
  async (context: CallContext, { args, rateLimit }: WhoamiOperation): Promise<OperationResult> => {
    parseArguments(whoamiArguments, args);
    const { app, caller } = context;
    const shown = [...app.attributes.values()].filter((attribute) => isShown(accessFor(context), attribute));
    const tables = [...new Set(shown.flatMap(({ inputs }) => inputs?.tables.map(({ name }) => name) ?? []))];
    const limited = withLimits(context, LIMITS.tableCallMs, tables);
    const budget = Math.floor(pageBudget(context) / 2 / shown.length);
    const attributes = new Map<string, unknown>();
    const cut: string[] = [];
    // One at a time, so that a call takes one connection.
    for (const attribute of shown) {
      const { value, isCut } = await shownValue(limited, attribute, budget);
      attributes.set(attribute.name, value);
      if (isCut) cut.push(attribute.name);
    }
    const json = JSON.stringify({
      id: caller.id,
      email: caller.email,
      role: caller.role,
      groups: caller.groups ?? [],
      attributes: Object.fromEntries(attributes),
      timeZone: app.timeZone,
      now: new Date().toISOString(),
      rateLimit,
      _truncated: cut.length > 0 ? cut : undefined,
    });
    return { json, recordIds: [], ...(tables.length > 0 && { tables }) };
  },
);
