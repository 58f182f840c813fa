import memoize from 'memoize';
import { assertStorable, isPlainObject, quoted } from '../../../../shared/arguments.js';
import { PosternError } from '../../../../shared/errors.js';
import type { OperationResult, TableOperation } from '../../../../shared/operation.js';
import type { Table } from '../../model/app.js';
import { withExactNumbers } from '../../model/fields/json-numbers.js';
import { holdsJson } from '../../model/fields/value-type.js';
import type { CallContext, TransactionContext } from '../context.js';
import { accessFor } from '../policy/access.js';
import type { TableAccess } from '../policy/table-access.js';
import { withDenial } from '../policy/wording.js';
import { aggregateRecords, isAggregate } from './aggregate.js';
import { ARGUMENTS, parseArguments, STEP_ARGUMENTS, type Arguments } from './arguments.js';
import { toPosternError } from './database-errors.js';
import { refuseRepeatedEq } from './filter.js';
import { onceForKey, replayWrite } from './idempotency.js';
import { listRecords } from './list.js';
import { readRecord } from './read.js';
import { idOf, parseAddress } from './record-id.js';
import { supersededError } from './superseded-error.js';
import { runDeferred } from './writes/deferred.js';
import { explainMissing } from './visible-ids.js';
import { addCallerDefaults } from './writes/caller-defaults.js';
import { deleteRecord } from './writes/delete.js';
import { withJsonTextParsed, withStoredJson } from './writes/json-data.js';
import { saveRecord, type Save } from './writes/save.js';
import { parseWriteData } from './writes/write-data.js';

type Work = (context: CallContext) => Promise<OperationResult>;

const hasJsonField = memoize(({ fields }: Table) => [...fields.values()].some(({ type }) => holdsJson(type)), {
  cache: new WeakMap(),
});

const readsJson = memoize(({ readable }: TableAccess) => [...readable.values()].some(({ type }) => holdsJson(type)), {
  cache: new WeakMap(),
});

async function save(context: CallContext, access: TableAccess, what: Save): Promise<OperationResult> {
  const { id, json } = await saveRecord(context, access, what);
  return { json: `{"record":${json}}`, recordIds: [id] };
}

function creating(access: TableAccess, args: Arguments<'create'>): Work {
  return async (context) => {
    const data = parseWriteData(access, 'create', withJsonTextParsed(context, access, args.data));
    await addCallerDefaults(context, access, data);
    return save(context, access, { kind: 'create', key: [], data });
  };
}

function updating(access: TableAccess, { id, data: given, clear, onlyIf }: Arguments<'update'>): Work {
  const key = parseAddress(access.table, id);
  return async (context) => {
    const resolved =
      given && hasJsonField(access.table) ? { ...(await withStoredJson(context, access, key, given)) } : given;
    // A field that is both null and in `clear` is to be emptied, whatever it holds.
    for (const name of clear ?? []) if (resolved && given?.[name] === null) resolved[name] = null;
    const data = parseWriteData(access, 'update', resolved ?? {}, clear ?? []);
    return save(context, access, { kind: 'update', key, data, onlyIf });
  };
}

function deleting(access: TableAccess, { id, onlyIf }: Arguments<'delete'>): Work {
  const key = parseAddress(access.table, id);
  return async (context) => {
    const { kept } = await deleteRecord(context, access, { key, onlyIf });
    const note = kept && 'The database marked this record instead of removing it, so it may still be read.';
    return { json: JSON.stringify({ id: idOf(key), deleted: true, note }), recordIds: [idOf(key)] };
  };
}

/** For work that is all there is to its transaction. Its result is then the record as it will be committed. */
function asCommitted({ table }: TableAccess, work: Work): (context: TransactionContext) => Promise<OperationResult> {
  return async (context) => {
    const result = await work(context);
    const json = (await runDeferred(context.transaction))(table.name, result.recordIds[0]);
    return json ? { ...result, json: `{"record":${json}}` } : result;
  };
}

function run(context: CallContext, access: TableAccess, operation: TableOperation): Promise<OperationResult> {
  const schemas = context.origin.step ? STEP_ARGUMENTS : ARGUMENTS;
  const write = (args: { idempotencyKey?: string | null | undefined }, work: Work): Promise<OperationResult> =>
    args.idempotencyKey
      ? onceForKey(
          context,
          args.idempotencyKey,
          [operation.kind, operation.table, args],
          context.transaction ? work : asCommitted(access, work),
          (inner, stored) => replayWrite(inner, access, stored),
        )
      : work(context);
  switch (operation.kind) {
    case 'read':
      return readRecord(context, access, parseArguments(schemas.read, operation.args));
    case 'list': {
      const args = parseArguments(schemas.list, operation.args);
      // A step's values come from templates, and no match is an answer that its author can act on.
      if (!context.origin.step) refuseRepeatedEq(context, access, args);
      return isAggregate(args) ? aggregateRecords(context, access, args) : listRecords(context, access, args);
    }
    case 'create': {
      const args = parseArguments(schemas.create, operation.args);
      return write(args, creating(access, args));
    }
    case 'update': {
      const args = parseArguments(schemas.update, operation.args);
      return write(args, updating(access, args));
    }
    case 'delete': {
      const args = parseArguments(schemas.delete, operation.args);
      return write(args, deleting(access, args));
    }
  }
}

/** Only a stored JSON value can hold a number that a client would round. Paths may lead to other tables' values. */
function mayShowJson(access: TableAccess, args: unknown): boolean {
  return readsJson(access) || (isPlainObject(args) && Boolean(args.fields || args.expand || args.groupBy));
}

/** Authorises, validates and runs one table operation. Every path to a table's rows comes through here. */
export async function executeTable(context: CallContext, operation: TableOperation): Promise<OperationResult> {
  const { kind: verb, table, args } = operation;
  const access = accessFor(context).table(table);
  if (!access?.verbs.includes(verb)) {
    const error = new PosternError('forbidden', `You may not ${verb} ${quoted(table)} records.`);
    throw withDenial(error, access?.whyNotVerb(verb));
  }
  try {
    assertStorable(args);
    const result = await run(context, access, operation);
    context.reads?.note(context, access, result.json);
    return mayShowJson(access, args) ? { ...result, json: withExactNumbers(result.json) } : result;
  } catch (thrown) {
    const error =
      (await supersededError(context, access.table, thrown)) ??
      toPosternError(thrown, context.callId, { access, verb });
    const isMissing = error.code === 'not_found' && isPlainObject(args);
    throw isMissing ? await explainMissing(context, access, [args.id], error) : error;
  }
}
