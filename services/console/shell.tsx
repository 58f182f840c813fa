import { useQuery } from '@tanstack/react-query';
import { Activity, ChartColumn, CircleCheckBig, History, Plug, Radio, Users, Wrench } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { AccessPage } from './access/page.js';
import { ActivityPage } from './activity/page.js';
import { admin } from './api.js';
import { ApprovalsPage } from './approvals/page.js';
import { CallersPage } from './callers/page.js';
import { ConnectPage } from './connect.js';
import { activityHref } from './links.js';
import { OverviewPage } from './overview/page.js';
import type { PageProps } from './page-props.js';
import { PauseNotices } from './pause.js';
import { RecordsPage } from './records/page.js';
import { ToolsPage } from './tools/page.js';
import { Account, Brand } from './ui/masthead.js';
import { Empty, Loaded } from './ui/states.js';

const ConsoleApprovals = (): ReactNode => <ApprovalsPage activityOf={(call) => activityHref({ call })} />;

const PAGES = [
  { path: '/', name: 'Activity', Icon: Activity, Page: ActivityPage },
  { path: '/approvals', name: 'Approvals', Icon: CircleCheckBig, Page: ConsoleApprovals },
  { path: '/overview', name: 'Overview', Icon: ChartColumn, Page: OverviewPage },
  { path: '/records', name: 'Records', Icon: History, Page: RecordsPage },
  { path: '/callers', name: 'Callers', Icon: Radio, Page: CallersPage },
  { path: '/tools', name: 'Tools', Icon: Wrench, Page: ToolsPage },
  { path: '/connect', name: 'Connect', Icon: Plug, Page: ConnectPage },
  { path: '/access', name: 'Access', Icon: Users, Page: AccessPage },
];

export function Shell({ me }: Pick<PageProps, 'me'>): ReactNode {
  const appQuery = useQuery(admin.app.queryOptions());
  const [location] = useLocation();
  const section = location.replace(/(?<=^\/approvals)\/.*|(?<=.)\/$/, '');
  const page = PAGES.find(({ path }) => path === section);
  return (
    <div className="shell">
      <title>{[page?.name, appQuery.data?.name, 'Postern'].filter(Boolean).join(' · ')}</title>
      <a className="skip button" href="#main">
        Skip to content
      </a>
      <header className="sidebar">
        <Brand appName={appQuery.data?.name} page="Postern console" />
        <nav aria-label="Console">
          {PAGES.map(({ path, name, Icon }) => (
            <Link key={path} href={path} aria-current={path === page?.path ? 'page' : undefined}>
              <Icon />
              {name}
            </Link>
          ))}
        </nav>
        <Account name={me.name} />
      </header>
      <main id="main" tabIndex={-1}>
        <PauseNotices />
        {page ? (
          <Loaded query={appQuery}>{(app) => <page.Page app={app} me={me} />}</Loaded>
        ) : (
          <Empty title="There is no such page">
            <Link href="/">Go to Activity</Link>
          </Empty>
        )}
      </main>
    </div>
  );
}
