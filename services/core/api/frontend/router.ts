import type { AnyTRPCProcedure, AnyTRPCRouter } from '@trpc/server';
import memoize from 'memoize';
import { z } from 'zod';
import type { Operation } from '../../../../shared/operation.js';
import type { BATCH_ARGUMENTS } from '../../../../shared/tools/declarations.js';
import { adminRouter } from '../admin/router.js';
import type { ApiApp, ApiContext } from '../context.js';
import { execute } from '../operations.js';
import type { Noted } from '../procedures/audit-call.js';
import { procedure, router } from '../procedures/trpc.js';
import { answerChat, chatPath } from './agent-routes.js';
import { approvalsRouter } from './approvals-router.js';
import { tableProcedures, withoutDirection, type TableProcedure } from './table-procedures.js';

/** The routes of one version of the app. */
export interface Api {
  readonly router: AnyTRPCRouter;
  /** By path as it appears in a URL. */
  readonly tableProcedures: ReadonlyMap<string, TableProcedure>;
}

async function resultOf(context: ApiContext & { noted: Noted }, operation: Operation): Promise<unknown> {
  const { json, tables } = await execute(context, operation);
  context.noted.tables = tables;
  return JSON.parse(json);
}

/** An operation or a chat checks its own arguments. */
const unchecked = procedure.input((input) => input);

const batchInput = z.strictObject({
  calls: z.array(
    z.strictObject({ table: z.string(), operation: z.enum(['create', 'update', 'delete']), arguments: z.unknown() }),
  ),
  dryRun: z.boolean().default(false),
} satisfies Record<keyof typeof BATCH_ARGUMENTS, z.ZodType>);

const batch = procedure.input(batchInput).mutation(({ ctx, input: { calls, dryRun } }) =>
  resultOf(ctx, {
    kind: 'batch',
    calls: calls.map(({ table, operation, arguments: args }) => ({ kind: operation, table, args })),
    dryRun,
  }),
);

const bulk = unchecked.mutation(({ ctx, input }) => resultOf(ctx, { kind: 'bulk', args: input }));

const query = unchecked.query(({ ctx, input }) => resultOf(ctx, { kind: 'query', args: withoutDirection(input) }));

const whoami = unchecked.query(({ ctx, input }) => resultOf(ctx, { kind: 'whoami', args: input }));

function buildApi(app: ApiApp): Api {
  const onTables = tableProcedures(app);
  // tRPC joins nested keys with dots, so a dotted key gives the same path, and allows a table to be named `call`.
  const byPath: Record<string, AnyTRPCProcedure> = {};
  for (const { path, type, toOperation } of onTables)
    byPath[path] = unchecked[type](({ ctx, input }) => resultOf(ctx, toOperation(input)));
  for (const { kind, name } of [...app.runnables.automation.values(), ...app.runnables.action.values()])
    byPath[`${kind}s.${name}.run`] = unchecked.mutation(({ ctx, input }) => resultOf(ctx, { kind, name, args: input }));
  for (const name of app.agents.keys())
    byPath[chatPath(name)] = unchecked.mutation(({ ctx, input, signal }) => answerChat(ctx, name, input, signal));
  return {
    router: router({ ...byPath, batch, bulk, query, whoami, approvals: approvalsRouter, admin: adminRouter }),
    tableProcedures: new Map(onTables.map((entry) => [encodeURI(entry.path), entry])),
  };
}

export const apiFor: (app: ApiApp) => Api = memoize(buildApi, { cache: new WeakMap() });
