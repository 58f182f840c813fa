import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { admin } from '../api.js';
import { count, duration } from '../format.js';
import { AuditNotice } from '../ui/audit-notice.js';
import { Choice } from '../ui/choice.js';
import { PageHead } from '../ui/page-head.js';
import { Empty, Loaded } from '../ui/states.js';
import { searchOf, useParams, type Params } from '../use-params.js';
import { Chart, type Series } from './chart.js';
import { Health } from './health.js';

const PERIODS = ['1h', '24h', '7d', '30d'] as const;

const CALLS: Series[] = [{ key: 'calls', label: 'calls', tone: 'info' }];
const ERRORS: Series[] = [
  { key: 'errors', label: 'failed', tone: 'bad' },
  { key: 'denied', label: 'denied', tone: 'warn' },
];
const THROTTLING: Series[] = [{ key: 'throttled', label: 'limits reached', tone: 'warn' }];
const LATENCY: Series[] = [
  { key: 'medianMs', label: 'median', tone: 'info' },
  { key: 'p95Ms', label: '95th percentile', tone: 'faint' },
];

interface Ranked {
  readonly name: string;
  readonly calls: number;
  readonly failed: number;
  readonly filter: Params;
}

function Ranking({ title, rows }: { title: string; rows: readonly Ranked[] }): ReactNode {
  return (
    <section className="card ranking" aria-label={title}>
      <h2>{title}</h2>
      {rows.map(({ name, calls, failed, filter }) => (
        <Link key={searchOf(filter)} href={`/?${searchOf(filter)}`}>
          <i style={{ width: `${(calls / rows[0]!.calls) * 100}%` }} />
          <span className="clip grow">{name}</span>
          {failed > 0 && <span className="muted small">{count(failed)} unsuccessful</span>}
          <strong>{count(calls)}</strong>
        </Link>
      ))}
    </section>
  );
}

export function OverviewPage(): ReactNode {
  const [params, setParams] = useParams();
  const period = PERIODS.find((each) => each === params.period) ?? '1h';
  const query = useQuery(
    admin.traffic.queryOptions(
      { period },
      { placeholderData: keepPreviousData, refetchInterval: period === '1h' ? 15_000 : 120_000 },
    ),
  );
  return (
    <div className="page">
      <PageHead title="Overview" about="Tool calls over time, and the state of what Postern depends on.">
        <Choice label="Period" options={PERIODS} value={period} onChange={(period) => setParams({ period })} />
      </PageHead>
      <AuditNotice />
      <Health />
      <Loaded query={query}>
        {(traffic) =>
          traffic.total.calls === 0 ? (
            <div className="card" aria-busy={query.isPlaceholderData}>
              <Empty title="No calls in this period">
                <p>
                  Choose a longer one, or <Link href="/connect">connect a client</Link>.
                </p>
              </Empty>
            </div>
          ) : (
            <div className="pairs" aria-busy={query.isPlaceholderData}>
              <Chart title="Calls" traffic={traffic} series={CALLS} format={count} />
              <Chart title="Latency" traffic={traffic} series={LATENCY} format={duration} overlaid />
              <Chart title="Errors" traffic={traffic} series={ERRORS} format={count} />
              <Chart title="Throttling" traffic={traffic} series={THROTTLING} format={count} />
              <Ranking
                title="Busiest callers"
                rows={traffic.callers.map((row) => ({
                  ...row,
                  name: row.callerName,
                  filter: { caller: row.callerId, period },
                }))}
              />
              <Ranking
                title="Busiest tools"
                rows={traffic.tools.map((row) => ({ ...row, name: row.tool, filter: { tool: row.tool, period } }))}
              />
            </div>
          )
        }
      </Loaded>
    </div>
  );
}
