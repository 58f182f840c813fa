import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bearer, connectLegacy, connectModern, eventually, startStack, type Stack } from '../../../support/index.js';
import { listTools, OAUTH } from '../identity/notes-app.js';
import { person, requester, SHOP, type Person, type Requester } from './shop.js';

let stack: Stack;
let admin: any;
let ann: Requester;
let manager: Person;
let accountant: Person;

beforeAll(async () => {
  stack = await startStack({ app: SHOP, env: { ...OAUTH, APPROVAL_MAX_PENDING: '200' } });
  admin = stack.trpc('admin');
  [ann, manager, accountant] = [
    await requester(stack),
    await person(stack, 'manager'),
    await person(stack, 'member', 'finance'),
  ];
});
afterAll(() => stack?.stop());

const add = async (table: string, data: object = {}): Promise<string> =>
  (await admin.tables[table].create.mutate({ data })).record.id;
const order = async (id: string) => (await admin.tables.orders.read.query({ id })).record;
const edit = (id: string, data: object) => admin.tables.orders.update.mutate({ id, data });
const discounting = (id: string, more = {}) => ann.ask('orders_update', { id, data: { discount: '0.5', ...more } });
const countOf = async (table: string, where = 'true') =>
  (await stack.sql(`select count(*)::int from ${table} where ${where}`))[0].count;
const bulk = (title: string, expectRows: number, set: object) => ({
  table: 'orders',
  operation: 'update',
  where: `title = '${title}'`,
  set,
  expectRows,
});
const several = (title: string, count: number) =>
  Promise.all(Array.from({ length: count }, () => add('orders', { title })));

test.each([
  ['1.x', connectLegacy],
  ['2.x', connectModern],
])(
  'a write by the %s client is held, shown, approved and applied, and the client learns the result',
  async (_, connect) => {
    const client: any = await connect(stack.mcpUrl, ann.token);
    const call = async (name: string, args: object) => {
      const { content, isError } = await client.callTool({ name, arguments: args });
      return { isError, ...JSON.parse(content[0].text) };
    };
    const id = await add('orders', { title: 'Chairs', margin: 7 });
    const { isError, error } = await call('shop_orders_update', { id, data: { discount: '0.5', title: 'Chairs' } });
    const request = error.approval.id;
    expect([isError, error.code, error.approval.url]).toEqual([
      true,
      'approval_pending',
      `${stack.coreUrl}/approvals/${request}`,
    ]);
    expect(Date.parse(error.approval.expiresAt) - Date.now()).toBeCloseTo(24 * 3_600_000, -5);
    expect((await order(id)).discount).toBe('0.00');
    expect((await call('shop_approvals', { id: request })).approvals).toEqual([{ id: request, status: 'pending' }]);

    const shown = await manager.get(request);
    expect(shown).toMatchObject({
      status: 'pending',
      tool: 'shop_orders_update',
      approves: 'changes',
      requester: { type: 'user', id: ann.id, role: 'member' },
      clientId: ann.clientId,
      names: { [ann.id]: ann.email },
      requirements: [{ by: ['manager'], when: 'new.discount > 0.2', isMet: false }],
      tables: [{ table: 'orders', create: 0, update: 1, delete: 0, fields: ['discount'] }],
      canDecide: true,
    });
    expect(shown.fromModel).toEqual({
      changes: [
        {
          table: 'orders',
          recordId: id,
          operation: 'update',
          indirect: false,
          fields: [{ field: 'discount', before: '0.00', after: '0.50' }],
          unchanged: { title: 'Chairs', region: 'north' },
        },
      ],
    });

    expect(await manager.approve(request)).toEqual({ id: request, status: 'applied' });
    expect((await order(id)).discount).toBe('0.50');
    const { approvals } = await call('shop_approvals', {});
    expect(approvals[0]).toMatchObject({
      id: request,
      status: 'applied',
      result: { record: { id, discount: '0.50' } },
    });
    expect((await manager.approve(request)).error.code).toBe('conflict');
    await client.close();
  },
);

test('a write that matches no rule, and any write by a person, is made at once', async () => {
  const id = await add('orders');
  expect((await ann.call('orders_update', { id, data: { discount: '0.2' } })).record.discount).toBe('0.20');
  expect((await ann.api.tables.orders.update.mutate({ id, data: { discount: '0.9' } })).record.discount).toBe('0.90');
});

test('an update is held although its batch goes on to delete the record', async () => {
  const id = await add('forms');
  const calls = [
    { tool: 'shop_forms_update', arguments: { id, data: { title: 'Signed' } } },
    { tool: 'shop_forms_delete', arguments: { id } },
  ];
  expect((await manager.approve(await ann.ask('batch', { calls }))).status).toBe('applied');
});

test('a condition that is null holds the call', async () => {
  const answer = await ann.call('orders_update', { id: await add('orders'), clear: ['discount'] });
  expect(answer.error.code).toBe('approval_pending');
});

test('a repeat gives the same request while it is pending, and its key then gives the result', async () => {
  const args = { data: { title: 'Once' }, idempotencyKey: 'pay-1' };
  const [request, ...repeats] = await Promise.all([1, 2, 3, 4].map(() => ann.ask('payments_create', args)));
  expect(repeats).toEqual([request, request, request]);
  await manager.approve(request!);
  expect(await ann.call('payments_create', args)).toEqual((await ann.outcome(request!)).result);
  expect(await countOf('payments', "title = 'Once'")).toBe(1);
});

test('a rejection gives the requester its reason, and does nothing', async () => {
  const id = await add('orders');
  const request = await discounting(id);
  expect((await manager.reject(request, ' ')).error.code).toBe('invalid_input');
  await manager.reject(request, 'Too much.');
  expect(await ann.outcome(request)).toEqual({ id: request, status: 'rejected', reason: 'Too much.' });
  expect((await manager.approve(request)).error.code).toBe('conflict');
  expect((await order(id)).discount).toBe('0.00');
  expect(await discounting(id)).not.toBe(request);
});

test('a request expires', async () => {
  const request = await ann.ask('memos_create', { data: { title: 'Late' } });
  await eventually(async () => expect((await ann.outcome(request)).status).toBe('expired'));
  expect((await manager.approve(request)).error).toMatchObject({
    code: 'conflict',
    message: expect.stringContaining('expired'),
  });
  const ids = async (status: string) => (await manager.list({ status })).items.map(({ id }: any) => id);
  expect([(await ids('expired')).includes(request), (await ids('pending')).includes(request)]).toEqual([true, false]);
  expect(await countOf('memos')).toBe(0);
});

describe('an approval', () => {
  test.each([
    ['a changed field has another value', (id: string) => edit(id, { discount: '0.1' })],
    ['a field that it left as it was would now change', (id: string) => edit(id, { title: 'Other' })],
    ['the record is deleted', (id: string) => admin.tables.orders.delete.mutate({ id })],
  ])('is stale when %s', async (_, meddle) => {
    const id = await add('orders', { title: 'Same' });
    const request = await discounting(id, { title: 'Same' });
    await meddle(id);
    expect((await manager.approve(request)).status).toBe('stale');
    expect((await ann.outcome(request)).status).toBe('stale');
    expect(await countOf('orders', `id = ${id} and discount = 0.5`)).toBe(0);
  });

  test('outlasts a change to another field', async () => {
    const id = await add('orders');
    const request = await discounting(id);
    await edit(id, { title: 'Renamed' });
    expect((await manager.approve(request)).status).toBe('applied');
    expect(await order(id)).toMatchObject({ title: 'Renamed', discount: '0.50' });
  });

  test('of a delete is stale when its cascade would take another record', async () => {
    const id = await add('orders');
    await add('lines', { order: id });
    const request = await ann.ask('orders_delete', { id });
    expect((await ann.get(request)).fromModel.changes).toMatchObject([
      { table: 'lines', indirect: true },
      { table: 'orders' },
    ]);
    await add('lines', { order: id });
    expect((await ann.approve(request)).status).toBe('stale');
    expect((await ann.approve(await ann.ask('orders_delete', { id }))).status).toBe('applied');
  });

  test('of a bulk change is stale when as many records match, but others', async () => {
    const [first] = await several('Swap', 4);
    const request = await ann.ask('bulk', bulk('Swap', 4, { margin: '1' }));
    await edit(first!, { title: 'Gone' });
    await add('orders', { title: 'Swap' });
    expect((await accountant.approve(request)).status).toBe('stale');
  });

  test('allows for the time, and not for a value that only looks at it', async () => {
    await several('Timed', 4);
    const [moving, jumping] = [
      await ann.ask('bulk', bulk('Timed', 4, { closed_at: 'now()' })),
      await ann.ask(
        'bulk',
        bulk('Timed', 4, {
          margin: `case when now() < '${new Date(Date.now() + 1500).toISOString()}' then 1 else 2 end`,
        }),
      ),
    ];
    await new Promise((resolve) => setTimeout(resolve, 1600));
    expect((await accountant.approve(jumping)).status).toBe('stale');
    expect((await accountant.approve(moving)).status).toBe('applied');
    expect((await ann.outcome(moving)).result).toMatchObject({ count: 4 });
  });

  test('allows for the ids of new records, which their approver sees under the row rules', async () => {
    const tag = await add('tags');
    const calls = (region: string) => [
      { tool: 'shop_tags_create', arguments: { data: { label: 'New' } } },
      { tool: 'shop_orders_create', arguments: { data: { region, discount: '0.3', tags: [tag, { $result: 0 }] } } },
      { tool: 'shop_lines_create', arguments: { data: { item: region, order: { $result: 1 } } } },
    ];
    const [north, south] = [
      await ann.ask('batch', { calls: calls('north') }),
      await ann.ask('batch', { calls: calls('south') }),
    ];
    expect((await manager.get(north)).fromModel.changes[1].fields).toEqual([
      { field: 'region', after: 'north' },
      { field: 'discount', after: '0.30' },
      { field: 'tags', links: true, before: [], after: [tag, expect.any(String)] },
    ]);
    expect((await manager.approve(south)).error.code).toBe('forbidden');
    expect((await manager.approve(north)).status).toBe('applied');
    const [newTag, newOrder] = (await ann.outcome(north)).result.results.map(({ record }: any) => record.id);
    expect((await order(newOrder)).tags).toEqual([tag, newTag]);
  });
});

describe('who decides', () => {
  test('where two rules match, each needs its approver, and the shorter wait holds', async () => {
    const [id] = await several('Both', 4);
    const request = await ann.ask('bulk', bulk('Both', 4, { discount: '0.4' }));
    expect(Date.parse((await ann.get(request)).expiresAt) - Date.now()).toBeCloseTo(4 * 3_600_000, -5);
    for (const _ of [1, 2]) expect((await manager.approve(request)).status).toBe('pending');
    expect(await manager.get(request)).toMatchObject({ canDecide: false, decisions: [{ callerId: manager.id }] });
    expect((await order(id!)).discount).toBe('0.00');
    expect((await accountant.approve(request)).status).toBe('applied');
  });

  test('nobody decides their own request, unless the rule says caller', async () => {
    for (const role of ['manager', 'admin']) {
      const boss = await requester(stack, role);
      const request = await boss.ask('orders_update', { id: await add('orders'), data: { discount: '0.5' } });
      for (const answer of [await boss.approve(request), await boss.reject(request, 'No')])
        expect(answer.error.code).toBe('forbidden');
      expect((await admin.approvals.approve.mutate({ id: request })).status).toBe('applied');
    }
  });

  test('to others, a request does not exist', async () => {
    const request = await ann.ask('orders_delete', { id: await add('orders') });
    const bob = await requester(stack);
    const answers = [
      manager.get(request),
      manager.approve(request),
      bob.reject(request, 'No'),
      bob.call('approvals', { id: request }),
    ];
    for (const answer of await Promise.all(answers)) expect(answer.error.code).toBe('not_found');
    expect([await bob.call('approvals'), (await bob.list()).items]).toEqual([{ approvals: [] }, []]);
    expect((await bob.get('nonsense')).error.code).toBe('not_found');
  });

  test('an MCP token decides nothing', async () => {
    const [request, boss] = [await discounting(await add('orders')), await requester(stack, 'admin')];
    const response = await fetch(`${stack.coreUrl}/trpc/approvals.approve`, {
      method: 'POST',
      headers: { ...bearer(boss.token), 'content-type': 'application/json' },
      body: JSON.stringify({ id: request }),
    });
    expect([response.status, (await ann.outcome(request)).status]).toEqual([401, 'pending']);
  });

  test.each([
    ['a record', { region: 'south' }, {}],
    ['a changed field', {}, { margin: 3 }],
  ])('an approver who cannot read %s neither sees nor decides the request', async (_, stored, written) => {
    const request = await discounting(await add('orders', stored), written);
    for (const answer of [
      await manager.get(request),
      await manager.approve(request),
      await manager.reject(request, 'No'),
    ])
      expect(answer.error.code).toBe('forbidden');
    expect((await manager.list()).items.map(({ id }: any) => id)).not.toContain(request);
  });

  test.each([
    ['banned', (user: Requester) => admin.admin.users.ban.mutate({ user: user.id })],
    ['demoted', (user: Requester) => admin.admin.users.setRole.mutate({ user: user.id, role: 'intern' })],
    [
      'cut off from its client',
      (user: Requester) => stack.sql('delete from auth."oauthConsent" where "userId" = $1', [user.id]),
    ],
  ])('a requester who has since been %s gets no effect', async (title, change) => {
    const user = await requester(stack);
    const request = await user.ask('payments_create', { data: { title } });
    await change(user);
    expect((await manager.approve(request)).status).toBe('failed');
    expect(await countOf('payments', `title = '${title}'`)).toBe(0);
  });
});

test('a result is left out once its record is hidden from the requester', async () => {
  const boss = await requester(stack, 'manager');
  const id = await add('orders', { title: 'Secret later' });
  const request = await boss.ask('orders_update', { id, data: { discount: '0.5' } });
  await manager.approve(request);
  expect((await boss.outcome(request)).result.record.title).toBe('Secret later');
  await edit(id, { region: 'south' });
  expect(await boss.outcome(request)).toEqual({
    id: request,
    status: 'applied',
    reason: expect.stringContaining('left out'),
  });
  expect(JSON.stringify(await boss.get(request))).not.toContain('Secret later');
});

test('a large change and a long inbox come in pages', async () => {
  await stack.sql(`insert into orders (title) select 'Many' from generate_series(1, 120)`);
  const request = await ann.ask('bulk', bulk('Many', 120, { margin: '5' }));
  const ids: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await accountant.get(request, { cursor });
    ids.push(...page.fromModel.changes.map(({ recordId }: any) => recordId));
    cursor = page.nextCursor;
  } while (cursor);
  expect([ids.length, new Set(ids).size]).toEqual([120, 120]);
  const first = await ann.list({ limit: 2 });
  const second = await ann.list({ limit: 2, cursor: first.nextCursor });
  expect([...first.items, ...second.items]).toEqual((await ann.list({ limit: 4 })).items);
});

test('the audit trail ties the request, the decision and the changes, and either id undoes them', async () => {
  for (const by of ['request', 'decision'] as const) {
    const id = await add('orders');
    const request = await discounting(id);
    await manager.approve(request);
    const ids = { request, decision: (await manager.get(request)).decisions[0].callId };
    const callsOf = () =>
      stack.sql('select * from system.ai_tool_calls where id = any($1) order by id', [Object.values(ids)]);
    await eventually(async () =>
      expect(await callsOf()).toMatchObject([
        {
          caller_id: ann.id,
          error_code: 'approval_pending',
          reason: expect.stringContaining('tables[orders].aiAccess.approval[0]'),
        },
        { caller_id: manager.id, tool_name: 'approvals.approve', outcome: 'success', record_ids: [request] },
      ]),
    );
    expect(await stack.sql('select * from system.record_changes where call_id = $1', [ids.decision])).toMatchObject([
      { caller_id: ann.id, client_id: ann.clientId, surface: 'mcp', caused_by: [request], record_id: id },
    ]);
    expect((await admin.admin.undo.run.mutate({ callId: ids[by] })).applied).toBe(true);
    expect((await order(id)).discount).toBe('0.00');
  }
});

test('tools say when a call may wait, also by way of a link, and what their limit is', async () => {
  const { tools } = (await listTools(stack.mcpUrl, ann.token)).body.result;
  const saying = (text: string) =>
    tools.flatMap(({ name, description }: any) => (description.includes(text) ? name.slice(5) : []));
  const writes = (table: string) => ['create', 'update', 'delete'].map((verb) => `${table}_${verb}`);
  expect(saying("a person's approval")).toEqual([
    ...['orders', 'tags', 'payments'].flatMap(writes),
    'forms_update',
    ...writes('memos'),
    'batch',
    'bulk',
  ]);
  expect(saying('Limit: 3 rows in 1 hour')).toEqual(['notes_delete']);
});

test('erasing a record takes its values out of the requests about it, and a pending one can no longer be approved', async () => {
  const id = await add('orders', { title: 'Zebulon Quist' });
  const applied = await discounting(id);
  await manager.approve(applied);
  const pending = await ann.ask('orders_update', { id, data: { title: 'Zebulon Quist Jr' } });
  await admin.admin.erase.run.mutate({ table: 'orders', key: id, keepRecord: true });
  for (const table of ['approval_requests', 'approval_changes', 'ai_tool_calls'])
    expect(await countOf(`system.${table} kept`, `kept::text like '%Zebulon%'`), table).toBe(0);
  expect([(await ann.outcome(applied)).status, (await ann.outcome(pending)).status]).toEqual(['applied', 'stale']);
  expect((await admin.approvals.get.query({ id: pending })).fromModel.changes[0].fields).toEqual([]);
});
