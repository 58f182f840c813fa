import pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { eventually, retryIfBusy, startStack, type Stack } from '../../../support/index.js';
import { automation, step } from '../automations/build.js';
import { startWebServer, type WebServer } from '../automations/outside.js';
import { SHOP } from './shop.js';

let web: WebServer;
/** Each has a core and a gateway of its own, on one database. */
let one: Stack;
let other: Stack;
beforeAll(async () => {
  web = await startWebServer();
  const post = step('post', 'http.post', { url: web.url, allowedHosts: [web.host] });
  const app = {
    ...SHOP,
    automations: [automation('post', {}, [post], { aiAccess: { approval: { by: ['manager'] } } })],
  };
  one = await startStack({ app });
  other = await startStack({ app, env: { DATABASE_URL: one.databaseUrl } });
});
afterAll(async () => {
  web?.close();
  await Promise.all([one?.stop(), other?.stop()]);
});

const countOf = async (from: string) => (await one.sql(`select count(*)::int from ${from}`))[0].count;
const held = async (tool: string, args?: object): Promise<string> =>
  (await one.call('member', tool, args)).error.approval.id;
const payment = (title: string) => held('shop_payments_create', { data: { title } });
const statusOf = async (id: string) => (await other.trpc('admin').approvals.get.query({ id })).status;
const settled = (call: Promise<any>) =>
  call.then(
    ({ status }) => status,
    (error) => error.data?.postern.code ?? 'lost',
  );
const approve = (stack: Stack, role: string, id: string) => settled(stack.trpc(role).approvals.approve.mutate({ id }));
const untilWaiting = (count: number) =>
  eventually(async () =>
    expect(await countOf(`pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`)).toBe(
      count,
    ),
  );

/** Gives the function that lets go. */
async function locking(table: string) {
  const client = new pg.Client(one.databaseUrl);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(`begin; lock ${table} in access exclusive mode`);
  return () => client.query('rollback');
}

test('two approvers on two cores, both in the middle of applying, give one effect', async () => {
  const id = await payment('Both');
  const release = await locking('payments');
  const answers = Promise.all([approve(one, 'manager', id), approve(other, 'admin', id)]);
  await untilWaiting(2);
  await release();
  expect((await answers).sort()).toEqual(['applied', 'conflict']);
  expect(await countOf(`payments where title = 'Both'`)).toBe(1);
});

test('of an approval and a rejection that race, the stored one is what happened', async () => {
  for (let round = 0; round < 10; round++) {
    const id = await payment(`Round ${round}`);
    const rejecting = new Promise((resolve) => setTimeout(resolve, 2 * round)).then(() =>
      settled(other.trpc('admin').approvals.reject.mutate({ id, reason: 'No.' })),
    );
    const answers = await Promise.all([approve(one, 'manager', id), rejecting]);
    const status = await statusOf(id);
    expect(answers.sort()).toEqual([status, 'conflict'].sort());
    expect(await countOf(`payments where title = 'Round ${round}'`)).toBe(status === 'applied' ? 1 : 0);
  }
});

test('a core that is killed after the write and the new status, before their commit, leaves the request to another', async () => {
  const id = await payment('Killed');
  const release = await locking('system.approval_changes');
  const answer = approve(one, 'manager', id);
  await untilWaiting(1);
  await one.core.kill();
  await release();
  expect([await answer, await statusOf(id), await countOf(`payments where title = 'Killed'`)]).toEqual([
    'lost',
    'pending',
    0,
  ]);
  expect(await approve(other, 'manager', id)).toBe('applied');
  await one.core.start();
  expect(await countOf(`payments where title = 'Killed'`)).toBe(1);
});

test('a core that is killed just after the commit has applied it, and nobody applies it again', async () => {
  await one.sql(`create function stall() returns trigger language plpgsql as 'begin perform from tags; return new; end';
    create trigger stall before update of result on system.approval_requests for each row execute function stall()`);
  const id = await eventually(() => payment('Committed'));
  const release = await locking('tags');
  const answer = approve(one, 'manager', id);
  await untilWaiting(1);
  await one.core.kill();
  await release();
  await one.sql('drop function stall cascade');
  expect([await answer, await statusOf(id), await approve(other, 'admin', id)]).toEqual([
    'lost',
    'applied',
    'conflict',
  ]);
  await one.core.start();
  expect(await countOf(`payments where title = 'Committed'`)).toBe(1);
});

test('a run that had gone out when its core was killed is never started again', async () => {
  const id = await eventually(() => held('shop_automation_post'));
  web.play(() => undefined as never);
  const answer = approve(one, 'manager', id);
  await eventually(() => expect(web.requests).toHaveLength(1));
  await one.core.kill();
  expect([await answer, await approve(other, 'admin', id)]).toEqual(['lost', 'conflict']);
  await one.sql('update system.approval_requests set expires_at = now() where id = $1', [id]);
  expect(await other.trpc('admin').approvals.get.query({ id })).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('cut off'),
  });
  await one.core.start();
  expect(web.requests).toHaveLength(1);
});

test('fifty racing deletes on two cores, against a budget of three, delete three', async () => {
  const notes = await one.sql(
    `insert into notes (title) select 'Racing' from generate_series(1, 50) returning id::text`,
  );
  await eventually(async () => expect(await one.call('member', 'shop_whoami')).toHaveProperty('id'));
  const answers = await Promise.all(
    notes.map(({ id }, index) =>
      retryIfBusy(() => (index % 2 ? one : other).call('member', 'shop_notes_delete', { id })),
    ),
  );
  const codes = answers.map(({ error }) => error?.code ?? 'deleted').sort();
  expect(codes).toEqual([...Array(3).fill('deleted'), ...Array(47).fill('limit_reached')]);
  expect(await countOf('notes where deleted_at is not null')).toBe(3);
});

test('racing calls cannot take a caller past the cap on pending requests', async () => {
  const create = (index: number) =>
    retryIfBusy(() => (index % 2 ? one : other).call('admin', 'shop_payments_create', { data: { title: `${index}` } }));
  const answers = await Promise.all(Array.from({ length: 30 }, (_, index) => create(index)));
  expect(answers.map(({ error }) => error.code).sort()).toEqual([
    ...Array(20).fill('approval_pending'),
    ...Array(10).fill('limit_reached'),
  ]);
});
