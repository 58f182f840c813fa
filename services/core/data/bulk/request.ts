import { assertStorable, quoted } from '../../../../shared/arguments.js';
import { invalidInput, PosternError } from '../../../../shared/errors.js';
import { LIMITS } from '../../../../shared/limits.js';
import type { BulkOperation, BulkVerb } from '../../../../shared/operation.js';
import { didYouMean } from '../../../../shared/suggest.js';
import { BULK_ARGUMENTS } from '../../../../shared/tools/declarations.js';
import type { CallContext } from '../context.js';
import { accessFor } from '../policy/access.js';
import { maxBulkRows, whyNotBulk } from '../policy/bulk.js';
import type { TableAccess } from '../policy/table-access.js';
import { withDenial } from '../policy/wording.js';
import type { DatabaseFacts } from '../queries/database-facts.js';
import { visibleTo, withoutInternals } from '../queries/visible.js';
import { parseArguments, parserOf } from '../records/arguments.js';
import { writeTarget } from '../records/writes/write-data.js';
import { parseSql, type Expression, type Reading } from './expressions.js';
import { formOf, type Assignment } from './values.js';

/** A bulk call, authorised and parsed. */
export interface BulkRequest extends Reading {
  readonly access: TableAccess;
  readonly facts: DatabaseFacts;
  readonly verb: BulkVerb;
  readonly maxRows: number;
  readonly where: Expression;
  readonly set: readonly Assignment[];
  readonly dryRun: boolean;
  readonly expectRows: number | undefined;
  readonly idempotencyKey: string | undefined;
}

const bulkArguments = parserOf(BULK_ARGUMENTS);
/** A longer number may have lost digits on its way. */
const EXACT_LENGTH = 15;

function authorised(context: CallContext, table: string, verb: BulkVerb): TableAccess {
  const rights = accessFor(context);
  const access = rights.table(table);
  const denial = access && whyNotBulk(access, verb);
  if (access && !denial) return access;
  const others = rights.usable().flatMap((each) => (whyNotBulk(each, verb) ? [] : each.table.name));
  const message = `You may not ${verb} ${quoted(table)} records in bulk.${didYouMean(table, others)}`;
  throw withDenial(new PosternError('forbidden', message, 'table'), denial);
}

/** JSON's own constants are SQL's too. */
function textOf(name: string, given: unknown): string {
  const isExact = typeof given === 'number' && String(given).length <= EXACT_LENGTH;
  if (typeof given === 'string' || typeof given === 'boolean' || given === null || isExact) return String(given);
  throw invalidInput(`${name} must be a SQL expression as text, such as "price * 2" or "'open'".`, 'set');
}

function parseSet(access: TableAccess, verb: BulkVerb, given: object, reading: Reading): Assignment[] {
  const entries = Object.entries(given);
  if (verb === 'delete' && entries.length > 0) throw invalidInput('A delete takes no "set". Leave it out.', 'set');
  if (verb === 'update' && entries.length === 0)
    throw invalidInput('There is nothing to update. Give each field its expression in "set".', 'set');
  return entries.map(([field, value]) => {
    const target = writeTarget(access, 'update', field);
    const name = `set.${field}`;
    return { field, target, form: formOf(target), ...parseSql({ name, text: textOf(name, value) }, reading) };
  });
}

export function parseRequest(
  context: CallContext,
  { args, withoutSubqueries }: BulkOperation,
  facts: DatabaseFacts,
): BulkRequest {
  assertStorable(args);
  const { table, operation: verb, where, set, dryRun, ...given } = parseArguments(bulkArguments, args);
  const access = authorised(context, table, verb);
  if (Buffer.byteLength([where, ...Object.entries(set ?? {}).flat()].join('')) > LIMITS.sqlBytes)
    throw invalidInput(`"where" and "set" together are over ${LIMITS.sqlBytes / 1024} KB.`);
  const reading = {
    visible: withoutInternals(visibleTo(access.access)),
    allowsSubqueries: context.core.config.MCP_QUERY_ENABLED && !withoutSubqueries,
  };
  const request = {
    ...reading,
    access,
    facts,
    verb,
    maxRows: maxBulkRows(access, verb),
    where: parseSql({ name: 'where', text: where }, reading),
    set: parseSet(access, verb, set ?? {}, reading),
    dryRun: dryRun ?? false,
    expectRows: given.expectRows ?? undefined,
    idempotencyKey: (!dryRun && given.idempotencyKey) || undefined,
  };
  if (dryRun || request.expectRows !== undefined) return request;
  throw invalidInput('"expectRows" is required. Call with "dryRun": true first to learn the count.', 'expectRows');
}
