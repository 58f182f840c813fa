import { useEffect, useId, type ReactNode } from 'react';
import { Link } from 'wouter';
import { shownClientName } from '../../../shared/oauth/client-name.js';
import { requestTitle } from '../../../shared/request-summary.js';
import { statusOf } from '../api.js';
import { count, dayAndTime } from '../format.js';
import { Badge } from '../ui/badge.js';
import { Empty, Loaded, messageOf, Problem } from '../ui/states.js';
import type { Detail } from './api.js';
import { DecideButtons } from './decide-buttons.js';
import { Outcome } from './outcome.js';
import { Proposal } from './proposal.js';
import { NoteFolded } from './unfold-button.js';
import type { Decisions } from './use-decisions.js';
import { useRequest } from './use-request.js';
import { approversOf, nameOf, requestHref, statusBadge } from './words.js';

interface RequestCardProps {
  readonly id: string;
  readonly decisions: Decisions;
  readonly activityOf?: ((callId: string) => string) | undefined;
  readonly inList?: {
    readonly isSelected: boolean;
    readonly onSelect: ((isSelected: boolean) => void) | undefined;
    onDecidable(canDecide: boolean): void;
  };
}

function Fact({ name, children }: { name: string; children: ReactNode }): ReactNode {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

/** A client may have chosen its own name, so that is framed like a model's words. */
function Route({ request: { agent, clientId, requester, names } }: { request: Detail }): ReactNode {
  const client = clientId && <bdi className="client-name">“{shownClientName(names[clientId] ?? clientId)}”</bdi>;
  if (agent)
    return (
      <>
        The agent {agent}
        {client && <>, from the client {client}</>}
      </>
    );
  if (client) return <>The client {client}</>;
  return requester.type === 'token' ? 'An MCP client with that token' : 'An MCP client';
}

function Facts({ request }: { request: Detail }): ReactNode {
  const { requester, names, requirements } = request;
  return (
    <dl className="facts">
      <Fact name="Asked by">
        {nameOf(requester.id, names)} {requester.type !== 'token' && <span className="muted">({requester.role})</span>}
      </Fact>
      <Fact name="Through">
        <Route request={request} />
      </Fact>
      <Fact name="Tool">
        <span className="mono">{request.tool}</span>
      </Fact>
      <Fact name="Asked">
        {dayAndTime(request.createdAt)}
        {request.status === 'pending' && !request.isRunning && (
          <span className="muted">, expires {dayAndTime(request.expiresAt)}</span>
        )}
      </Fact>
      <Fact name="Needs">
        {requirements.map((requirement, index) => (
          <p key={index}>
            Approval by {approversOf(requirement)}
            {requirement.overRows !== undefined && `, for over ${count(requirement.overRows)} records`}
            {requirement.when && (
              <>
                , when <code>{requirement.when}</code>
              </>
            )}{' '}
            {requirement.isMet && requirements.length > 1 && <Badge tone="good">Given</Badge>}
          </p>
        ))}
      </Fact>
    </dl>
  );
}

function Card({ request, decisions, activityOf, inList }: RequestCardProps & { request: Detail }): ReactNode {
  const { id, canDecide } = request;
  const titleId = useId();
  const { label, tone } = statusBadge(request);
  useEffect(() => inList?.onDecidable(canDecide), [inList, canDecide]);
  return (
    <article className="card request" aria-labelledby={titleId}>
      <div className="card-head">
        {inList?.onSelect && (
          <label className="row check">
            <input
              type="checkbox"
              aria-label={`Select: ${requestTitle(request)}`}
              disabled={!canDecide}
              checked={inList.isSelected}
              onChange={({ target }) => inList.onSelect?.(target.checked)}
            />
          </label>
        )}
        <h2 id={titleId}>
          {inList ? <Link href={requestHref(id)}>{requestTitle(request)}</Link> : requestTitle(request)}
        </h2>
        <Badge tone={tone}>{label}</Badge>
      </div>
      <div className="stack request-body">
        <Facts request={request} />
        <NoteFolded value={() => decisions.noteFolded(id)}>
          <Proposal request={request} />
        </NoteFolded>
      </div>
      <div className="stack card-foot">
        <Problem error={request.status === 'pending' && decisions.errors.get(id)} />
        <Outcome request={request} wasTooLate={statusOf(decisions.errors.get(id)) === 409} />
        {canDecide && <DecideButtons ids={[id]} decisions={decisions} />}
        {activityOf && request.status === 'applied' && (
          <Link href={activityOf(request.decisions.at(-1)?.callId ?? id)}>
            See it in Activity, where it can be undone
          </Link>
        )}
      </div>
    </article>
  );
}

export function RequestCard(props: RequestCardProps): ReactNode {
  const query = useRequest(props.id, props.inList ? 'inList' : 'alone');
  const status = statusOf(query.error);
  if (status !== 403 && status !== 404)
    return <Loaded query={query}>{(request) => <Card {...props} request={request} />}</Loaded>;
  return (
    <div className="card">
      <Empty title="You cannot see this request">
        <p>
          {status === 403
            ? messageOf(query.error)
            : 'It is for other approvers, or the address is wrong. If you have another account, sign out and use that.'}
        </p>
      </Empty>
    </div>
  );
}
