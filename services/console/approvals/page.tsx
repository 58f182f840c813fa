import { ArrowLeft } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useRoute } from 'wouter';
import { Choice } from '../ui/choice.js';
import { PageHead } from '../ui/page-head.js';
import { useParams } from '../use-params.js';
import { History } from './history.js';
import { Inbox } from './inbox.js';
import { RequestCard } from './request-card.js';
import { useDecisions } from './use-decisions.js';
import { INBOX_PATH } from './words.js';

interface ApprovalsPageProps {
  readonly notice?: ReactNode;
  /** Gives the address of a call in the console, which only admins can open. */
  readonly activityOf?: (callId: string) => string;
}

function OneRequest({ id, activityOf }: { id: string } & ApprovalsPageProps): ReactNode {
  return <RequestCard id={id} decisions={useDecisions()} activityOf={activityOf} />;
}

/** The inbox, or the request that the address names. The console shows it too. */
export function ApprovalsPage({ notice, activityOf }: ApprovalsPageProps): ReactNode {
  const id = useRoute(`${INBOX_PATH}/:id`)[1]?.id;
  const [params, setParams] = useParams();
  const view = params.view === 'all' ? 'All' : 'Waiting';
  const choose = (chosen: string): void => setParams({ view: chosen === 'All' ? 'all' : undefined });
  return (
    <div className="page approvals">
      <PageHead title={id ? 'Request' : 'Approvals'} about="What an AI may do only once a person agrees.">
        {id ? (
          <Link className="button" href={INBOX_PATH}>
            <ArrowLeft />
            Inbox
          </Link>
        ) : (
          <Choice label="Requests" options={['Waiting', 'All']} value={view} onChange={choose} />
        )}
      </PageHead>
      {notice}
      {id ? <OneRequest key={id} id={id} activityOf={activityOf} /> : view === 'All' ? <History /> : <Inbox />}
    </div>
  );
}
