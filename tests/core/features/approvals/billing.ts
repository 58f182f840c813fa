import { link, text } from '../../../support/fields.js';
import { callTool, trpcClient, apiToken, mcpToken } from '../../../support/index.js';
import { automation, step } from '../automations/build.js';
import { table } from './shop.js';

const BY_MANAGER = { approval: [{ by: ['manager'] }] };
const create = (name: string, into: string, data: object) => step(name, 'record.create', { table: into, data });
const invoiceWith = (name: string, event: object) =>
  automation(name, {}, [create('invoice', 'invoices', {}), create('log', 'events', event)]);
const readCustomer = step('customer', 'record.read', { table: 'customers', id: '{{trigger.data.id}}' });
const date = (name: string) => ({ name, type: 'date' });
const integer = (name: string) => ({ name, type: 'integer' });

/** Managers see only the north's invoices. */
export const BILLING = {
  name: 'billing',
  auth: { strategies: [{ type: 'emailAndPassword' }], roles: [{ name: 'manager' }] },
  tables: [
    table('customers', [text('name'), text('code'), integer('seats')], BY_MANAGER),
    table('accounts', [integer('seats')], BY_MANAGER, { primaryKey: { type: 'text' } }),
    table('labels', [text('label')]),
    table(
      'invoices',
      [
        text('memo'),
        text('region', { default: 'north' }),
        { name: 'number', type: 'autonumber', startFrom: 1000 },
        integer('amount'),
        date('delivery'),
        date('due'),
        link('labels', 'labels', { relationType: 'many-to-many' }),
      ],
      { ...BY_MANAGER, bulk: { maxRows: 10_000 } },
      { rowLevelPermissions: { read: { when: "region = 'north' or caller.role <> 'manager'" } } },
    ),
    table('lines', [link('invoice', 'invoices', { onDelete: 'cascade' })], true, {
      rowLevelPermissions: { follow: 'invoice' },
    }),
    table('events', [text('text'), integer('record_id')]),
    table('notes', [text('title')], { limits: [{ operations: ['delete'], rows: 3, per: '1h' }] }),
  ],
  automations: [
    invoiceWith('quote-number', { text: 'Made invoice {{invoice.record.number}}' }),
    invoiceWith('keep-id', { record_id: '{{invoice.record.id}}' }),
    invoiceWith('stamp', { text: `Made {{formatDate now "MMM D, YYYY 'at' HH:mm:ss"}} ({{formatDate now 'ss'}})` }),
    automation('open-account', { id: 'string' }, [
      readCustomer,
      create('open', 'accounts', { id: '{{customer.record.code}}' }),
    ]),
    automation('bill-seats', { id: 'string' }, [
      readCustomer,
      create('bill', 'invoices', { amount: '{{customer.record.seats}}' }),
    ]),
  ],
};

export const TOKENS = {
  MCP_TOKEN_MEMBER: mcpToken('member'),
  API_TOKEN_MANAGER: apiToken('manager'),
  API_TOKEN_ADMIN: apiToken('admin'),
};

/** A member's AI client, a manager's inbox and an admin's API. */
export function clientsOf({ mcpUrl, coreUrl }: { mcpUrl: string; coreUrl: string }) {
  const call = (tool: string, args: object = {}) => callTool(mcpUrl, TOKENS.MCP_TOKEN_MEMBER, `billing_${tool}`, args);
  const [admin, inbox] = [
    trpcClient(coreUrl, TOKENS.API_TOKEN_ADMIN),
    trpcClient(coreUrl, TOKENS.API_TOKEN_MANAGER).approvals,
  ];
  return {
    call,
    admin,
    inbox,
    async ask(tool: string, args?: object): Promise<string> {
      const answer = await call(tool, args);
      if (!answer.error?.approval) throw new Error(`It was not held: ${JSON.stringify(answer)}`);
      return answer.error.approval.id;
    },
    approve: async (id: string): Promise<string> => (await inbox.approve.mutate({ id })).status,
    add: async (name: string, data: object = {}): Promise<string> =>
      (await admin.tables[name].create.mutate({ data })).record.id,
    edit: (name: string, id: string, data: object) => admin.tables[name].update.mutate({ id, data }),
  };
}

export const changing = (where: string, expectRows: number, set?: object) => ({
  table: 'invoices',
  operation: set ? 'update' : 'delete',
  where,
  set,
  expectRows,
});
