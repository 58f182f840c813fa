import { expect, test } from 'vitest';
import { automation, step } from '../../core/features/automations/build.js';
import { link, text } from '../../support/fields.js';
import { appFile, runCli } from '../../support/index.js';
import { table } from '../../core/model/app-file/support.js';
import { compile } from './compile.js';

const addTag = (title: string) => step('add', 'record.create', { table: 'tags', data: { title } });

const app = {
  name: 'shop',
  tables: [
    table('customers', [text('name', { required: true, description: 'Ends a comment: */' })]),
    table('tags'),
    table('order lines', [
      link('customer', 'customers', { reciprocalField: 'lines' }),
      link('tags', 'tags', { relationType: 'many-to-many' }),
      { name: 'total', type: 'decimal', required: true },
      { name: 'quantity', type: 'integer' },
      { name: 'state', type: 'status', options: ['open', 'paid'], required: true, default: 'open' },
    ]),
    table('report', [text('title')], { source: {} }),
  ],
  automations: [automation('add-tag', { title: 'string' }, [addTag('{{trigger.data.title}}')])],
  actions: [{ name: 'tag', variables: { title: 'new' }, action: addTag('$title') }],
};

const RIGHT = `
const { record } = await lines.read.query({ id: '1', expand: ['customer'] });
const exact: [string, string, number | null, 'open' | 'paid'] = [record.id, record.total, record.quantity, record.state];
const name: string | undefined = typeof record.customer === 'object' ? record.customer?.name : undefined;
await lines.list.query();
const page = await lines.list.query({ filter: [{ field: 'customer.lines.total', op: 'gt', value: 1 }], sort: ['-total'] });
await lines.list.query({ cursor: page.nextCursor, fields: ['total', 'customer.name'] });
await lines.aggregate.query({ aggregate: ['count', 'sum:total*quantity'], groupBy: ['created_at:month'], sort: ['-count'] });
const groups: number | undefined = (await lines.aggregate.query({ aggregate: ['count'], count: true, cursor: null })).total;
await lines.create.mutate({ data: { total: '1.50', customer: '1', tags: ['2'] } });
await lines.update.mutate({ id: '1', data: { state: 'paid' }, clear: ['quantity'] });
await lines.delete.mutate({ id: '1', onlyIf: [{ field: 'state', op: 'eq', value: 'open' }] });
await client.batch.mutate({ calls: [
  { table: 'customers', operation: 'create', arguments: { data: { name: 'A' } } },
  { table: 'order lines', operation: 'create', arguments: { data: { total: 1, customer: { $result: 0 } } } },
] });
const isDry: true | undefined = (await client.batch.mutate({ calls: [], dryRun: true })).dryRun;
const { columns, rows, nextCursor } = await client.query.query({ sql: 'select 1', timeZone: 'UTC' });
const cell: [string | undefined, unknown] = [columns[0]?.type, rows[0]?.[0]];
await client.query.query({ sql: 'select 1', cursor: nextCursor });
const changed: number = (await client.bulk.mutate({ table: 'order lines', operation: 'update', where: 'true', set: { total: 'total * 2' }, dryRun: true })).count;
const chat: ChatInput = { message: 'Hello', history: [{ role: 'user', content: 'Hi' }] };
const first: ChatInput = { message: 'Hello' };
const status: 'completed' | 'stopped' = (await client.automations['add-tag'].run.mutate({ title: 'A', idempotencyKey: 'k' })).status;
await client.actions.tag.run.mutate({});
const [request] = (await client.approvals.list.query({ status: 'pending' })).items;
const field: string | undefined = (await client.approvals.get.query({ id: request!.id })).fromModel.changes[0]?.fields[0]?.field;
const decided: string = (await client.approvals.approve.mutate({ id: request!.id })).status;
const code = (error: TRPCClientError<AppRouter>): string | undefined => error.data?.postern.code;
`;

const WRONG = [
  `client.approvals.reject.mutate({ id: '1' });`,
  `(await lines.read.query({ id: '1' })).record.totl;`,
  `const total: number = (await lines.list.query()).records[0].total;`,
  `lines.list.query({ filter: [{ field: 'totl', op: 'eq' }] });`,
  `lines.list.query({ filter: [{ field: 'customer.nme', op: 'eq' }] });`,
  `lines.list.query({ sort: ['-totl'] });`,
  `lines.aggregate.query({ aggregate: ['sum:totl'] });`,
  `lines.aggregate.query({ groupBy: ['state'] });`,
  `lines.aggregate.query({ aggregate: ['count'], fields: ['total'] });`,
  `lines.list.query({ groupBy: ['state'] });`,
  `lines.read.query({ id: '1', offset: 0 });`,
  `client.tables.report.list.query({ expand: ['title'] });`,
  `const chat: ChatInput = { message: 'Hello', history: [{ role: 'system', content: 'Hi' }] };`,
  `lines.create.mutate({ data: { total: '1', quantty: 1 } });`,
  `lines.create.mutate({ data: { quantity: 1 } });`,
  `lines.update.mutate({ id: '1', data: { state: 'lost' } });`,
  `lines.update.mutate({ id: '1', data: { created_at: '2024-01-01' } });`,
  `lines.update.mutate({ id: '1', clear: ['total'] });`,
  `client.automations['add-tag'].run.mutate({ title: 5 });`,
  `client.actions.tag.run.mutate({ titel: 'A' });`,
  `client.bulk.mutate({ table: 'order lines', operation: 'update', where: 'true', set: { totl: '1' } });`,
  `client.bulk.mutate({ table: 'report', operation: 'delete', where: 'true' });`,
  `client.tables.custmers.list.query();`,
  `client.tables.report.delete.mutate({ id: '1' });`,
  `client.batch.mutate({ calls: [{ table: 'customers', operation: 'create', arguments: { data: { nme: 'A' } } }] });`,
];

const prelude = (cast: string) => `import { createTRPCClient, type TRPCClientError } from '@trpc/client';
import type { AppClient, AppRouter, ChatInput } from './api.js';
const client = createTRPCClient<AppRouter>({ links: [] })${cast};
const lines = client.tables['order lines'];
`;

test.each(['', ' as AppClient'])('right code compiles with a client%s, and each wrong line does not', async (cast) => {
  const start = prelude(cast);
  const { stdout: types } = await runCli(['types', appFile(app)]);
  const output = await compile({ 'api.ts': types, 'right.ts': start + RIGHT, 'wrong.ts': start + WRONG.join('\n') });
  const failing = new Set(
    [...output.matchAll(/^(\S+)\((\d+),\d+\): error/gm)].map(([, file, line]) => `${file}:${line}`),
  );
  const firstLine = start.split('\n').length;
  expect([...failing], output).toEqual(WRONG.map((_, index) => `wrong.ts:${firstLine + index}`));
});
