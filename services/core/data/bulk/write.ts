import pg from 'pg';
import { quoted } from '../../../../shared/arguments.js';
import { PosternError } from '../../../../shared/errors.js';
import { LIMITS } from '../../../../shared/limits.js';
import { OutOfTimeError } from '../../database/connection.js';
import { live } from '../../model/tree/all-rows.js';
import { and, rowOf, select, stored } from '../../model/tree/build.js';
import type { TransactionContext } from '../context.js';
import { toPosternError } from '../records/database-errors.js';
import { hasKey, idOf, type Key } from '../records/record-id.js';
import { runTree } from '../records/run.js';
import { deleteRecord, deleteRecords, type Deleted } from '../records/writes/delete.js';
import { startCheck } from '../records/writes/guards/around.js';
import { whereGuarded } from '../records/writes/guards/in-force.js';
import { hooksOf } from '../records/writes/hooks.js';
import { saveRecord } from '../records/writes/save.js';
import { writeAll } from '../records/writes/write-all.js';
import { parseWriteData, type WriteData } from '../records/writes/write-data.js';
import type { Match } from './match.js';
import { deletesDependOnOrder, updatesDependOnOrder } from './order.js';
import type { BulkRequest } from './request.js';
import { valueOf } from './values.js';

/** How many records share a statement. Deletes share their cascade's limit, and hooks may bring images to the core. */
const TOGETHER = { update: 2500, delete: 1000, withHooks: 200 };
/** Into how many parts a failed one is split. Some tables fail every shared statement, so there are few levels. */
const SPLIT = 50;
/** A plan that was made while the change log was small would scan all of it for each record, as the call makes it grow. */
const REPLAN_EVERY = 250;
/** Waits, deadlocks, timeouts and a lack of resources, which no one record causes. */
const OF_THE_CALL = /^(40|53|55|57)/;

interface Writer {
  /** Absent where the order of the writes could matter. */
  readonly together: ((matches: readonly Match[]) => Promise<void>) | undefined;
  alone(match: Match): Promise<unknown>;
}

class CascadesTooLarge extends PosternError {
  constructor() {
    const message = `This would also change more than ${LIMITS.bulkCascadeRows} other records. Nothing was written. Delete fewer in one call.`;
    super('conflict', message);
  }
}

function isOfTheCall(error: unknown): boolean {
  if (error instanceof CascadesTooLarge || error instanceof OutOfTimeError) return true;
  if (error instanceof pg.DatabaseError) return OF_THE_CALL.test(error.code ?? '');
  return !(error instanceof PosternError) || error.code === 'unavailable';
}

function failureOf({ callId }: TransactionContext, { access, verb }: BulkRequest, key: Key, error: unknown): unknown {
  if (isOfTheCall(error)) return error;
  const { code, message, field, explanation } = toPosternError(error, callId, { access, verb });
  const ofCall = `Record ${quoted(idOf(key))} failed, so the call wrote nothing. ${message}`;
  return new PosternError(code, ofCall, field).explained(explanation);
}

async function updater(context: TransactionContext, request: BulkRequest): Promise<Writer> {
  const { access, set } = request;
  const dataOf = ({ values }: Match): WriteData =>
    parseWriteData(
      access,
      'update',
      Object.fromEntries(set.map((each, index) => [each.field, valueOf(each, values[index]!)])),
    );
  const targets = set.map(({ target }) => target);
  const fields = [...new Set(targets.filter((target) => 'column' in target))];
  const shape = { kind: 'update', fields } as const;
  const guarded = whereGuarded(context, access.table, 'update');
  async function together(matches: readonly Match[]): Promise<void> {
    const rows = matches.map((match) => ({ key: match.key, values: dataOf(match).values }));
    const finishCheck = guarded === 'around' ? await startCheck({ context, access, shape }, rows) : undefined;
    await writeAll(context, access, { ...shape, checksGuards: guarded === 'within' }, rows);
    await finishCheck?.();
  }
  const inOrder =
    targets.some((target) => !('column' in target)) || (await updatesDependOnOrder(context, access, fields));
  return {
    together: inOrder ? undefined : together,
    alone: async (match) => saveRecord(context, access, { kind: 'update', key: match.key, data: dataOf(match) }),
  };
}

async function deleter(context: TransactionContext, { access }: BulkRequest): Promise<Writer> {
  let reached = 0;
  function count({ cascaded = 0 }: Deleted): void {
    if ((reached += cascaded) > LIMITS.bulkCascadeRows) throw new CascadesTooLarge();
  }
  async function isGone(key: Key): Promise<boolean> {
    const row = rowOf(access.table);
    const found = select({ from: stored(row), where: and(hasKey(row, key), live(row)) });
    return (await runTree(context, access, found)).length === 0;
  }
  async function alone({ key }: Match): Promise<void> {
    try {
      count(await deleteRecord(context, access, { key }));
    } catch (error) {
      // The cascade of an earlier record may have taken it.
      if (!(error instanceof PosternError && error.code === 'not_found' && (await isGone(key)))) throw error;
    }
  }
  const together = (matches: readonly Match[]): Promise<void> =>
    deleteRecords(
      context,
      access,
      matches.map(({ key }) => key),
    ).then(count);
  return { together: (await deletesDependOnOrder(context, access)) ? undefined : together, alone };
}

/** False if it failed in a way that one of the records may have caused. It has then written nothing. */
async function succeeds({ transaction }: TransactionContext, work: () => Promise<void>): Promise<boolean> {
  try {
    await transaction.savepoint(work);
    return true;
  } catch (error) {
    if (isOfTheCall(error)) throw error;
    return false;
  }
}

/** Writes the records as single calls would, in order. Where a shared statement fails, smaller ones find the cause. */
export async function writeMatches(
  context: TransactionContext,
  request: BulkRequest,
  matches: readonly Match[],
): Promise<void> {
  const { access, verb } = request;
  const { together, alone } = await (verb === 'update' ? updater : deleter)(context, request);
  let writtenAlone = 0;
  async function writeAlone(match: Match): Promise<void> {
    if (++writtenAlone % REPLAN_EVERY === 0) await context.transaction.query('discard plans');
    await alone(match).catch((error: unknown) => {
      throw failureOf(context, request, match.key, error);
    });
  }
  async function inParts(all: readonly Match[], size: number): Promise<void> {
    for (let start = 0; start < all.length; start += size) {
      const part = all.slice(start, start + size);
      if (together && part.length > 1) {
        if (!(await succeeds(context, () => together(part)))) await inParts(part, Math.ceil(part.length / SPLIT));
        continue;
      }
      for (const match of part) await writeAlone(match);
    }
  }
  await inParts(matches, (await hooksOf(context, access.table, verb)) ? TOGETHER.withHooks : TOGETHER[verb]);
}
