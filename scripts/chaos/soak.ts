import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { readMetric } from '../servers/metrics.js';
import { withDeployment } from './deployment.js';
import { checkLedger } from './ledger.js';
import { underLoad } from './load.js';
import { failuresAmong, report, summarize } from './report.js';

const SAMPLE_MS = 2000;
const PERIODS = 5;
/** The last period may exceed the second by this factor. The first is the warm-up. */
const ALLOWED_GROWTH = 1.1;
const MEASURES = { heap: 'nodejs_heap_size_used_bytes', resident: 'process_resident_memory_bytes' };
/** V8 resizes it by over 100 MB as it sees fit, which would hide a leak or pass for one. */
const FIXED_YOUNG_GENERATION = ['--min-semi-space-size=16', '--max-semi-space-size=16'];
/** Under a light load V8 may leave old garbage for longer than the whole run, and that too would pass for a leak. */
const REGULAR_COLLECTIONS = ['--expose-gc', '--import=data:text/javascript,setInterval(gc,10000).unref()'];
const nodeFlags = [...FIXED_YOUNG_GENERATION, ...REGULAR_COLLECTIONS];

const { values } = parseArgs({ options: { minutes: { type: 'string' }, rate: { type: 'string' } } });
const positive = z.coerce.number().positive();
const { minutes, rate } = z.object({ minutes: positive.default(10), rate: positive.default(200) }).parse(values);

/** Memory rises and falls with each collection, so a leak shows in the low points. */
function floors(samples: readonly number[]): number[] {
  const length = Math.floor(samples.length / PERIODS);
  return Array.from({ length: PERIODS }, (_, period) =>
    Math.min(...samples.slice(period * length, (period + 1) * length)),
  );
}

const seededNotes = Math.ceil(minutes * 60 * rate);
await withDeployment({ gateways: 2, cores: 2, seededNotes, nodeFlags }, async (deployment) => {
  const series = (['gateways', 'cores'] as const).flatMap((service) =>
    deployment[service].flatMap(({ url }, index) =>
      Object.entries(MEASURES).map(([measure, metric]) => ({
        name: `${service}[${index}] ${measure}`,
        read: () => readMetric(url, metric),
        samples: [] as number[],
      })),
    ),
  );
  async function sample(): Promise<void> {
    for (const end = Date.now() + minutes * 60_000; Date.now() < end; await sleep(SAMPLE_MS)) {
      for (const { read, samples } of series) samples.push(await read());
    }
  }
  const calls = await underLoad(deployment, sample, rate);

  for (const { name, samples } of series) {
    const lows = floors(samples);
    const growth = lows.at(-1)! / lows[1]!;
    report(
      `${name} is flat: ${lows.map((bytes) => (bytes / 2 ** 20).toFixed(1)).join(', ')} MB`,
      growth <= ALLOWED_GROWTH ? [] : [`It grew by a factor of ${growth.toFixed(2)}`],
    );
  }
  report(`No call fails: ${summarize(calls)}`, failuresAmong(calls));
  report('The ledger balances', await checkLedger(deployment, calls));
});
