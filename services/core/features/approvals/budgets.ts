import { PosternError } from '../../../../shared/errors.js';
import type { Core, TransactionContext } from '../../data/context.js';
import type { LoggedWrite } from '../../data/oversight.js';
import { accessFor } from '../../data/policy/access.js';
import type { Transaction } from '../../database/database.js';
import { sweep } from '../../database/sweep.js';
import type { Budget, Table, WriteAction } from '../../model/app.js';
import { durationText } from '../../model/duration.js';

// A spend holds the running total for its caller, table and operation. So the use of any period is a difference of two
// rows, however many lie between them.

type Counts = Map<WriteAction, number>;

const MINUTE_MS = 60_000;
const OF_CALLER = 'caller_id = $1 and table_name = $2';
const IN_PERIOD = `created_at > statement_timestamp() - $4 * interval '1 ms'`;

export const isBudgeted = ({ table, action }: LoggedWrite): boolean =>
  table.budgets.some(({ operations }) => operations.includes(action));

const spendsOf = ({ core }: TransactionContext, action: string): string =>
  `${core.database.system}.budget_spends where ${OF_CALLER} and operation = ${action}`;

async function rowsUsed(context: TransactionContext, table: Table, { operations, perMs }: Budget): Promise<number> {
  const spends = spendsOf(context, 'action');
  const [row] = await context.transaction.query<{ used: number }>(
    `select coalesce(sum((select total from ${spends} order by created_at desc limit 1)
       - (select total - rows from ${spends} and ${IN_PERIOD} order by created_at limit 1)), 0)::float8 as used
     from unnest($3::text[]) action`,
    [context.caller.id, table.name, operations, perMs],
  );
  return row!.used;
}

/** When the oldest `excess` rows will have left the period. */
async function whenFreed(context: TransactionContext, table: Table, budget: Budget, excess: number): Promise<string> {
  const [row] = await context.transaction.query<{ at: Date; waitMs: number }>(
    `select at, extract(epoch from at - statement_timestamp())::float8 * 1000 as "waitMs" from (
       select created_at + $4 * interval '1 ms' as at, sum(rows) over (order by created_at) as freed
       from ${spendsOf(context, 'any($3::text[])')} and ${IN_PERIOD}
     ) spends where freed >= $5 order by at limit 1`,
    [context.caller.id, table.name, budget.operations, budget.perMs, excess],
  );
  if (!row) return 'now';
  const roundUp = (ms: number, step: number): number => Math.max(1, Math.ceil(ms / step)) * step;
  const wait = durationText(roundUp(row.waitMs, row.waitMs > 2 * MINUTE_MS ? MINUTE_MS : 1000));
  return `in ${wait}, at ${new Date(roundUp(row.at.getTime() + 1, 1000)).toISOString()}`;
}

async function check(context: TransactionContext, table: Table, budget: Budget, counts: Counts): Promise<void> {
  const { operations, rows, perMs } = budget;
  const wanted = operations.reduce((sum, action) => sum + (counts.get(action) ?? 0), 0);
  if (wanted === 0) return;
  const excess = (await rowsUsed(context, table, budget)) + wanted - rows;
  if (excess <= 0) return;
  // A step with `runAs: system` may reach a table that does not exist for the caller.
  const records = accessFor(context).on(table).may('read') ? `${table.name} records` : 'records of one kind';
  const limit = `Your AI clients may ${operations.join(' or ')} at most ${rows} ${records} in ${durationText(perMs)}`;
  const advice =
    wanted > rows
      ? 'This call alone is over that, so waiting will not help.'
      : `Try again ${await whenFreed(context, table, budget, excess)}.`;
  throw new PosternError('limit_reached', `${limit}, so nothing was written. ${advice}`).deniedBy(
    `tables[${table.name}].aiAccess.limits[${table.budgets.indexOf(budget)}] is ${excess} short of the ${wanted} that the call changes.`,
  );
}

/** Each spend is later than the one before, even if the clock was set back. */
function record({ core, transaction, caller }: TransactionContext, table: Table, counts: Counts): Promise<unknown> {
  const spends = `${core.database.system}.budget_spends`;
  return transaction.query(
    `insert into ${spends} (caller_id, table_name, operation, created_at, rows, total)
     select $1, $2, action, greatest(statement_timestamp(), last.created_at + interval '1 microsecond'), count, coalesce(last.total, 0) + count
     from unnest($3::text[], $4::int[]) spent (action, count) left join lateral (
       select created_at, total from ${spends} where ${OF_CALLER} and operation = action order by created_at desc limit 1
     ) last on true`,
    [caller.id, table.name, [...counts.keys()], [...counts.values()]],
  );
}

/** Counts the writes against their caller's budgets, in their own transaction. Rejects with `limit_reached`. */
export async function spend(context: TransactionContext, writes: readonly LoggedWrite[]): Promise<void> {
  const byTable = new Map<Table, Counts>();
  for (const { table, action, ids } of writes.filter(isBudgeted)) {
    const counts: Counts = byTable.get(table) ?? new Map();
    byTable.set(table, counts.set(action, (counts.get(action) ?? 0) + ids.length));
  }
  if (byTable.size === 0) return;
  // One caller's commits take turns. The statements after this one see what the earlier holders spent.
  await context.transaction.query('select pg_advisory_xact_lock(hashtextextended($1, 0))', [
    `budgets ${context.core.database.system} ${context.caller.id}`,
  ]);
  for (const [table, counts] of byTable) {
    for (const budget of table.budgets) await check(context, table, budget, counts);
    await record(context, table, counts);
  }
}

export function sweepSpends(transaction: Transaction, { app, database }: Core): Promise<boolean> {
  const longestMs = Math.max(
    0,
    ...[...app.tables.values()].flatMap(({ budgets }) => budgets.map(({ perMs }) => perMs)),
  );
  // A day longer, since another replica may still serve a version of the app with a longer period.
  const condition = `created_at < now() - interval '1 day ${longestMs / 1000} seconds'`;
  return sweep(transaction, `${database.system}.budget_spends`, condition);
}
