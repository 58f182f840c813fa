import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { eventually } from '../servers/eventually.js';
import { makeCall, type Call } from './calls.js';
import type { Deployment } from './deployment.js';

const CONNECTIONS = 32;
/** Without it, calls that fail at once would use up the seeded notes during an outage. */
const PAUSE_AFTER_FAILURE_MS = 50;
const PROGRESS_TIMEOUT_MS = 600_000;

export interface Load {
  /** In the order in which they ended. */
  readonly calls: readonly Call[];
  /** Resolves once this many more calls have ended. */
  progress(count: number): Promise<void>;
}

/** Keeps mixed calls going through the proxy while `work` runs: flat out, or `perSecond`. Gives every call made. */
export async function underLoad(
  { url, seededNotes }: Deployment,
  work: (load: Load) => Promise<void>,
  perSecond: number = Infinity,
): Promise<Call[]> {
  const pool = new Pool(url, { connections: CONNECTIONS, headersTimeout: 60_000 });
  const calls: Call[] = [];
  const startedAt = Date.now();
  let issued = 0;
  let stopping = false;

  async function keepCalling(): Promise<void> {
    while (!stopping) {
      const n = ++issued;
      const early = startedAt + (n * 1000) / perSecond - Date.now();
      if (early > 0) await sleep(early);
      const call = await makeCall(pool, n, seededNotes);
      calls.push(call);
      if (call.ending !== 'expected') await sleep(PAUSE_AFTER_FAILURE_MS);
    }
  }

  async function progress(count: number): Promise<void> {
    const goal = calls.length + count;
    await eventually(() => calls.length >= goal, PROGRESS_TIMEOUT_MS);
  }

  const callers = Array.from({ length: CONNECTIONS }, keepCalling);
  try {
    await work({ calls, progress });
  } finally {
    stopping = true;
    await Promise.all(callers);
    await pool.destroy();
  }
  return calls;
}
