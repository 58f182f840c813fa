import { once } from 'node:events';
import { createServer, request as forward, type ServerResponse } from 'node:http';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { freePort } from '../../scripts/servers/free-port.js';
import { FRAME_END, FRAMES } from '../../shared/internal-api.js';
import { startStack, type Stack } from '../support/index.js';
import { countItems, SHOP, toolCall } from './shop.js';

let stack: Stack;
let coreUrl: string;
let executes = 0;
/** What the proxy does to the next `execute` requests, in place of passing them on. */
const faults: ((response: ServerResponse) => void)[] = [];

const proxy = createServer((request, response) => {
  const isExecute = request.url!.endsWith('/execute');
  if (isExecute) executes++;
  const fault = isExecute ? faults.shift() : undefined;
  if (fault) return fault(response);
  const { method, headers } = request;
  const upstream = forward(coreUrl + request.url!.replace('/core', ''), { method, headers }, (reply) =>
    reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
  );
  request.pipe(upstream.on('error', () => response.writeHead(502).end()));
});

beforeAll(async () => {
  const port = await freePort();
  await once(proxy.listen(port, '127.0.0.1'), 'listening');
  stack = await startStack({
    app: SHOP,
    env(urls) {
      ({ coreUrl } = urls);
      return { CORE_URL: `http://127.0.0.1:${port}/core/` };
    },
  });
});
afterAll(async () => {
  await stack?.stop();
  proxy.close();
});

const streaming = (response: ServerResponse) => response.writeHead(200, { 'content-type': FRAMES });

test.each<[string, (response: ServerResponse) => void]>([
  ['a dropped connection', (response) => response.destroy()],
  ['a proxy’s 502', (response) => response.writeHead(502).end('<html>')],
  ['a proxy’s 503', (response) => response.writeHead(503).end('upstream reset')],
  ['a page in place of a reply', (response) => response.end('<html>')],
  ['a reply cut mid-frame', (response) => streaming(response).write('[[0,', () => response.destroy())],
  ['a reply that ends early', (response) => streaming(response).end()],
  ['a garbled frame', (response) => streaming(response).end(`[[0,\n${FRAME_END}`)],
  ['a frame of the wrong length', (response) => streaming(response).end(`[[0,1,[]],[1,2,[]]]\n{}{}${FRAME_END}`)],
])('after %s a read is sent again and a write is not', async (title, fault) => {
  faults.push(fault);
  const { body } = await stack.post('member', [
    toolCall('shop_items_list', {}, 1),
    toolCall('shop_items_create', { data: { title } }, 2),
  ]);
  expect(body[0].result.structuredContent).toEqual({ records: [] });
  expect(body[1].result.content[0].text).toContain('outcome is unknown');
  expect(await countItems(stack, title)).toBe(0);
});

test('a write that a starting core turned away goes to the next one', async () => {
  faults.push((response) =>
    response.writeHead(503).end('{"error":{"code":"unavailable","message":"The server is starting."}}'),
  );
  expect((await stack.call('member', 'shop_items_create', { data: { title: 'second try' } })).record.title).toBe(
    'second try',
  );
  expect(await countItems(stack, 'second try')).toBe(1);
});

test('the calls of one turn travel as one request', async () => {
  const before = executes;
  const { body } = await stack.post(
    'member',
    Array.from({ length: 30 }, (_, id) => toolCall('shop_items_list', {}, id)),
  );
  expect([body.length, executes - before]).toEqual([30, 1]);
});
