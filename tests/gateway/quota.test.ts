import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { createQuota } from '../../services/gateway/limits/quota.js';
import { connectRedis } from '../../shared/redis.js';
import { freshRedis } from '../support/index.js';

/** Lets Redis answer while this process reads nothing. */
const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);

test("a burst that one replica's minute refuses does not make another's day refuse", async () => {
  const url = await freshRedis();
  async function replica() {
    const redis = await connectRedis(url, { timeoutMs: 30_000 });
    onTestFinished(() => redis.disconnect());
    const quota = createQuota({ summary: { name: 'shop' } } as any, redis);
    return (count: number) =>
      Array.from({ length: count }, () => quota.charge({ key: 'caller', limits: { minute: 6, day: 10 }, cost: 1 }));
  }
  const [first, second] = [await replica(), await replica()];
  await Promise.all(first(2));

  // The reply to this charge is read after the bursts have arrived, and before they are sent.
  const third = first(1);
  await nextTurn();
  block();
  const early = second(3);
  setImmediate(block);
  const statuses = await Promise.all([...third, ...early, ...first(9)]);
  expect(statuses.filter(({ admitted }) => admitted)).toHaveLength(4);
});
