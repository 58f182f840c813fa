import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { deadline } from '../../shared/deadline.js';

test('a deadline that is joined with a signal outlasts a garbage collection', async () => {
  setFlagsFromString('--expose-gc');
  const signal = deadline(300, new AbortController().signal);
  const aborted = once(signal, 'abort');
  await setImmediate();
  runInNewContext('gc')();
  await aborted;
  expect(signal.reason.name).toBe('TimeoutError');
}, 20_000);

test('the signal ends it sooner, with its own reason', () => {
  expect(deadline(60_000, AbortSignal.abort('left')).reason).toBe('left');
});
