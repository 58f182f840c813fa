// Every tool's arguments. The advertised schemas, the core's parsers and the client types are all made from these.
import { LIMITS } from '../limits.js';
import { BULK_VERBS, FILTER_OPS, PERIODS, type TableVerb } from '../operation.js';
import type { Argument, Declaration, ToolDeclaration } from './argument.js';

const MAX_NAMES = 400;
const MAX_TERMS = 10;

/** One entry of an argument of the kind `conditions`. */
export const CONDITION = {
  field: { kind: 'field', required: true },
  op: { kind: 'choice', options: FILTER_OPS, required: true },
  value: { kind: 'value' },
  values: { kind: 'values', max: LIMITS.conditionValues },
} as const satisfies Declaration;

const id = { kind: 'id', required: true } as const satisfies Argument;

const fields = {
  kind: 'names',
  of: 'Path',
  max: MAX_NAMES,
  onlyFor: 'records',
  description: 'Return only these.',
} as const satisfies Argument;

const expand = {
  kind: 'names',
  of: 'RelationPath',
  max: LIMITS.conditions,
  onlyFor: 'records',
  description: 'Relations to return as records.',
} as const satisfies Argument;

const onlyIf = {
  kind: 'conditions',
  of: 'Path',
  max: LIMITS.conditions,
  description: 'Fail unless the record meets all of these.',
} as const satisfies Argument;

const idempotencyKey = {
  kind: 'text',
  min: 1,
  max: LIMITS.idempotencyKeyLength,
  description: 'A retry with the same key acts only once.',
} as const satisfies Argument;

const offset = {
  kind: 'integer',
  min: 0,
  aiOnly: true,
  description: 'To get a _truncated value in parts, name only it in fields, and pass 0 or nextOffset.',
  error: 'must be a whole number from 0, such as the nextOffset of the previous part',
} as const satisfies Argument;

/** The core reads it with `timeZoneOf`. */
export const timeZone = {
  kind: 'text',
  max: 64,
  description: "Such as Europe/Paris. Default: the app's.",
} as const satisfies Argument;

export const TABLE_ARGUMENTS = {
  read: { id, fields, expand, offset },
  list: {
    filter: {
      kind: 'conditions',
      of: 'Path',
      max: LIMITS.conditions,
      description: 'in and notIn take values. contains ignores case.',
    },
    match: { kind: 'choice', options: ['all', 'any'], error: 'must be "all" or "any"' },
    search: { kind: 'text', max: 200, description: 'Text to find in any text field.' },
    sort: { kind: 'names', of: 'Order', max: MAX_TERMS, description: 'Fields; prefix - for descending.' },
    fields,
    expand,
    limit: { kind: 'integer', min: 1, max: LIMITS.pageRows, description: `Default ${LIMITS.defaultPageRows}.` },
    cursor: { kind: 'cursor', description: 'nextCursor of the previous page.' },
    count: { kind: 'boolean', description: 'Also return total.' },
    groupBy: {
      kind: 'names',
      of: 'GroupKey',
      max: MAX_TERMS,
      onlyFor: 'groups',
      description: `With aggregate: field, or date field:${PERIODS.join('|')}.`,
    },
    aggregate: {
      kind: 'names',
      of: 'Aggregate',
      max: 2 * MAX_TERMS,
      onlyFor: 'groups',
      description: 'Return groups: count, sum|avg|min|max|countDistinct:field, or sum:a*b. sort may name these.',
    },
    having: {
      kind: 'conditions',
      of: 'GroupColumn',
      max: LIMITS.conditions,
      onlyFor: 'groups',
      description: 'Conditions on groups; field is a groupBy or aggregate entry.',
    },
    timeZone,
    valueOffset: {
      ...offset,
      description: 'To get a _truncated value in parts, name only it in fields, set limit 1, and pass 0 or nextOffset.',
    },
  },
  create: { data: { kind: 'data', of: 'CreateData', required: true }, idempotencyKey },
  update: {
    id,
    data: { kind: 'data', of: 'UpdateData' },
    clear: { kind: 'names', of: 'NullableField', max: MAX_NAMES, description: 'Fields to set to null.' },
    onlyIf,
    idempotencyKey,
  },
  delete: { id, onlyIf, idempotencyKey },
} as const satisfies Record<TableVerb, Declaration>;

/** What every automation and action takes beside its own input. */
export const RUN_ARGUMENTS = {
  idempotencyKey,
  outputCursor: {
    kind: 'cursor',
    aiOnly: true,
    description: 'From a cut output: returns its next part and runs nothing.',
  },
} as const satisfies Declaration;

export const BATCH_ARGUMENTS = {
  calls: { kind: 'calls', max: LIMITS.batchCalls, required: true },
  dryRun: { kind: 'boolean', description: 'Return the records and keep nothing.' },
} as const satisfies ToolDeclaration;

/** A frontend always gets the records. A model pays for each byte of them. */
export const BATCH_TOOL_ARGUMENTS = {
  ...BATCH_ARGUMENTS,
  returnRecords: { kind: 'boolean', description: 'Return whole records, not only ids.' },
} as const satisfies ToolDeclaration;

export const WHOAMI_ARGUMENTS = {} as const satisfies Declaration;

export const APPROVALS_ARGUMENTS = { id: { kind: 'text' } } as const satisfies Declaration;

export const QUERY_ARGUMENTS = {
  sql: { kind: 'text', required: true },
  timeZone,
  cursor: { kind: 'cursor' },
} as const satisfies Declaration;

export const BULK_ARGUMENTS = {
  table: { kind: 'text', required: true },
  operation: { kind: 'choice', options: BULK_VERBS, required: true },
  where: { kind: 'text', required: true, description: 'SQL condition.' },
  set: { kind: 'data', of: 'Expressions', description: 'Field to SQL expression.' },
  dryRun: { kind: 'boolean' },
  expectRows: { kind: 'integer', min: 0, description: 'Required unless dryRun, which gives it as count.' },
  idempotencyKey: { ...idempotencyKey, description: undefined },
} as const satisfies Declaration;

/** A call made through another tool: an entry of a batch, or the arguments of a compact tool such as `write`. */
export const CALL_ARGUMENTS = {
  tool: { kind: 'text', required: true },
  arguments: { kind: 'arguments', required: true },
} as const satisfies ToolDeclaration;

export const FIND_ARGUMENTS = {
  query: { kind: 'text', max: 200, description: 'Words from a name, description or field. Omit for all.' },
  cursor: { kind: 'cursor' },
} as const satisfies Declaration;

export const DESCRIBE_ARGUMENTS = {
  tables: { kind: 'values', max: 50 },
  tool: { kind: 'text' },
} as const satisfies Declaration;
