import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Gauge, register } from 'prom-client';
import type { Database } from '../../database/database.js';
import type { Closable } from '../feature.js';
import { IS_WAITING } from './store.js';

/** A scrape must not wait for a database that is away. The gauges then keep their last values. */
const PATIENCE_MS = 1000;

const GAUGES = {
  waiting: 'Requests that wait for a decision',
  late: 'Waiting requests that have used over half of their time',
  oldest_age_seconds: 'How long the oldest waiting request has waited',
};

type Figures = Record<keyof typeof GAUGES, number>;

async function readFigures(database: Database): Promise<Figures | undefined> {
  const [figures] = await database.query<Figures>(`
    select count(*)::int as waiting,
      count(*) filter (where now() - created_at > expires_at - now())::int as late,
      coalesce(extract(epoch from now() - min(created_at)), 0)::float8 as oldest_age_seconds
    from ${database.system}.approval_requests where ${IS_WAITING}`);
  return figures;
}

/** Every core reports the same requests. */
export function exportApprovalMetrics(database: Database): Closable {
  let underWay: Promise<Figures | undefined> | undefined;
  function figures(): Promise<Figures | undefined> {
    // The pool's gauges are read in this turn, and must not count the scrape's own query.
    underWay ??= nextTurn()
      .then(() => readFigures(database))
      .catch(() => undefined)
      .finally(() => (underWay = undefined));
    return Promise.race([underWay, sleep(PATIENCE_MS, undefined, { ref: false })]);
  }
  const names = Object.entries(GAUGES).map(([figure, help]) => {
    const name = `postern_approvals_${figure}`;
    const gauge: Gauge = new Gauge({
      name,
      help,
      async collect() {
        const value = (await figures())?.[figure as keyof Figures];
        if (value !== undefined) gauge.set(value);
      },
    });
    return name;
  });
  return { close: async () => names.forEach((name) => register.removeSingleMetric(name)) };
}
