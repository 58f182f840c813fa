import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { MOST_TOOLS } from '../../../shared/limits.js';
import { admin } from '../api.js';
import { counted, size } from '../format.js';
import type { PageProps } from '../page-props.js';
import { Choice } from '../ui/choice.js';
import { PageHead } from '../ui/page-head.js';
import { Loaded } from '../ui/states.js';
import { useParams } from '../use-params.js';
import { AttributesCard } from './attributes-card.js';
import { TableCard, ToolCard } from './table-card.js';
import { ToolLine } from './tool-line.js';

export function ToolsPage({ app, me }: PageProps): ReactNode {
  const [params, setParams] = useParams();
  const role = params.role ?? 'member';
  const groups = params.groups?.split(',') ?? [];
  const readOnly = params.readOnly === 'true';
  const query = useQuery(admin.tools.queryOptions({ role, groups, readOnly }, { placeholderData: keepPreviousData }));
  const toggle = (group: string): void =>
    setParams({ groups: me.groups.filter((each) => groups.includes(each) !== (each === group)).join() });
  return (
    <div className="page">
      <PageHead title="Tools" about="What an AI client gets in each role, and why the rest is hidden.">
        <Choice label="Role" options={app.roles} value={role} onChange={(role) => setParams({ role })} />
      </PageHead>
      <Loaded query={query}>
        {({ mode, isCompact, listed, bytes, warnings, appTools, attributes, tables, runnables, internals }) => (
          <>
            <div className="row spread wrap">
              <p role="status">
                <strong>{counted(listed.length, 'tool')}</strong>{' '}
                <span className="muted">in a list of {size(bytes)}</span>
              </p>
              <div className="row wrap">
                {me.groups.map((group) => (
                  <label key={group} className="row check">
                    <input type="checkbox" checked={groups.includes(group)} onChange={() => toggle(group)} />
                    In {group}
                  </label>
                ))}
                <label className="row check">
                  <input
                    type="checkbox"
                    checked={readOnly}
                    onChange={() => setParams({ readOnly: readOnly ? '' : 'true' })}
                  />
                  With a read-only grant
                </label>
              </div>
            </div>
            {warnings.map((warning) => (
              <p key={warning} className="notice warn">
                {warning}
              </p>
            ))}
            {listed.length === 0 && (
              <p className="notice warn">This role has no tools. Add “aiAccess: true” to a table that it may read.</p>
            )}
            {isCompact && (
              <>
                <ToolCard title="Listed in compact mode" tools={appTools} />
                <p className="muted">
                  {mode === 'auto' && `This role has more than ${MOST_TOOLS} tools, so its list is compact. `}
                  The client finds and calls the tools below through those{mode === 'auto' && ', or by their own names'}
                  .
                </p>
              </>
            )}
            <AttributesCard attributes={attributes} />
            {tables.map((table) => (
              <TableCard key={table.name} table={table} />
            ))}
            <ToolCard title="Automations and actions" tools={runnables} />
            {!isCompact && <ToolCard title="Across tables" tools={appTools} />}
            <details className="card">
              <summary className="card-head">
                <h2 className="grow">Internal tables</h2>
                <span className="muted small">
                  {internals.filter((tool) => 'definition' in tool).length} of {internals.length} tools
                </span>
              </summary>
              {internals.map((tool) => (
                <ToolLine key={tool.name} tool={tool} />
              ))}
            </details>
          </>
        )}
      </Loaded>
    </div>
  );
}
