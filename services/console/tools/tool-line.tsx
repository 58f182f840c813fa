import { EyeOff } from 'lucide-react';
import type { ReactNode } from 'react';
import { hintLabels, type HintLabel } from '../../../shared/tools/summary.js';
import type { Outputs } from '../api.js';
import { size } from '../format.js';
import { Badge, type Tone } from '../ui/badge.js';
import { Code } from '../ui/code.js';

export type ToolEntry = Outputs['tools']['appTools'][number];

const TONES: Record<HintLabel, Tone> = {
  'read-only': 'good',
  destructive: 'bad',
  idempotent: 'plain',
  'open-world': 'warn',
};

export function ToolLine({ tool }: { tool: ToolEntry }): ReactNode {
  if ('hiddenBecause' in tool) {
    return (
      <div className="line withheld">
        <EyeOff role="img" aria-hidden={false} aria-label="Hidden" />
        <span className="mono grow">{tool.name}</span>
        <span className="small">{tool.hiddenBecause}</span>
      </div>
    );
  }
  const { description, inputSchema, annotations } = tool.definition;
  return (
    <details className="line">
      <summary>
        <span className="mono grow">{tool.name}</span>
        {hintLabels(annotations).map((label) => (
          <Badge key={label} tone={TONES[label]}>
            {label}
          </Badge>
        ))}
        <span className="muted small size">{size(tool.bytes)}</span>
      </summary>
      <p>{description}</p>
      <Code>{JSON.stringify(inputSchema, undefined, 2)}</Code>
    </details>
  );
}
