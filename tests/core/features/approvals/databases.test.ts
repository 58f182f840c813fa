import { expect, onTestFinished, test } from 'vitest';
import { findOrInstall } from '../../../../scripts/servers/binaries.js';
import { PGBOUNCER, startPgBouncer } from '../../../../scripts/servers/pgbouncer.js';
import { appFile, freshDatabase, sqlOn, standalone } from '../../../support/index.js';
import { BILLING, changing, clientsOf, TOKENS } from './billing.js';

/** Its default would give a transaction one snapshot, from before it has waited for its turn. */
async function repeatableRead() {
  const url = await freshDatabase();
  const name = new URL(url).pathname.slice(1);
  await sqlOn(url)(`alter database "${name}" set default_transaction_isolation = 'repeatable read'`);
  return url;
}

async function race(env: object) {
  const settings = { MCP_ENABLED: 'true', MCP_AUTH_STRATEGY: 'token', MCP_RATE_LIMIT_PER_MINUTE: '1000' };
  const postern = await standalone(['start', appFile(BILLING)], { ...settings, ...TOKENS, ...env });
  await postern.server.start();
  onTestFinished(async () => void (await postern.server.stop()));
  const { call, ask, approve, add, admin, inbox } = clientsOf(postern);

  const [label, invoice, doomed] = [await add('labels'), await add('invoices', { amount: 1 }), await add('invoices')];
  await add('invoices', { labels: [label] });
  await add('lines', { invoice: doomed });
  const requests = [
    await ask('bulk', changing(`id = ${invoice}`, 1, { amount: 'amount + 1' })),
    await ask('bulk', changing(`id = ${doomed}`, 1)),
    await ask('labels_delete', { id: label }),
    await ask('automation_quote-number', { idempotencyKey: 'once' }),
  ];
  const twice = await Promise.allSettled([...requests, ...requests].map(approve));
  const endings = twice.map((each) => (each.status === 'fulfilled' ? each.value : each.reason.data.postern.code));
  expect(endings.sort()).toEqual([...Array(4).fill('applied'), ...Array(4).fill('conflict')]);
  expect((await inbox.list.query({ status: 'applied' })).items).toHaveLength(4);
  expect((await admin.tables.invoices.read.query({ id: invoice })).record.amount).toBe(2);
  expect((await admin.tables.events.list.query({})).records).toHaveLength(1);

  const notes = await Promise.all(Array.from({ length: 12 }, () => add('notes')));
  const deletes = await Promise.all(notes.map((id) => call('notes_delete', { id })));
  expect(deletes.flatMap(({ error }) => error?.code ?? [])).toEqual(Array(9).fill('limit_reached'));
}

test('racing approvals give one effect each, and a budget holds, on the embedded database', () => race({}));

test('and with a pool of one connection', async () =>
  race({ DATABASE_URL: await freshDatabase(), DATABASE_POOL_SIZE: '1' }));

test('and where the default isolation is repeatable read', async () =>
  race({ DATABASE_URL: await repeatableRead(), DATABASE_POOL_SIZE: '20' }));

test.skipIf(!findOrInstall(PGBOUNCER))('and behind PgBouncer', async () => {
  const pooler = await startPgBouncer(await repeatableRead(), 4);
  onTestFinished(() => pooler.remove());
  await race({ DATABASE_URL: pooler.url });
});
