import { useInfiniteQuery } from '@tanstack/react-query';
import { Bot } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { changeCount } from '../../../shared/request-summary.js';
import { nextCursorOf } from '../access/more-button.js';
import { FieldTable } from '../activity/field-table.js';
import { count } from '../format.js';
import { Badge } from '../ui/badge.js';
import { Code } from '../ui/code.js';
import { Problem } from '../ui/states.js';
import { approvals, type Change, type Detail } from './api.js';
import { LongText } from './long-text.js';
import { revealed, revealedJson } from './revealed.js';
import { UnfoldButton } from './unfold-button.js';

const VERBS = { create: 'Create in', update: 'Update', delete: 'Delete' };

function fieldName({ field, generated, links }: Change['fields'][number]): string {
  if (links) return `${field} (links lost and gained)`;
  return generated ? `${field} (automatic)` : field;
}

/** A record's first such value is usually its name or title. */
const isWords = (value: unknown): value is string => typeof value === 'string' && /\p{L}{2}/u.test(value);

function RecordChange({ change }: { change: Change }): ReactNode {
  const { table, recordId, operation, indirect, fields } = change;
  const unchanged = Object.entries(change.unchanged);
  const label = unchanged.map(([, value]) => value).find(isWords);
  return (
    <div className="record-change">
      <div className="row spread">
        <span className="grow record-name">
          <strong>
            {VERBS[operation]} {table} {operation !== 'create' && <bdi>#{revealed(recordId)}</bdi>}
          </strong>
          {label && <bdi className="clip grow muted">{revealed(label)}</bdi>}
        </span>
        {indirect && <Badge tone="warn">Side effect</Badge>}
      </div>
      <FieldTable
        rows={fields.map((field) => ({
          field: fieldName(field),
          before: revealedJson(field.before),
          after: revealedJson(field.after),
        }))}
        before={operation !== 'create' && 'Before'}
        after={operation !== 'delete' && 'After'}
        LongValue={LongText}
      />
      {unchanged.length > 0 && (
        <details className="line">
          <summary className="muted small">Unchanged fields</summary>
          <div className="kept">
            <FieldTable
              rows={unchanged.map(([field, value]) => ({ field, before: revealedJson(value), after: null }))}
              before="Value"
            />
          </div>
        </details>
      )}
    </div>
  );
}

function fieldsTouchedBy({ tables }: Detail): string {
  const touched = tables.filter(({ fields }) => fields.length > 0);
  return touched.map(({ table, fields }) => `${fields.join(', ')} in ${table}`).join('; ');
}

function Changes({ request }: { request: Detail }): ReactNode {
  const { id, nextCursor, fromModel } = request;
  const [wantsMore, setWantsMore] = useState(false);
  const more = useInfiniteQuery({
    ...approvals.get.infiniteQueryOptions(
      { id, limit: 200 },
      { initialCursor: nextCursor, getNextPageParam: nextCursorOf },
    ),
    enabled: wantsMore,
    staleTime: 'static',
    gcTime: 0,
  });
  const changes = [...fromModel.changes, ...(more.data?.pages.flatMap((page) => page.fromModel.changes) ?? [])];
  const hasMore = more.data ? more.hasNextPage : nextCursor !== undefined;
  const fields = fieldsTouchedBy(request);
  return (
    <>
      {changes.map((change, index) => (
        <RecordChange key={index} change={change} />
      ))}
      <Problem error={more.error} />
      {hasMore && (
        <div className="line more-changes">
          <span className="grow">
            These are {count(changes.length)} of {count(changeCount(request))} changes. A decision covers them all.
            {fields && ` Together they change ${fields}.`}
          </span>
          <UnfoldButton
            disabled={more.isFetching}
            onClick={() => (wantsMore ? more.fetchNextPage() : setWantsMore(true))}
          >
            Show more changes
          </UnfoldButton>
        </div>
      )}
    </>
  );
}

/** All that a model wrote or chose is inside this frame, as text. */
export function Proposal({ request }: { request: Detail }): ReactNode {
  const { approves, tables, fromModel } = request;
  if (request.isWithheld) return <p className="muted">It changes records or fields that you may not read.</p>;
  const written = fromModel.arguments !== undefined && revealedJson(fromModel.arguments, 2);
  const isOnlyArguments = fromModel.changes.length === 0;
  return (
    <>
      {approves === 'arguments' && (
        <p className="notice warn">
          This cannot be tried in advance, so you approve its arguments, and not the exact changes.
          {tables.length > 0 && ` It may change records in ${tables.map(({ table }) => table).join(', ')}.`}
        </p>
      )}
      <div className="proposal" role="group" aria-label="Proposed by the AI">
        <p className="proposal-head small">
          <Bot />
          <span>
            <strong>Proposed by the AI.</strong> No value in this frame is a message from Postern.
          </span>
        </p>
        <Changes request={request} />
        {written && (
          <details className="line" open={isOnlyArguments}>
            <summary className="muted small">Arguments</summary>
            {isOnlyArguments ? <LongText text={written} className="arguments mono" /> : <Code>{written}</Code>}
          </details>
        )}
      </div>
    </>
  );
}
