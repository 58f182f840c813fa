import type { ToolHints } from './tool.js';

const HINT_LABELS = {
  readOnlyHint: 'read-only',
  destructiveHint: 'destructive',
  idempotentHint: 'idempotent',
  openWorldHint: 'open-world',
} as const;

export type HintLabel = (typeof HINT_LABELS)[keyof ToolHints];

/** The hints that are true, as people read them. */
export function hintLabels(hints: ToolHints): HintLabel[] {
  return Object.entries(HINT_LABELS).flatMap(([hint, label]) => (hints[hint as keyof ToolHints] ? [label] : []));
}

/** The size of a tool, or a list of them, on the wire. */
export function bytesOf(value: object): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}
