import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { admin } from '../api.js';
import { count, duration, recentTime } from '../format.js';
import { activityHref } from '../links.js';
import { PauseButton } from '../pause.js';
import { AuditNotice } from '../ui/audit-notice.js';
import { PageHead } from '../ui/page-head.js';
import { PeriodChoice, periodOf } from '../ui/period-choice.js';
import { Ranking } from '../ui/ranking.js';
import { Empty, Loaded } from '../ui/states.js';
import { useIsStale } from '../use-is-stale.js';
import { useParams } from '../use-params.js';
import { BusiestCallers, ThrottledCallers, unsuccessful } from './callers.js';
import { Chart, type Series } from './chart.js';
import { Health, useHealth } from './health.js';

const CALLS: Series[] = [{ key: 'calls', label: 'calls', tone: 'info' }];
const ERRORS: Series[] = [
  { key: 'errors', label: 'failed', tone: 'bad' },
  { key: 'denied', label: 'denied', tone: 'warn' },
];
const THROTTLING: Series[] = [{ key: 'throttled', label: 'throttled', tone: 'warn' }];
const LATENCY: Series[] = [
  { key: 'medianMs', label: 'median', tone: 'info' },
  { key: 'p95Ms', label: '95th percentile', tone: 'faint' },
];

export function OverviewPage(): ReactNode {
  const [params, setParams] = useParams();
  const period = periodOf(params.period) ?? '1h';
  const query = useQuery(
    admin.traffic.queryOptions(
      { period },
      { placeholderData: keepPreviousData, refetchInterval: period === '1h' ? 15_000 : 120_000 },
    ),
  );
  const health = useHealth();
  const isSilent = useIsStale(health);
  const isStale = useIsStale(query) || isSilent;
  return (
    <div className="page">
      <PageHead title="Overview" about="Tool calls over time, and the state of what Postern depends on.">
        <div className="row wrap">
          <PauseButton />
          <PeriodChoice value={period} onChange={(period) => setParams({ period })} />
        </div>
      </PageHead>
      <AuditNotice />
      <Health query={health} isStale={isSilent} />
      {isStale && query.data && !query.isPlaceholderData && (
        <p className="notice warn" role="status">
          These figures are stale: they were read at {recentTime(new Date(query.dataUpdatedAt).toISOString())}, and the
          core is not answering.
        </p>
      )}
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
                title="Busiest tools"
                rows={traffic.tools.map(({ tool, calls, failed }) => ({
                  name: tool,
                  value: calls,
                  note: unsuccessful(failed),
                  href: activityHref({ tool, period }),
                }))}
              />
              <div className="rankings">
                <ThrottledCallers traffic={traffic} period={period} />
                <BusiestCallers traffic={traffic} period={period} />
              </div>
            </div>
          )
        }
      </Loaded>
    </div>
  );
}
