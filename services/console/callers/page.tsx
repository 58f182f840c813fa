import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Activity, Undo2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import { shownClientName } from '../../../shared/oauth/client-name.js';
import { AttributesButton } from '../access/attributes.js';
import { UndoDialog, type UndoRequest } from '../activity/undo-dialog.js';
import { admin, type Outputs } from '../api.js';
import { activityHref, callerHref } from '../links.js';
import type { PageProps } from '../page-props.js';
import { PauseButton } from '../pause.js';
import { AuditNotice } from '../ui/audit-notice.js';
import { PageHead } from '../ui/page-head.js';
import { PeriodChoice, periodOf, type Period } from '../ui/period-choice.js';
import { Empty, Loaded } from '../ui/states.js';
import { useParams } from '../use-params.js';
import { Directory } from './directory.js';
import { Doings, Totals } from './doings.js';
import { Limits } from './limits.js';
import { Sources } from './sources.js';

type Report = Outputs['callers']['report'];

type Viewer = Pick<PageProps, 'me'>;

type Chosen = {
  readonly caller: string | undefined;
  readonly client: string | undefined;
  readonly period: Period;
};

function titleOf({ callerName, clientName }: Report): string {
  return [callerName, clientName && shownClientName(clientName)].filter(Boolean).join(' through ');
}

function CallerReport({ report, chosen, me }: { report: Report; chosen: Chosen } & Viewer): ReactNode {
  const { client, period } = chosen;
  const { callerId, callerName, since, total } = report;
  const [request, setRequest] = useState<UndoRequest>();
  const sources = report.sources.filter(({ clientId }) => !client || clientId === client);
  return (
    <>
      <div className="row wrap">
        <Link className="button" href={activityHref(chosen)}>
          <Activity />
          Activity
        </Link>
        {callerId && !client && total.changes > 0 && (
          <button
            onClick={() => setRequest({ title: `Undo the changes by ${callerName}?`, target: { callerId, since } })}
          >
            <Undo2 />
            Undo changes…
          </button>
        )}
        {callerId && <PauseButton caller={{ id: callerId, name: callerName ?? callerId }} />}
        {callerId && me.hasAttributes && <AttributesButton user={callerId} label={callerName ?? callerId} />}
        {callerId && client && (
          <>
            <Link href={callerHref({ id: callerId, period })}>All clients of this caller</Link>
            <Link href={callerHref({ client, period })}>All callers of this client</Link>
          </>
        )}
      </div>
      {sources.length === 0 ? (
        <div className="card">
          <Empty title="Nothing in this period">
            <p>Choose a longer one, or check the name. It must be given in full.</p>
          </Empty>
        </div>
      ) : (
        <>
          <Totals total={total} />
          <div className="columns">
            <div className="stack">
              <Doings report={report} filter={chosen} />
            </div>
            <div className="stack">
              <Limits sources={sources} nameBy={callerId ? 'client' : 'caller'} />
              <Sources report={{ ...report, sources }} period={period} undo={setRequest} />
            </div>
          </div>
        </>
      )}
      {request && <UndoDialog {...request} onClose={() => setRequest(undefined)} />}
    </>
  );
}

function Caller({ chosen, periodChoice, me }: { chosen: Chosen; periodChoice: ReactNode } & Viewer): ReactNode {
  const query = useQuery(admin.callers.report.queryOptions(chosen, { placeholderData: keepPreviousData }));
  return (
    <>
      <PageHead
        title={query.data ? titleOf(query.data) : 'Callers'}
        about={`What this ${chosen.caller ? 'caller' : 'client'} read, changed and was refused.`}
      >
        {periodChoice}
      </PageHead>
      <AuditNotice />
      <Loaded query={query}>
        {(report) => (
          <div className="stack roomy" aria-busy={query.isPlaceholderData} inert={query.isPlaceholderData}>
            <CallerReport report={report} chosen={chosen} me={me} />
          </div>
        )}
      </Loaded>
    </>
  );
}

export function CallersPage({ me }: PageProps): ReactNode {
  const [params, setParams] = useParams();
  const [caller, client] = [params.id || undefined, params.client || undefined];
  const period = periodOf(params.period) ?? '24h';
  const periodChoice = <PeriodChoice value={period} onChange={(period) => setParams({ period })} />;
  return (
    <div className="page">
      {(caller ?? client) ? (
        <Caller
          key={JSON.stringify([caller, client])}
          chosen={{ caller, client, period }}
          periodChoice={periodChoice}
          me={me}
        />
      ) : (
        <>
          <PageHead title="Callers" about="What a user, a token or a client read, changed and was refused.">
            {periodChoice}
          </PageHead>
          <Directory period={period} />
        </>
      )}
    </div>
  );
}
