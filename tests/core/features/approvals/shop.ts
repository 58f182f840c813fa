import { createTRPCClient, httpLink } from '@trpc/client';
import { sessionCookie } from '../../../../scripts/servers/oauth.js';
import { callTool, type Stack } from '../../../support/index.js';
import { connectedUser, newUser, PASSWORD } from '../identity/notes-app.js';

const text = (name: string, more = {}) => ({ name, type: 'single-line-text', ...more });
const everyone = { read: 'authenticated', create: 'authenticated', update: 'authenticated', delete: 'authenticated' };

export const table = (name: string, fields: object[], aiAccess: unknown = true, more: any = {}) => ({
  name,
  fields,
  aiAccess,
  ...more,
  permissions: { ...everyone, ...more.permissions },
});

export const ORDERS = table(
  'orders',
  [
    text('title'),
    text('region', { default: 'north' }),
    { name: 'discount', type: 'decimal', precision: 2, default: 0 },
    { name: 'margin', type: 'integer' },
    { name: 'closed_at', type: 'datetime' },
    {
      name: 'tags',
      type: 'relationship',
      relatedTable: 'tags',
      relationType: 'many-to-many',
      reciprocalField: 'orders',
    },
  ],
  {
    bulk: { maxRows: 10_000 },
    approval: [
      { operations: ['create', 'update'], when: 'new.discount > 0.2', by: ['manager'] },
      { operations: ['update'], overRows: 3, by: ['group:finance'], expires: '4h' },
      { operations: ['delete'], by: ['caller'] },
    ],
  },
  {
    permissions: { fields: [{ field: 'margin', read: ['member'], write: ['member'] }] },
    rowLevelPermissions: { read: { when: "region = 'north' or caller.role <> 'manager'" } },
  },
);

export const SHOP = {
  name: 'shop',
  auth: {
    strategies: [{ type: 'emailAndPassword' }],
    roles: [{ name: 'manager' }, { name: 'intern' }],
    groups: [{ name: 'finance' }],
  },
  tables: [
    ORDERS,
    table(
      'lines',
      [text('item'), { name: 'order', type: 'relationship', relatedTable: 'orders', onDelete: 'cascade' }],
      true,
      { rowLevelPermissions: { follow: 'order' } },
    ),
    table('tags', [text('label')]),
    table('notes', [text('title')], {
      bulk: { maxRows: 100 },
      limits: [{ operations: ['delete'], rows: 3, per: '1h' }],
    }),
    table('payments', [text('title')], { approval: [{ by: ['manager'] }] }, { permissions: { create: ['member'] } }),
    table('forms', [text('title')], { approval: [{ operations: ['update'], by: ['manager'] }] }),
    table('memos', [text('title')], { approval: [{ by: ['manager'], expires: '1s' }] }),
  ],
};

/** A tRPC client whose calls give `{error}` in place of throwing. */
export function sessionOn(coreUrl: string, cookie: string) {
  const client: any = createTRPCClient({ links: [httpLink({ url: `${coreUrl}/trpc`, headers: { cookie } })] });
  const caught = (call: Promise<any>) => call.catch((error) => ({ error: error.data?.postern ?? error }));
  return {
    list: (input?: object) => caught(client.approvals.list.query(input)),
    get: (id: string, more = {}) => caught(client.approvals.get.query({ id, ...more })),
    approve: (id: string) => caught(client.approvals.approve.mutate({ id })),
    reject: (id: string, reason: string) => caught(client.approvals.reject.mutate({ id, reason })),
    api: client,
  };
}

/** A signed-in user. */
export async function person(stack: Stack, role: string, group?: string) {
  const user = await newUser(stack, role);
  if (group) await stack.trpc('admin').admin.groups.add.mutate({ group, user: user.id });
  const cookie = await sessionCookie(stack.coreUrl, user.email, PASSWORD);
  return { ...user, cookie, ...sessionOn(stack.coreUrl, cookie) };
}

/** A signed-in user with an AI client. */
export async function requester(stack: Stack, role = 'member') {
  const user = await connectedUser(stack, { role });
  const call = (tool: string, args: object = {}) => callTool(stack.mcpUrl, user.token, `shop_${tool}`, args);
  return {
    ...user,
    ...sessionOn(stack.coreUrl, user.cookie),
    call,
    /** Gives the id of the request that the call makes. */
    async ask(tool: string, args: object): Promise<string> {
      const answer = await call(tool, args);
      if (answer.error?.code !== 'approval_pending') throw new Error(`It was not held: ${JSON.stringify(answer)}`);
      return answer.error.approval.id;
    },
    outcome: async (id: string) => (await call('approvals', { id })).approvals[0],
  };
}

export type Person = Awaited<ReturnType<typeof person>>;
export type Requester = Awaited<ReturnType<typeof requester>>;
