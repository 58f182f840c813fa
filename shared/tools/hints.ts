import type { CatalogRunnable, CatalogTable, RiskDeclaration } from '../catalog.js';
import type { TableVerb } from '../operation.js';
import type { Tool, ToolHints } from './tool.js';

export const READ_HINTS: ToolHints = {
  readOnlyHint: true,
  destructiveHint: false,
  idempotentHint: true,
  openWorldHint: false,
};

function withConfirmation(hints: ToolHints, { requireConfirmation }: RiskDeclaration): ToolHints {
  return requireConfirmation ? { ...hints, readOnlyHint: false, destructiveHint: true } : hints;
}

export function tableHints(table: CatalogTable, verb: TableVerb, confirmDestructive: boolean): ToolHints {
  if (verb === 'read' || verb === 'list') return withConfirmation(READ_HINTS, table);
  const { destructive = false, idempotent = verb !== 'create', openWorld = false } = table.annotations;
  return withConfirmation(
    {
      readOnlyHint: false,
      destructiveHint: destructive || (verb === 'delete' && confirmDestructive),
      idempotentHint: idempotent,
      openWorldHint: openWorld,
    },
    table,
  );
}

export function runnableHints(runnable: CatalogRunnable, confirmDestructive: boolean): ToolHints {
  const { readOnly = true, destructive, openWorld = runnable.outbound } = runnable.annotations;
  const readOnlyHint = readOnly && !runnable.writes && !runnable.outbound;
  const { idempotent = readOnlyHint } = runnable.annotations;
  return withConfirmation(
    {
      readOnlyHint,
      destructiveHint: destructive ?? (confirmDestructive && !idempotent && !readOnlyHint),
      idempotentHint: idempotent,
      openWorldHint: openWorld,
    },
    runnable,
  );
}

/** Hints that hold for a tool which can call any of `tools`. */
export function combinedHints(tools: readonly Tool[]): ToolHints {
  const hints = tools.map((tool) => tool.definition.annotations);
  return {
    readOnlyHint: hints.every((hint) => hint.readOnlyHint),
    destructiveHint: hints.some((hint) => hint.destructiveHint),
    idempotentHint: hints.every((hint) => hint.idempotentHint),
    openWorldHint: hints.some((hint) => hint.openWorldHint),
  };
}
