import { parseArgs } from 'node:util';
import { withDeployment } from './deployment.js';
import { FAULTS } from './faults.js';
import { checkLedger } from './ledger.js';
import { underLoad } from './load.js';
import { failuresAmong, report, slowerThan, summarize } from './report.js';
import { checkSharedLimit } from './shared-limit.js';

const { short } = parseArgs({ options: { short: { type: 'boolean' } } }).values;
const leastCalls = short ? 5000 : 100_000;
/** Each fault lasts for this many calls, and as many follow it. */
const stretch = Math.ceil(leastCalls / (2 * FAULTS.length));

await withDeployment({ gateways: 2, cores: 2, seededNotes: short ? 60_000 : 250_000 }, async (deployment) => {
  const calls = await underLoad(deployment, async (load) => {
    await load.progress(stretch);
    for (const fault of FAULTS) {
      const first = load.calls.length;
      await fault.run(deployment, () => load.progress(stretch));
      await load.progress(stretch);
      const during = load.calls.slice(first);
      const recovery = during.slice(-stretch / 2);
      const failures = failuresAmong(fault.failsCalls ? recovery : during);
      // The short form runs on shared machines, whose pauses would pass for Postern's.
      const late = short ? [] : slowerThan(fault.deadlineMs ?? Infinity, during);
      report(`${fault.name}: ${summarize(during)}`, [...failures, ...late]);
    }
  });
  report(`The ledger balances: ${summarize(calls)}`, await checkLedger(deployment, calls));
});
await checkSharedLimit();
