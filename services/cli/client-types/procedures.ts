import { z } from 'zod';
import { AUDIT_OUTCOMES } from '../../../shared/audit-event.js';
import type { PortableSchema } from '../../../shared/catalog.js';
import { ERROR_CODES } from '../../../shared/errors.js';
import { PERIODS } from '../../../shared/operation.js';
import type { Argument, Declaration } from '../../../shared/tools/argument.js';
import {
  BATCH_ARGUMENTS,
  BULK_ARGUMENTS,
  CONDITION,
  QUERY_ARGUMENTS,
  RUN_ARGUMENTS,
  TABLE_ARGUMENTS,
} from '../../../shared/tools/declarations.js';
import { chatInput } from '../../core/features/agents/chat.js';
import { argumentsType, objectType, schemaType, union } from './type-text.js';

const { read, list } = TABLE_ARGUMENTS;
const fields = {
  ...list.fields,
  description: 'Return only these. The type of the result follows them in an `AppClient`.',
};

const listOf = (result: Argument['onlyFor']): Declaration =>
  Object.fromEntries(Object.entries<Argument>(list).filter(([, { onlyFor = result }]) => onlyFor === result));

/** The list tool is two procedures, so that each has one result type. */
const INPUTS: Record<string, Declaration> = {
  ...TABLE_ARGUMENTS,
  read: { ...read, fields },
  list: { ...listOf('records'), fields },
  aggregate: {
    ...listOf('groups'),
    aggregate: { ...list.aggregate, required: true },
    sort: { ...list.sort, of: 'GroupOrder' },
    limit: { ...list.limit, description: `Default ${list.limit.max}.` },
  },
};

/** The part of the generated file that is the same for every app. It builds on `Records` and `Tables`. */
export const PROCEDURE_TYPES = `
export type TableName = keyof Tables;
type AllTables = Tables & InternalTables;
type AnyTable = keyof AllTables;
type AllRecords = Records & InternalRecords;
export type CreateData<T extends AnyTable> = AllTables[T]['create'];
export type UpdateData<T extends AnyTable> = AllTables[T]['update'];

type Relations<T extends AnyTable> = AllTables[T]['relations'];
type Name<T extends AnyTable> = AllTables[T]['field'] | (keyof Relations<T> & string);
type Target<T extends AnyTable, R extends keyof Relations<T>> = Relations<T>[R] & AnyTable;
type OneHop<T extends AnyTable> = { [R in keyof Relations<T> & string]: \`\${R}.\${Name<Target<T, R>>}\` }[keyof Relations<T> & string];
type TwoHops<T extends AnyTable> = { [R in keyof Relations<T> & string]: \`\${R}.\${OneHop<Target<T, R>>}\` }[keyof Relations<T> & string];

/** A field, through up to two relations. Longer paths are checked by the server alone. */
export type Path<T extends AnyTable> = Name<T> | OneHop<T> | TwoHops<T> | \`\${string}.\${string}.\${string}.\${string}\`;
export type GroupKey<T extends AnyTable> = Path<T> | \`\${Path<T>}:\${${union(PERIODS)}}\`;
export type Aggregate<T extends AnyTable> =
  | 'count'
  | \`\${'count' | 'countDistinct' | 'min' | 'max'}:\${AllTables[T]['field']}\`
  | \`\${'sum' | 'avg'}:\${AllTables[T]['field']}\`
  | \`sum:\${AllTables[T]['field']}*\${string}\`;
type GroupColumn<T extends AnyTable> = Aggregate<T> | GroupKey<T>;
type RelationPath<T extends AnyTable> = keyof Relations<T> extends never ? never : Path<T>;
type NullableField<T extends AnyTable> = AllTables[T]['nullable'];
type Order<T extends AnyTable> = Path<T> | \`-\${Path<T>}\`;
type GroupOrder<T extends AnyTable> = GroupColumn<T> | \`-\${GroupColumn<T>}\`;

export interface Condition<Field extends string> ${argumentsType(CONDITION)}

export interface Inputs<T extends AnyTable> ${objectType(Object.entries(INPUTS).map(([name, input]) => ({ name, type: argumentsType(input) })))}

type Query<Input, Output> = TRPCQueryProcedure<{ input: Input; output: Output; meta: object }>;
type Mutation<Input, Output> = TRPCMutationProcedure<{ input: Input; output: Output; meta: object }>;

interface TableProcedures<T extends AnyTable> {
  read: Query<Inputs<T>['read'], { record: AllRecords[T] }>;
  list: Query<Inputs<T>['list'] | undefined, { records: AllRecords[T][]; nextCursor?: string; total?: number }>;
  aggregate: Query<Inputs<T>['aggregate'], { groups: Record<string, string | number | boolean | null>[]; nextCursor?: string; total?: number }>;
  create: Mutation<Inputs<T>['create'], { record: AllRecords[T] }>;
  update: Mutation<Inputs<T>['update'], { record: AllRecords[T] }>;
  delete: Mutation<Inputs<T>['delete'], { id: string; deleted: true }>;
}

type TableRoutes<Among extends AnyTable> = { [T in Among]: Pick<TableProcedures<T>, AllTables[T]['procedures']> };

/** In a batch, any value may be the id from an earlier call. */
type EarlierId = { $result: number };
type OrEarlierId<Value> = Value extends readonly (infer Item)[] ? readonly (Item | EarlierId)[] : Value | EarlierId;
type WithEarlierIds<Data> = { [Key in keyof Data]: OrEarlierId<Data[Key]> };
type BatchArguments<Input> = {
  [Key in keyof Input]: Key extends 'data' ? WithEarlierIds<Input[Key]> : Key extends 'id' ? Input[Key] | EarlierId : Input[Key];
};
type Write<T extends TableName> = Tables[T]['procedures'] & ('create' | 'update' | 'delete');

export type BatchCall = {
  [T in TableName]: { [Verb in Write<T>]: { table: T; operation: Verb; arguments: BatchArguments<Inputs<T>[Verb]> } }[Write<T>];
}[TableName];

export type BatchResult = { record: Records[TableName] } | { id: string; deleted: true };

export interface RunResult {
  runId: string;
  status: 'completed' | 'stopped';
  output?: unknown;
  /** Why a repeat with an idempotencyKey has no output. */
  note?: string;
}

export interface Whoami {
  id: string;
  email?: string;
  role: string;
  groups: string[];
  attributes: Record<string, unknown>;
  timeZone: string;
  now: string;
  /** The attributes that have more values than are given. */
  _truncated?: string[];
}

export interface QueryResult {
  /** \`type\` is PostgreSQL's name for it. */
  columns: { name: string; type: string }[];
  rows: unknown[][];
  nextCursor?: string;
  /** The columns in which a long value was cut. */
  _truncated?: string[];
  note?: string;
}

type Expressions<T extends TableName> = { [Field in keyof UpdateData<T>]?: string };
type BulkArguments<T extends TableName> = ${argumentsType(BULK_ARGUMENTS)};
export type BulkInput = {
  [T in TableName]: BulkArguments<T> & { table: T; operation: Tables[T]['procedures'] };
}[TableName];

export interface BulkResult {
  count: number;
  /** The first few records. One that the caller can no longer see has only its id. */
  sample: (Records[TableName] | { id: string })[];
  dryRun?: true;
}

type QueryInput = ${argumentsType(QUERY_ARGUMENTS)};
type RunArguments = ${argumentsType(RUN_ARGUMENTS)};
type BatchInput = ${argumentsType(BATCH_ARGUMENTS)};

type Runnables<Arguments> = {
  [Key in keyof Arguments]: { run: Mutation<Arguments[Key] & RunArguments, RunResult> };
};

export interface PosternError {
  code: ${union(ERROR_CODES)};
  message: string;
  field?: string;
  /** With \`approval_pending\`: the request that was made. */
  approval?: { id: string; url: string; expiresAt: string };
}

export interface ChatInput ${schemaType(z.toJSONSchema(chatInput, { io: 'input' }) as PortableSchema)}

export interface ChatReply {
  reply: string;
  toolCalls: {
    id: string;
    name: string;
    arguments: unknown;
    outcome: ${union(AUDIT_OUTCOMES)};
    error?: PosternError;
  }[];
}

type ErrorShape = TRPCDefaultErrorShape & { data: { postern: PosternError } };

export type AppRouter = TRPCBuiltRouter<
  { ctx: object; meta: object; errorShape: ErrorShape; transformer: false },
  {
    tables: TableRoutes<TableName>;
    internals: TableRoutes<keyof InternalTables>;
    batch: Mutation<BatchInput, { results: BatchResult[]; dryRun?: true }>;
    bulk: Mutation<BulkInput, BulkResult>;
    query: Query<QueryInput, QueryResult>;
    whoami: Query<void, Whoami>;
    approvals: ApprovalProcedures;
    automations: Runnables<Automations>;
    actions: Runnables<Actions>;
    agents: { [Name in AgentName]: { chat: Mutation<ChatInput, ChatReply> } };
  } & AdminProcedures
>;
`;
