import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { requestTitle } from '../../../shared/request-summary.js';
import { MoreButton } from '../access/more-button.js';
import { dayAndTime } from '../format.js';
import { Badge } from '../ui/badge.js';
import { Empty, Loaded } from '../ui/states.js';
import { useRequests } from './use-requests.js';
import { nameOf, requestHref, statusBadge } from './words.js';

/** Every request that this person made or may decide, newest first. */
export function History(): ReactNode {
  const query = useRequests();
  return (
    <Loaded query={query}>
      {({ items, names }) => (
        <div className="card">
          {items.length === 0 && <Empty title="No requests yet" />}
          {items.map((request) => {
            const { label, tone } = statusBadge(request);
            return (
              <Link key={request.id} className="line past-request" href={requestHref(request.id)}>
                <span className="grow">
                  <strong className="clip">{requestTitle(request)}</strong>
                  <span className="clip muted small">
                    {dayAndTime(request.createdAt)} · {nameOf(request.requester.id, names)}
                  </span>
                </span>
                <Badge tone={tone}>{label}</Badge>
              </Link>
            );
          })}
          <MoreButton query={query} />
        </div>
      )}
    </Loaded>
  );
}
