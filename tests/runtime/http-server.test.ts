import { Pool } from 'undici';
import { expect, test } from 'vitest';
import { listen } from '../../shared/http/server.js';

test('a stop answers the connections that the system had already queued', async () => {
  const shutdown = { SHUTDOWN_DELAY_MS: 0, SHUTDOWN_TIMEOUT_MS: 20_000 };
  const server = await listen({ host: '127.0.0.1', port: 0, prefix: 'CORE', shutdown });
  server.serve((_request, response) => response.end('served'));
  const pool = new Pool(server.url);
  const replies = Array.from({ length: 100 }, async () =>
    (await pool.request({ method: 'GET', path: '/' })).body.text(),
  );
  const closed = server.close();
  expect(await Promise.all(replies)).toEqual(Array(100).fill('served'));
  await closed;
  await pool.destroy();
});
