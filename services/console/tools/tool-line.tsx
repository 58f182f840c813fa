import { EyeOff } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ToolHints } from '../../../shared/tools/tool.js';
import type { Outputs } from '../api.js';
import { size } from '../format.js';
import { Badge, type Tone } from '../ui/badge.js';
import { Code } from '../ui/code.js';

export type ToolEntry = Outputs['tools']['appTools'][number];

const HINTS: [hint: keyof ToolHints, label: string, tone: Tone][] = [
  ['readOnlyHint', 'read-only', 'good'],
  ['destructiveHint', 'destructive', 'bad'],
  ['idempotentHint', 'idempotent', 'plain'],
  ['openWorldHint', 'open-world', 'warn'],
];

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
        {HINTS.filter(([hint]) => annotations[hint]).map(([hint, label, tone]) => (
          <Badge key={hint} tone={tone}>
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
