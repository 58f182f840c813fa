import { afterAll, beforeAll, expect, test } from 'vitest';
import { text } from '../../../support/fields.js';
import { eventually, startStack, type Stack } from '../../../support/index.js';
import { automation, returning, step, where } from '../automations/build.js';
import { json, startWebServer, type WebServer } from '../automations/outside.js';
import { SHOP, table } from './shop.js';

const ID = '{{trigger.data.id}}';
const byManager = { aiAccess: { approval: { by: ['manager'] } } };
const setOrder = (data: object, more = {}) => step('set', 'record.update', { table: 'orders', id: ID, data, ...more });
const addTag = (label: string) => step('tag', 'record.create', { table: 'tags', data: { label } });
const setDrafts = (choice: object) =>
  step('set', 'record.update', { table: 'drafts', data: { title: 'Set' }, ...choice });

function appOn({ url, host }: WebServer, label = 'Plain') {
  const post = step('post', 'http.post', { url, allowedHosts: [host], body: { id: ID } });
  const taking = (name: string, steps: object[], more = {}) => automation(name, { id: 'string' }, steps, more);
  return {
    ...SHOP,
    tables: [
      ...SHOP.tables,
      table('drafts', [text('title')], { approval: [{ overRows: 1, by: ['manager'] }] }),
      table('quotas', [text('title', { unique: true })], { limits: [{ rows: 2, per: '1h' }] }),
    ],
    actions: [
      {
        name: 'page',
        variables: { id: '' },
        action: { ...post, name: undefined, props: { ...post.props, body: { id: '$id' } } },
        ...byManager,
      },
    ],
    automations: [
      taking('discount', [
        addTag('First'),
        setOrder({ discount: '0.5', closed_at: '{{now}}' }, { runAs: 'system' }),
        { ...addTag('Tag {{tag.record.id}} at {{now}}'), name: 'again' },
      ]),
      taking('tag', [addTag(label)], byManager),
      taking('reveal', [returning({ code: 'sesame' })], byManager),
      taking('announce', [post, setOrder({ discount: '0.5' })]),
      taking('via-ref', [{ name: 'page', $ref: 'page', $vars: { id: ID } }]),
      taking('via-call', [step('call', 'automation.call', { name: 'tag' })]),
      taking('via-async', [
        step('call', 'automation.call', { name: 'discount', mode: 'async', inputData: { id: ID } }),
      ]),
      taking('one-draft', [setDrafts({ id: ID }), post]),
      taking('all-drafts', [setDrafts({ filter: where(['title', 'isNull']) }), post]),
      taking('drop-note', [step('drop', 'record.delete', { table: 'notes', id: ID, runAs: 'system' }), post]),
      taking('add-some', [
        step('add', 'record.batchCreate', {
          table: 'quotas',
          continueOnItemError: true,
          items: [{ title: 'a' }, { title: 'a' }, { title: 'b' }],
        }),
      ]),
    ],
  };
}

let web: WebServer;
let stack: Stack;
beforeAll(async () => {
  web = await startWebServer();
  stack = await startStack({ app: appOn(web) });
});
afterAll(async () => {
  web?.close();
  await stack?.stop();
});

const add = async (name: string) => (await stack.trpc('admin').tables[name].create.mutate({ data: {} })).record.id;
const run = (name: string, args: object = {}) => stack.call('member', `shop_automation_${name}`, args);
const held = async (name: string, args?: object): Promise<string> => {
  const { error } = await run(name, args);
  expect(error?.code, error?.message).toBe('approval_pending');
  return error.approval.id;
};
const shown = (id: string) => stack.trpc('manager').approvals.get.query({ id });
const approve = async (id: string) => (await stack.trpc('manager').approvals.approve.mutate({ id })).status;
const outcome = async (id: string) => (await stack.call('member', 'shop_approvals', { id })).approvals[0];
const countOf = async (from: string) => (await stack.sql(`select count(*)::int from ${from}`))[0].count;

test('a run that is one transaction is tried, and applied with its own times and ids', async () => {
  const id = await add('orders');
  const request = await held('discount', { id });
  expect([await countOf('tags'), await countOf('system.automation_runs')]).toEqual([0, 0]);
  expect(await shown(request)).toMatchObject({
    approves: 'changes',
    fromModel: { arguments: { id }, changes: [{ table: 'tags' }, { table: 'orders' }, { table: 'tags' }] },
  });
  expect(await approve(request)).toBe('applied');
  const [first, second] = await stack.sql('select id::text, label from tags order by id');
  expect(second.label).toContain(`Tag ${first.id} at `);
  expect((await outcome(request)).result).toEqual({ runId: expect.any(String), status: 'completed' });
});

test("a run's own approval holds it although it changes nothing, and its key gives nothing away", async () => {
  const args = { idempotencyKey: 'reveal-1' };
  const request = await held('reveal', args);
  expect(await held('reveal', args)).toBe(request);
  expect(JSON.stringify(await shown(request))).not.toContain('sesame');
  expect(await approve(request)).toBe('applied');
  expect((await outcome(request)).result.output).toEqual({ code: 'sesame' });
  expect((await run('reveal', args)).output).toEqual({ code: 'sesame' });
});

test('a person runs it on tRPC without approval', async () => {
  expect((await stack.trpc('member').automations.reveal.run.mutate({})).output).toEqual({ code: 'sesame' });
});

test('a run that commits step by step is held before it starts, and two approvals run it once', async () => {
  const id = await add('orders');
  const args = { id, idempotencyKey: 'announce-1' };
  web.play();
  const request = await held('announce', args);
  expect(await shown(request)).toMatchObject({ approves: 'arguments', fromModel: { arguments: args, changes: [] } });
  expect(web.requests).toEqual([]);
  await Promise.allSettled([approve(request), approve(request)]);
  expect((await outcome(request)).status).toBe('applied');
  expect((await run('announce', args)).status).toBe('completed');
  expect([web.requests.length, await countOf(`orders where id = ${id} and discount = 0.5`)]).toEqual([1, 1]);
});

test('such a run that fails once approved is not run again', async () => {
  web.play((response) => json(response, {}, 500));
  const request = await held('announce', { id: await add('orders') });
  expect(await approve(request)).toBe('failed');
  expect((await outcome(request)).reason).toContain('The server answered 500');
  expect((await shown(request)).error).toBeUndefined();
  await expect(approve(request)).rejects.toThrow('is failed already');
  expect(web.requests).toHaveLength(1);
});

test.each(['via-ref', 'via-call', 'via-async'])('%s is no way round', async (name) => {
  const id = await add('orders');
  web.play();
  const effects = async () => web.requests.length + (await countOf('tags'));
  const before = await effects();
  const request = await held(name, { id });
  expect(await effects()).toBe(before);
  expect(await approve(request)).toBe('applied');
  await eventually(async () => expect(await effects()).toBeGreaterThan(before));
});

test('an action is held as a tool too', async () => {
  expect((await stack.call('member', 'shop_action_page', { id: '1' })).error.code).toBe('approval_pending');
});

test('overRows holds a stepwise run only if its steps can write that many', async () => {
  web.play();
  expect((await run('one-draft', { id: await add('drafts') })).status).toBe('completed');
  await held('all-drafts');
});

test('a step spends its caller’s budget, also with runAs: system', async () => {
  web.play();
  const answers = [];
  for (const _ of [1, 2, 3, 4]) answers.push(await run('drop-note', { id: await add('notes') }));
  expect(answers.map(({ error }) => error?.code)).toEqual([undefined, undefined, undefined, 'limit_reached']);
  expect(answers[3].error.message).toContain('Try again in 1 hour');
  expect(web.requests).toHaveLength(3);
});

test('an item that fails spends nothing', async () => {
  expect((await run('add-some')).output).toMatchObject({ created: 2, failed: 1 });
});

test('an approval does not outlast a change to the steps', async () => {
  const request = await held('tag');
  stack.reload(appOn(web, '{{default trigger.data.id "Plain"}}'));
  await eventually(() => expect(stack.logs()).toContain('Reloaded the app'));
  expect(await approve(request)).toBe('stale');
});
