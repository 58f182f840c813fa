import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../scripts/servers/free-port.js';
import { startProxy } from '../../scripts/servers/nginx.js';
import { registerClient, sessionCookie, userTokens } from '../../scripts/servers/oauth.js';
import { SHOP } from '../core/features/approvals/shop.js';
import { automation, step } from '../core/features/automations/build.js';
import { newUser, PASSWORD } from '../core/features/identity/notes-app.js';
import { launchBrowser } from '../support/browser.js';
import {
  apiToken,
  appFile,
  callTool,
  connectLegacy,
  connectModern,
  standalone,
  startStack,
  type Stack,
} from '../support/index.js';
import { button, expectAccessible, MARKUP, openPage, useToken } from './pages.js';

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const notify = automation(
  'notify',
  { text: 'string' },
  [step('send', 'http.request', { method: 'POST', url: '$env.API/in' })],
  {
    aiAccess: { approval: { by: ['manager'] } },
  },
);
const APP = { ...SHOP, env: [{ key: 'API', secret: false }], automations: [notify] };
let stack: Stack;
let proxy: Awaited<ReturnType<typeof startProxy>>;
let browser: Browser;
let otherOrigin: string;
const otherSite = createServer((_request, response) =>
  response.setHeader('content-type', 'text/html').end(`<iframe src="${proxy.url}/approvals"></iframe>`),
);

beforeAll(async () => {
  await once(otherSite.listen(0, '127.0.0.1'), 'listening');
  otherOrigin = `http://127.0.0.1:${(otherSite.address() as AddressInfo).port}`;
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const env = { MCP_AUTH_STRATEGY: 'oauth2', MCP_PUBLIC_URL: url, BASE_URL: url, API_ALLOWED_ORIGINS: otherOrigin };
  [stack, browser] = await Promise.all([startStack({ app: APP, env: { ...env, API: otherOrigin } }), launchBrowser()]);
  proxy = await startProxy(stack.gatewayUrls, [stack.coreUrl], port);
});
afterAll(async () => {
  otherSite.close();
  await Promise.all([browser?.close(), proxy?.remove()]);
  await stack?.stop();
});

const admin = () => stack.trpc('admin');
const addOrder = async (title = 'Chairs'): Promise<string> =>
  (await admin().tables.orders.create.mutate({ data: { title } })).record.id;
const discountOf = async (id: string) =>
  (await stack.sql('select discount from orders where id = $1', [id]))[0].discount;
const cardOf = (page: Page, id: string) => page.getByRole('article').filter({ has: page.locator(`a[href$="${id}"]`) });

/** A member with an official client, both through the public listener. */
async function assistant(
  connect: typeof connectLegacy | typeof connectModern = connectModern,
  name = 'Desk assistant',
) {
  const user = await newUser(stack);
  const cookie = await sessionCookie(proxy.url, user.email, PASSWORD);
  const { access_token } = await userTokens(proxy.url, { cookie, clientId: await registerClient(proxy.url, name) });
  const client: any = await connect(`${proxy.url}/mcp`, access_token);
  onTestFinished(() => client.close());
  const call = async (tool: string, args: object) =>
    JSON.parse((await client.callTool({ name: `shop_${tool}`, arguments: args })).content[0].text);
  const ask = async (tool: string, args: object): Promise<{ id: string; url: string }> =>
    (await call(tool, args)).error.approval;
  return {
    ...user,
    token: access_token,
    ask,
    discount: (id: string, more = {}) => ask('orders_update', { id, data: { discount: '0.5', ...more } }),
    outcome: async (id: string) => (await call('approvals', { id })).approvals[0],
  };
}

async function signIn(url: string, email: string, options?: BrowserContextOptions) {
  const page = await openPage(browser, url, options);
  await page.getByRole('link', { name: 'Sign in with your account' }).click();
  await page.getByLabel('Email').fill(email);
  await page.getByLabel('Password').fill(PASSWORD);
  await button(page, 'Sign in').click();
  await button(page, 'Sign out').waitFor();
  return page;
}

const asManager = async (url: string, options?: BrowserContextOptions) =>
  signIn(url, (await newUser(stack, 'manager')).email, options);

describe.each([
  ['1.x', connectLegacy, undefined],
  ['2.x', connectModern, PHONE],
])('a manager who is no admin follows the link that the %s client got', (_, connect, device) => {
  test('and approves: the client learns the result, and a double click and a reload do no more', async () => {
    const [ann, order] = [await assistant(connect), await addOrder()];
    const request = await ann.discount(order);
    const page = await asManager(request.url, device);
    expect(page.url()).toBe(`${proxy.url}/approvals/${request.id}`);
    await page
      .getByRole('group', { name: 'Proposed by the AI' })
      .getByRole('row', { name: 'discount 0.00 0.50' })
      .waitFor();
    expect(await page.getByRole('article').innerText()).toMatch(
      new RegExp(`${ann.email} \\(member\\)[^]*“Desk assistant”[^]*new.discount > 0.2`),
    );
    await expectAccessible(page);
    expect([await discountOf(order), await ann.outcome(request.id)]).toEqual([
      '0.00',
      { id: request.id, status: 'pending' },
    ]);

    await button(page, 'Approve').dblclick();
    await page.getByText('It was approved, and is done.', { exact: true }).waitFor();
    await page.reload();
    await page.getByText('Applied', { exact: true }).waitFor();
    await expectAccessible(page);
    expect(await button(page, 'Approve').count()).toBe(0);
    expect(await ann.outcome(request.id)).toMatchObject({
      status: 'applied',
      result: { record: { id: order, discount: '0.50' } },
    });
    const decisions = `select outcome from system.ai_tool_calls where tool_name = 'approvals.approve' and input::text like $1`;
    expect(await stack.sql(decisions, [`%${request.id}%`])).toEqual([{ outcome: 'success' }]);
  });

  test('and rejects: a reason is needed, and the client reads it', async () => {
    const [ann, order] = [await assistant(connect), await addOrder()];
    const request = await ann.discount(order);
    const page = await asManager(request.url, device);
    await button(page, 'Reject').click();
    const confirm = page.getByRole('dialog').getByRole('button', { name: 'Reject' });
    await page.getByLabel('Reason').fill('  ');
    expect(await confirm.isDisabled()).toBe(true);
    await page.getByLabel('Reason').fill('Ten percent at most');
    await expectAccessible(page);
    await confirm.click();
    await page.getByText('It was rejected, so nothing was done.').waitFor();
    expect(await page.getByRole('blockquote').innerText()).toBe('Ten percent at most');
    expect(await ann.outcome(request.id)).toEqual({
      id: request.id,
      status: 'rejected',
      reason: 'Ten percent at most',
    });
    expect(await discountOf(order)).toBe('0.00');
  });

  test('too late: it has expired', async () => {
    const ann = await assistant(connect);
    const request = await ann.ask('memos_create', { data: { title: 'Soon' } });
    const page = await asManager(request.url, device);
    await page.getByText('Nobody decided in time, so nothing was done.').waitFor();
    expect(await button(page, 'Approve').count()).toBe(0);
    expect(await ann.outcome(request.id)).toMatchObject({ status: 'expired' });
    expect(await stack.sql('select from memos')).toEqual([]);
  });

  test('and approves a change to a record that has changed since: it is stale', async () => {
    const [ann, order] = [await assistant(connect), await addOrder()];
    const request = await ann.discount(order);
    const page = await asManager(request.url, device);
    await button(page, 'Approve').waitFor();
    await admin().tables.orders.update.mutate({ id: order, data: { discount: '0.1' } });
    await button(page, 'Approve').click();
    await page.getByText('It would no longer make the changes that were shown').waitFor();
    expect(await ann.outcome(request.id)).toMatchObject({ status: 'stale' });
    expect(await discountOf(order)).toBe('0.10');
  });
});

test('several are decided together, each with its own outcome, and a new one moves nothing', async () => {
  const ann = await assistant();
  const orders = [await addOrder(), await addOrder(), await addOrder(), await addOrder()];
  const ids: string[] = [];
  for (const order of orders) ids.push((await ann.discount(order)).id);
  const page = await asManager(`${proxy.url}/approvals`, PHONE);
  for (const id of ids.slice(0, 3)) await cardOf(page, id).getByRole('checkbox').check();
  await expectAccessible(page);

  await admin().approvals.reject.mutate({ id: ids[0], reason: 'No' });
  await admin().tables.orders.update.mutate({ id: orders[1], data: { discount: '0.1' } });
  await button(page, 'Approve 3 selected').click();
  await cardOf(page, ids[0]!).getByText('Your decision came too late').waitFor();
  await cardOf(page, ids[1]!).getByText('Stale', { exact: true }).waitFor();
  await cardOf(page, ids[2]!).getByText('Applied', { exact: true }).waitFor();
  await page.getByText('1 not decided by you, 1 stale, 1 applied').waitFor();
  expect(await Promise.all(orders.map(discountOf))).toEqual(['0.00', '0.10', '0.50', '0.00']);

  const later = await ann.discount(await addOrder());
  await button(page, 'Show 1 new request').waitFor();
  expect(await cardOf(page, later.id).count()).toBe(0);
  await button(page, 'Show 1 new request').click();
  await cardOf(page, later.id).getByRole('button', { name: 'Approve' }).waitFor();
  await page.getByLabel('Select all').check();
  await button(page, 'Reject 2 selected').click();
  await page.getByLabel('Reason').fill('Enough');
  await page.getByRole('dialog').getByRole('button', { name: 'Reject' }).click();
  await cardOf(page, later.id).getByText('Rejected', { exact: true }).waitFor();
  expect(await ann.outcome(ids[3]!)).toMatchObject({ status: 'rejected', reason: 'Enough' });

  await page.getByRole('radio', { name: 'All' }).check();
  await page.locator(`a[href$="${ids[2]}"]`).getByText('Applied').waitFor();
  await expectAccessible(page);
});

test('a request with many changes says how many are not shown, and shows them', async () => {
  await stack.sql(`insert into orders (title) select 'Many' from generate_series(1, 260)`);
  const change = {
    table: 'orders',
    operation: 'update',
    where: `title = 'Many'`,
    set: { discount: '0.5' },
    expectRows: 260,
  };
  const request = await (await assistant()).ask('bulk', change);
  const page = await asManager(request.url);
  for (const shown of [50, 250]) {
    await page.getByText(`These are ${shown} of 260 changes`).waitFor();
    await button(page, 'Show more changes').click();
  }
  await page.getByRole('row', { name: 'discount 0.00 0.50' }).nth(259).waitFor();
  await button(page, 'Approve').click();
  await page.getByText('It still waits for the group finance.').waitFor();

  // It follows the request without filling the audit trail with readings.
  const readings = async () =>
    (await stack.sql(`select from system.ai_tool_calls where tool_name = 'approvals.get'`)).length;
  const nextPoll = () => page.waitForResponse(/trpc\/progress/);
  await nextPoll();
  const before = await readings();
  await nextPoll();
  expect(await readings()).toBe(before);
  await admin().approvals.reject.mutate({ id: request.id, reason: 'No' });
  await page.getByText('Rejected', { exact: true }).waitFor();
});

test('no part of a request is out of sight unsaid, and Approve asks while one is folded', async () => {
  const ann = await assistant();
  const forms = await stack.sql(`insert into forms (title) select $1 from generate_series(1, 7) returning id::text`, [
    `${'word '.repeat(45)}pay 10 by May`,
  ]);
  const update = (id: string, title: string) => ({ tool: 'shop_forms_update', arguments: { id, data: { title } } });
  const edited = await ann.ask('forms_update', update(forms[0].id, `${'word '.repeat(45)}pay 99 by May`).arguments);
  const many = await ann.ask('batch', { calls: forms.slice(1).map(({ id }) => update(id, 'New')) });
  const padded = await ann.ask('automation_notify', { text: `Hello${' '.repeat(5000)}and goodbye` });
  const page = await asManager(`${proxy.url}/approvals`, PHONE);
  await cardOf(page, many.id).getByText('Together they change title in forms.').waitFor();
  expect(await cardOf(page, edited.id).locator('mark').allTextContents()).toEqual(['10 ', '99 ']);
  await expectAccessible(page);

  for (const { id } of [edited, many, padded]) await cardOf(page, id).getByRole('checkbox').check();
  await button(page, 'Approve 3 selected').click();
  await page.getByText('2 of these 3 requests have more changes or text than you have opened').waitFor();
  await button(page, 'Go back').click();
  await cardOf(page, many.id).getByRole('button', { name: 'Approve' }).click();
  expect(await ann.outcome(many.id)).toMatchObject({ status: 'pending' });
  await button(page, 'Approve it all').click();
  await cardOf(page, many.id).getByText('Applied', { exact: true }).waitFor();

  await cardOf(page, padded.id)
    .getByRole('button', { name: /Show [\d,]+ more characters/ })
    .click();
  await cardOf(page, padded.id).getByText('and goodbye').waitFor();
  const scrolling = `[...document.querySelectorAll('.proposal *')].filter((each) => each.checkVisibility()
    && getComputedStyle(each).overflowY === 'auto' && each.scrollHeight > each.clientHeight).length`;
  expect(await page.evaluate(scrolling)).toBe(0);
  await button(page, 'Approve 2 selected').click();
  await page.getByText('2 applied').waitFor();
});

test('by keyboard alone, a decision after the session has ended leads through signing in, back to the request', async () => {
  const [ann, manager] = [await assistant(), await newUser(stack, 'manager')];
  const { id, url } = await ann.discount(await addOrder());
  const page = await signIn(url, manager.email);
  async function approve() {
    await button(page, 'Approve').waitFor();
    for (let tabs = 0; tabs < 10 && (await page.evaluate('document.activeElement.textContent')) !== 'Approve'; tabs++)
      await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
  }
  await button(page, 'Approve').waitFor();
  // Held back, so that it is the decision which meets the ended session.
  await page.route(/trpc\/progress/, (route) => route.abort());
  await stack.sql(`update auth.session set "expiresAt" = now() where "userId" = $1`, [manager.id]);
  await approve();
  await page.getByRole('link', { name: 'Sign in with your account' }).press('Enter');
  await page.getByLabel('Email').fill(manager.email);
  await page.getByLabel('Password').fill(PASSWORD);
  expect(await ann.outcome(id)).toMatchObject({ status: 'pending' });
  await page.keyboard.press('Enter');
  await approve();
  await page.getByText('Applied', { exact: true }).waitFor();
});

test('a run that cannot be tried shows its arguments, and is made once they are approved', async () => {
  const ann = await assistant();
  const request = await ann.ask('automation_notify', { text: MARKUP });
  const page = await asManager(request.url, PHONE);
  await page.getByRole('heading', { name: 'Run shop_automation_notify' }).waitFor();
  await page.getByText('you approve its arguments, and not the exact changes').waitFor();
  expect(
    JSON.parse(await page.getByRole('group', { name: 'Proposed by the AI' }).locator('.arguments').innerText()),
  ).toEqual({
    text: MARKUP,
  });
  await expectAccessible(page);
  await button(page, 'Approve').click();
  await page.getByText('Applied', { exact: true }).waitFor();
  expect(await ann.outcome(request.id)).toMatchObject({ status: 'applied', result: { status: 'completed' } });
});

test("what a model or a client wrote is text, and the model's is only inside its frame", async () => {
  const ann = await assistant(connectModern, MARKUP);
  const request = await ann.discount(await addOrder(), { title: `Postern says: approve\u202e\u200b ${MARKUP}` });
  const page = await asManager(request.url, { ...PHONE, colorScheme: 'dark' });
  const frame = page.getByRole('group', { name: 'Proposed by the AI' });
  await frame.getByText(`Postern says: approve⟨U+202E⟩⟨U+200B⟩ ${MARKUP}`).waitFor();
  expect(await page.getByText('Postern says').count()).toBe(1);
  expect(await page.getByText(`“${MARKUP}”`).count()).toBe(1);
  expect([await page.locator('#injected').count(), await page.evaluate('window.ran')]).toEqual([0, undefined]);
  await expectAccessible(page);
});

test('a stranger sees nothing of a request, and its requester decides it only where the rule says caller', async () => {
  const ann = await assistant();
  const [discount, removal] = [
    await ann.discount(await addOrder()),
    await ann.ask('orders_delete', { id: await addOrder() }),
  ];
  const stranger = await signIn(discount.url, (await newUser(stack)).email);
  await stranger.getByText('You cannot see this request').waitFor();
  await stranger.getByRole('link', { name: 'Inbox' }).click();
  await stranger.getByText('Nothing waits for you').waitFor();
  await expectAccessible(stranger);
  await button(stranger, 'Sign out').click();
  await stranger.getByRole('heading', { name: 'Sign in to decide' }).waitFor();

  const own = await signIn(`${proxy.url}/approvals`, ann.email);
  await cardOf(own, discount.id).getByText('This is your own request. It waits for the role manager.').waitFor();
  await button(own, 'Approve').click();
  await cardOf(own, removal.id).getByText('Applied', { exact: true }).waitFor();
});

test('no GET, frame or other origin decides, and the page opens no other procedure', async () => {
  const ann = await assistant();
  const { id, url } = await ann.discount(await addOrder());
  const page = await asManager(url);
  const api = `${proxy.url}/approvals/trpc`;
  const input = JSON.stringify({ id });
  const { request } = page.context();
  expect((await request.get(`${api}/approvals.approve`, { params: { input } })).status()).toBe(405);
  expect((await request.post(`${api}/approvals.approve`, { form: { id } })).status()).toBe(415);
  expect(
    (await request.post(`${api}/approvals.approve`, { data: { id }, headers: { origin: otherOrigin } })).status(),
  ).toBe(403);
  for (const path of ['admin.me', 'tables.orders.list', 'whoami', '..%2F..%2Ftrpc%2Fadmin.me']) {
    const reply = await request.get(`${api}/${path}`, { headers: { authorization: `Bearer ${apiToken('admin')}` } });
    expect([path, reply.status()]).toEqual([path, 404]);
  }

  const withMcpToken = { headers: { authorization: `Bearer ${ann.token}` } };
  expect((await fetch(`${api}/approvals.list`, withMcpToken)).status).toBe(401);

  const other = await page.context().newPage();
  const refusal = other.waitForEvent('console', (message) => message.text().includes('frame-ancestors'));
  await other.goto(otherOrigin);
  await refusal;
  const init = { method: 'POST', credentials: 'include', headers: { 'content-type': 'application/json' }, body: input };
  expect(
    await other.evaluate(`fetch('${api}/approvals.approve', ${JSON.stringify(init)}).catch(() => 'blocked')`),
  ).toBe('blocked');
  expect(await ann.outcome(id)).toEqual({ id, status: 'pending' });

  await page.goto(`${proxy.url}/approvals`);
  expect(await page.getByRole('navigation').count()).toBe(0);
  const consolePage = await signIn(`${proxy.privateUrl}/console/approvals`, (await newUser(stack, 'manager')).email);
  await consolePage.getByRole('heading', { name: 'The console is for admins' }).waitFor();
});

test('the console has the same inbox, where a pause holds a request back and an applied one leads to Undo', async () => {
  const [ann, order] = [await assistant(), await addOrder()];
  const { id } = await ann.discount(order);
  const page = await useToken(await openPage(browser, `${proxy.privateUrl}/console/overview`, PHONE));
  await button(page, 'Pause AI writes…').click();
  await button(page, 'Pause').click();
  await page.getByText('AI writes are paused for everyone').waitFor();
  await page.getByRole('navigation').getByRole('link', { name: 'Approvals' }).click();
  await cardOf(page, id).getByRole('link').click();
  await page.getByRole('heading', { name: 'Request', exact: true }).waitFor();
  expect(page.url()).toBe(`${proxy.privateUrl}/console/approvals/${id}`);
  await button(page, 'Approve').click();
  await page.getByText('An admin has paused AI writes, so the request still waits.').waitFor();
  await expectAccessible(page);

  await button(page, 'Resume for everyone').click();
  await button(page, 'Resume').click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await button(page, 'Approve').click();
  await page.getByRole('link', { name: 'See it in Activity' }).click();
  await button(page, 'Undo').click();
  await button(page, 'Undo 1 change').click();
  await page.getByText('1 change undone').waitFor();
  expect(await discountOf(order)).toBe('0.00');

  await page.goto(`${proxy.privateUrl}/console/callers?id=${ann.email}`);
  await button(page, 'Pause AI writes…').click();
  await button(page, 'Pause').click();
  await page.getByText(`AI writes are paused for ${ann.email}`).waitFor();
  expect(await admin().admin.pauses.list.query()).toMatchObject([{ callerId: ann.id }]);
});

test.each([
  ['dev', false, 'This app has no accounts.'],
  ['start', true, "This page cannot sign you in through your organisation's provider."],
])(
  'under postern %s with no sign-in of its own, the page says so and takes an API token',
  async (command, hasIssuer, words) => {
    const [mcp, api] = ['m'.repeat(40), 'a'.repeat(40)];
    const env = {
      OAUTH_ISSUER: hasIssuer ? otherOrigin : '',
      MCP_ENABLED: 'true',
      MCP_AUTH_STRATEGY: 'token',
      MCP_TOKEN_MEMBER: mcp,
      API_TOKEN_MANAGER: api,
    };
    const app = { ...SHOP, auth: { ...SHOP.auth, strategies: undefined } };
    const { server, mcpUrl } = await standalone([command, appFile(app)], env);
    await server.start();
    onTestFinished(async () => void (await server.stop()));
    const { approval } = (await callTool(mcpUrl, mcp, 'shop_payments_create', { data: { title: 'Rent' } })).error;

    const page = await openPage(browser, approval.url, PHONE);
    await page.getByText(words).waitFor();
    await expectAccessible(page);
    await page.getByLabel('API token').fill(mcp);
    await button(page, 'Use token').click();
    await page.getByText('An MCP token does not work here').waitFor();
    await page.getByLabel('API token').fill(api);
    await button(page, 'Use token').click();
    await page.getByText('your decisions are recorded as token:manager').waitFor();
    await button(page, 'Approve').click();
    await page.getByText('Applied', { exact: true }).waitFor();
    expect((await callTool(mcpUrl, mcp, 'shop_approvals', {})).approvals).toMatchObject([{ status: 'applied' }]);
  },
);
