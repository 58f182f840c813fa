import type { ReactNode } from 'react';
import type { Outputs } from '../api.js';
import { count, counted, duration } from '../format.js';
import { Badge, type Tone } from '../ui/badge.js';
import { Code } from '../ui/code.js';

type Run = Outputs['activity']['get']['runs'][number];

const TONES: Record<string, Tone> = { completed: 'good', running: 'info', failed: 'bad', interrupted: 'bad' };

function Status({ status }: { status: string }): ReactNode {
  return <Badge tone={TONES[status] ?? 'warn'}>{status.replace('_', ' ')}</Badge>;
}

export function RunSteps({ run }: { run: Run }): ReactNode {
  return (
    <section className="stack">
      <div className="row spread">
        <h2>Steps of {run.name}</h2>
        <Status status={run.status} />
      </div>
      {run.error && <p className="notice bad">{run.error}</p>}
      <div className="card">
        {run.steps.map(({ position, name, type, status, attempts, durationMs, output, error }) => (
          <details key={position} className="line">
            <summary>
              <span className="grow">
                {name} <span className="muted mono">{type}</span>
              </span>
              <span className="muted small">
                {attempts > 1 && `${counted(attempts, 'attempt')}, `}
                {duration(durationMs)}
              </span>
              <Status status={status} />
            </summary>
            <Code>{error ?? output ?? 'No output was stored.'}</Code>
          </details>
        ))}
      </div>
      {run.stepCount > run.steps.length && (
        <p className="muted small">
          These are the first {run.steps.length} of {count(run.stepCount)} steps.
        </p>
      )}
      {run.output && (
        <>
          <h2>Output</h2>
          <Code>{run.output}</Code>
        </>
      )}
    </section>
  );
}
