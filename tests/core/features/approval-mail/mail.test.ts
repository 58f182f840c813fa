import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { readMetric } from '../../../../scripts/servers/metrics.js';
import { eventually, startStack, type Stack } from '../../../support/index.js';
import { agent, ALL_ACTIONS } from '../agents/desk-app.js';
import { calling, chatWith, startProvider } from '../agents/scripted-provider.js';
import { requester, SHOP } from '../approvals/shop.js';
import { startMailServer, type MailServer } from '../automations/outside.js';
import { OAUTH, PASSWORD } from '../identity/notes-app.js';

const INTERVAL_SECONDS = 3;

async function addUser(stack: Stack, name: string, role = 'manager') {
  return stack.trpc('admin').admin.users.create.mutate({ email: `${name}@example.com`, password: PASSWORD, role });
}
const ask = async (stack: Stack, tool: string, args: object) =>
  (await stack.call('member', `shop_${tool}`, args)).error.approval;

describe('two cores with a mail server', () => {
  let server: MailServer;
  let stack: Stack, other: Stack;
  beforeAll(async () => {
    server = await startMailServer();
    const env = {
      ...server.env,
      APPROVAL_MAIL_INTERVAL_SECONDS: String(INTERVAL_SECONDS),
      BASE_URL: 'https://shop.example.com',
    };
    stack = await startStack({ app: SHOP, env });
    other = await startStack({ app: SHOP, env: { ...env, DATABASE_URL: stack.databaseUrl } });
    const { admin } = stack.trpc('admin');
    for (const name of ['maria', 'banned', 'unverified', 'nobody', 'greylisted']) await addUser(stack, name);
    for (const [name, role] of Object.entries({
      root: 'admin',
      colleague: 'member',
      accountant: 'member',
      onlooker: 'viewer',
    }))
      await addUser(stack, name, role);
    for (const name of ['accountant', 'onlooker'])
      await admin.groups.add.mutate({ group: 'finance', user: `${name}@example.com` });
    await admin.users.ban.mutate({ user: 'banned@example.com' });
    await stack.sql(`update auth."user" set "emailVerified" = false where email like 'unverified@%'`);
  });
  afterAll(async () => {
    await Promise.all([stack?.stop(), other?.stop()]);
    await server.close();
  });

  const told = (id: string) => server.mails.flatMap(({ to, text }) => (text.includes(id) ? to : [])).sort();
  const mailsTo = (name: string) => server.mails.filter(({ to }) => to[0] === `${name}@example.com`);
  const twoRounds = () => sleep(2 * INTERVAL_SECONDS * 1000);

  test("each approver gets one mail without the model's words, also after a refusal that passes", async () => {
    const { id, url } = await ask(stack, 'orders_create', {
      data: { title: 'Click http://evil.example', discount: '0.5' },
    });
    await eventually(() => told(id).length >= 2);
    await twoRounds();
    expect(told(id)).toEqual(['greylisted@example.com', 'maria@example.com']);

    const [head, ...body] = mailsTo('maria')[0]!.text.split('\r\n\r\n');
    expect(head).toMatch(/^Subject: \[shop\] A request waits for your approval\r$/m);
    expect(head).toContain('Content-Type: text/plain');
    const text = body.join('\n');
    expect(text).toContain('Create 1 record in orders\r\n  Asked by an AI for the member token');
    expect(text).not.toMatch(/evil|0\.5/);
    expect(text.match(/https?:\S+/g)).toEqual([url, 'https://shop.example.com/approvals']);
    const failures = await Promise.all(
      [stack, other].map(({ coreUrl }) => readMetric(coreUrl, 'postern_approval_mails_total{outcome="failed"}')),
    );
    // One mail was put off, and that to nobody@ is refused in each round.
    expect(failures[0]! + failures[1]!).toBeGreaterThan(2);
  });

  test('nobody is told of a record or a field that they cannot read, and a group is told of its own', async () => {
    const row = await ask(stack, 'orders_create', { data: { region: 'south', discount: '0.5' } });
    const field = await ask(stack, 'orders_create', { data: { margin: 1, discount: '0.5' } });
    await stack.sql(`insert into orders (title) select 'Many' from generate_series(1, 4)`);
    const many = await ask(stack, 'bulk', {
      table: 'orders',
      operation: 'update',
      where: `title = 'Many'`,
      set: { title: `'Few'` },
      expectRows: 4,
    });
    await eventually(() => told(many.id).length > 0);
    await twoRounds();
    expect([told(row.id), told(field.id), told(many.id)]).toEqual([[], [], ['accountant@example.com']]);
  });

  test('a burst of requests on two cores makes at most one mail in each interval, and none is left out', async () => {
    const [before, startedAt] = [mailsTo('maria').length, Date.now()];
    const ids: string[] = [];
    for (let count = 0; count < 9; count++)
      ids.push((await ask(count % 2 ? stack : other, 'payments_create', { data: { title: `No. ${count}` } })).id);
    await eventually(() => ids.every((id) => told(id).includes('maria@example.com')));
    expect(mailsTo('maria').length - before).toBeLessThanOrEqual(
      1 + (Date.now() - startedAt) / 1000 / INTERVAL_SECONDS,
    );
    for (const id of ids) expect(told(id).filter((to) => to.startsWith('maria'))).toHaveLength(1);
  });

  test('the metrics count the requests that wait, and those past half of their time', async () => {
    await stack.sql(`update system.approval_requests set status = 'expired'`);
    const [old] = [
      await ask(stack, 'payments_create', { data: { title: 'Old' } }),
      await ask(stack, 'payments_create', { data: { title: 'New' } }),
    ];
    const figures = () =>
      Promise.all(
        ['waiting', 'late', 'oldest_age_seconds'].map((name) => readMetric(other.coreUrl, `postern_approvals_${name}`)),
      );
    const age = (hours: number) =>
      stack.sql(
        `update system.approval_requests set created_at = created_at - $1::interval, expires_at = expires_at - $1::interval where id = $2`,
        [`${hours} hours`, old.id],
      );
    await age(11);
    expect(await figures()).toEqual([2, 0, expect.closeTo(11 * 3600, -3)]);
    await age(2);
    expect(await figures()).toEqual([2, 1, expect.closeTo(13 * 3600, -3)]);
    await age(12);
    expect(await figures()).toEqual([1, 0, expect.closeTo(0, -3)]);
  });
});

test("an agent's request goes to admins and later to the escalation's role, and a rule for caller to the requester", async () => {
  const [server, provider] = [await startMailServer(), await startProvider()];
  const approval = { mode: 'all', timeout: 3600, escalation: { after: 600, to: 'manager' } };
  const app = { ...SHOP, agents: [agent('clerk', { tools: { tables: ['tags'], actions: ALL_ACTIONS }, approval })] };
  const stack = await startStack({
    app,
    env: { ...server.env, ...provider.env, ...OAUTH, APPROVAL_MAIL_INTERVAL_SECONDS: '1' },
  });
  onTestFinished(async () => void (await stack.stop(), await server.close(), provider.close()));
  const recipients = () => server.mails.flatMap(({ to }) => to);
  await addUser(stack, 'root', 'admin');
  await addUser(stack, 'maria');

  provider.play(calling(['shop_tags_create', { data: { label: 'New' } }]));
  await chatWith(stack, 'clerk');
  await eventually(() => recipients().length > 0);
  await sleep(2000);
  expect(recipients()).toEqual(['root@example.com']);
  await stack.sql(`update system.approval_requests set created_at = created_at - interval '601 s'`);
  await eventually(() => recipients().length > 1);

  const ann = await requester(stack);
  const [order] = await stack.sql(`insert into orders (title) values ('Old') returning id::text`);
  await ann.ask('orders_delete', order);
  await eventually(() => recipients().length > 2);
  expect(recipients()).toEqual(['root@example.com', 'maria@example.com', ann.email]);
});

test('a mail that was refused for good goes out once the settings are mended, and a restart repeats none', async () => {
  const server = await startMailServer();
  const refusing = createServer((socket) => socket.on('error', () => undefined).end('554 Not from here\r\n'));
  await once(refusing.listen(0, '127.0.0.1'), 'listening');
  const env = { ...server.env, APPROVAL_MAIL_INTERVAL_SECONDS: '1' };
  const SMTP_URL = `smtp://127.0.0.1:${(refusing.address() as AddressInfo).port}`;
  const wrong = await startStack({ app: SHOP, env: { ...env, SMTP_URL } });
  onTestFinished(async () => void (await wrong.stop(), await server.close(), refusing.close()));
  // The server takes this user's mail and then does not answer, so the stop comes in the middle of the send.
  await addUser(wrong, 'silent');
  await ask(wrong, 'payments_create', { data: { title: 'Rent' } });
  await eventually(() => wrong.logs().includes('could not be mailed'));
  await wrong.core.stop();

  const mended = await startStack({ app: SHOP, env: { ...env, DATABASE_URL: wrong.databaseUrl } });
  onTestFinished(() => mended.stop());
  await eventually(() => server.mails.length > 0);
  await mended.core.stop();
  await mended.sql('update system.approval_mail_turns set next_at = now()');
  await mended.core.start();
  await sleep(3000);
  expect(server.mails).toHaveLength(1);
});

test('a mail server that says nothing holds up neither calls, nor a decision, nor the stop', async () => {
  const sockets: Socket[] = [];
  const silent = createServer((socket) => sockets.push(socket.on('error', () => undefined)));
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void silent.close());
  const env = { SMTP_URL: `smtp://127.0.0.1:${(silent.address() as AddressInfo).port}`, SMTP_FROM: 'shop@example.com' };
  const stack = await startStack({ app: SHOP, env });
  onTestFinished(() => stack.stop());
  await addUser(stack, 'maria');
  await ask(stack, 'payments_create', { data: { title: 'First' } });
  await eventually(() => sockets.length > 0);

  const { id } = await ask(stack, 'payments_create', { data: { title: 'Second' } });
  expect(await stack.trpc('manager').approvals.approve.mutate({ id })).toEqual({ id, status: 'applied' });
  await stack.core.stop();
  // The one attempt was still waiting through all of this.
  expect(sockets).toHaveLength(1);
  expect(stack.logs()).not.toMatch(/could not be mailed|Could not stop in time/);
  const untold =
    'select from system.approval_mail_turns where next_at <= now() and not exists (table system.approval_notices)';
  expect(await stack.sql(untold)).toHaveLength(1);
});
