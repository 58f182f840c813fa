import { read } from '../data/basic-workloads.js';
import { BY_TIME, pageByTime } from '../data/query-workloads.js';
import { dataset, type Dataset } from '../data/rows.js';
import { PAGE_ROWS, type Workload } from '../data/workload.js';
import type { Figures } from '../load/compare.js';
import { gatewaySide, sqlSide } from '../load/sides.js';
import { askGateway } from '../load/ask.js';
import type { Gateway } from '../servers/deployment.js';
import { measure, type Run, type Scenario } from './scenario.js';

const SECTION = 'Against hand-written SQL, one connection';

function atEachSize(
  name: string,
  scenario: (run: Run, gateway: Gateway, data: Dataset, label: string) => Promise<void>,
): Scenario {
  return async (run) => {
    const gateway = await run.lab.gateway();
    for (const rows of run.lab.options.rows) {
      const data = await gateway.deployment.seeded(dataset(rows));
      await scenario(run, gateway, data, `${name}, ${rows.toLocaleString('en-US')} rows`);
    }
  };
}

function judge({ report }: Run, label: string, ours: Figures, sql: Figures, plainRead: Figures): void {
  report.target('p50 × (1.5 × SQL + a plain read)', label, ours.p50 / (1.5 * sql.p50 + plainRead.p50), { atMost: 1 });
}

export function againstSql(name: string, workloadOn: (data: Dataset, appName: string) => Workload): Scenario {
  return atEachSize(name, async (run, gateway, data, label) => {
    const workload = workloadOn(data, gateway.deployment.name);
    const figures = await measure(
      run,
      { section: SECTION, label, connections: 1 },
      {
        SQL: sqlSide(gateway.deployment, workload),
        Postern: gatewaySide(gateway, workload, run.era),
        'plain read': gatewaySide(gateway, read(data), run.era),
      },
    );
    judge(run, label, figures.Postern, figures.SQL, figures['plain read']);
  });
}

export const lastPage: Scenario = atEachSize('last-page', async (run, gateway, data, label) => {
  const { deployment } = gateway;
  const lastSeen = data.rows - PAGE_ROWS;
  const firstPage = pageByTime(data);
  // A cursor holds a place in the order and no filter, so a filter can skip to the page before the last.
  const filter = [{ field: 'id', op: 'gt', value: String(lastSeen - PAGE_ROWS) }];
  const { structuredContent } = await askGateway(gateway, firstPage.tool, { ...BY_TIME, filter });
  await deployment.drained();
  await deployment.takeAuditCounts();
  const workload = pageByTime(data, lastSeen, (structuredContent as { nextCursor: string }).nextCursor);
  const figures = await measure(
    run,
    { section: SECTION, label, connections: 1 },
    {
      SQL: sqlSide(deployment, workload),
      Postern: gatewaySide(gateway, workload, run.era),
      'first page': gatewaySide(gateway, firstPage, run.era),
      'plain read': gatewaySide(gateway, read(data), run.era),
    },
  );
  judge(run, label, figures.Postern, figures.SQL, figures['plain read']);
  run.report.target('p50 × the first page', label, figures.Postern.p50 / figures['first page'].p50, { atMost: 1.2 });
});
