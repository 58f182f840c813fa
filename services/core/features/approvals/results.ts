import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller } from '../../../../shared/caller.js';
import type { OperationResult } from '../../../../shared/operation.js';
import type { CallContext } from '../../data/context.js';
import { isCausedByAi } from '../../data/origin.js';
import { areVisible, type Reads, type Sources } from '../../data/records/reads.js';
import { isOfOtherTenant } from './approvers.js';
import type { ApprovalRequest } from './model.js';
import { largeColumn } from './store.js';

/** What an applied call answered, with what decides whether it may still be shown. */
interface KeptResult {
  readonly json: string;
  readonly sources: Sources;
  readonly definition: readonly string[];
  readonly rights: string;
}

/** How long a reader waits for a result, and for how long after the decision one may still come. */
const RESULT_WAIT = { pollMs: 25, mostMs: 2000, withinMs: 30_000 };

const rightsOf = ({ role, groups = [], claims }: Caller): string =>
  hash('sha256', JSON.stringify([role, groups, claims]));

export async function keptResult(
  context: CallContext & { readonly reads: Reads },
  { agent, approves }: ApprovalRequest,
  { json }: OperationResult,
  definition: readonly string[],
): Promise<KeptResult> {
  // An agent's query or outside tool gives what no rows account for.
  const isUntraced = agent !== null && approves === 'arguments';
  if (isUntraced) context.reads.noteAttributes([...context.app.attributes.keys()]);
  const sources = await context.reads.sources(context, definition);
  const untraced = sources.untraced || isUntraced;
  return { json, sources: { ...sources, untraced }, definition, rights: rightsOf(context.caller) };
}

/** A result or an error is made under one AI's view, so of the requester's AIs only that one gets it. */
export function isForReader({ origin, caller }: CallContext, request: ApprovalRequest): boolean {
  if (isOfOtherTenant(request, caller)) return false;
  return !isCausedByAi(origin) || (origin.agent?.name ?? null) === request.agent;
}

/** An outside tool may answer in plain text. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** A result is stored just after its request is applied, and a client that polls would otherwise stop without it. */
async function storedResult(
  context: CallContext,
  { id, decidedAt, reason }: ApprovalRequest,
): Promise<KeptResult | undefined> {
  // The only reason that an applied request can have is its erasure.
  const mayCome = !reason && Date.now() < decidedAt!.getTime() + RESULT_WAIT.withinMs;
  const giveUpAt = mayCome ? Date.now() + RESULT_WAIT.mostMs : 0;
  for (;;) {
    const kept = await largeColumn(context, id, 'result');
    if (kept || Date.now() >= giveUpAt) return kept as KeptResult | undefined;
    await sleep(RESULT_WAIT.pollMs);
  }
}

/** For the requester: the result of an applied request, or why it is left out. */
export async function resultFor(
  context: CallContext,
  request: ApprovalRequest,
): Promise<{ result?: unknown; reason?: string }> {
  if (request.status !== 'applied') return {};
  const kept = await storedResult(context, request);
  if (!kept) return { reason: 'It is done, but no result is kept. Read the records to see it.' };
  const definition = kept.sources.revision === context.app.revision ? kept.definition : [];
  const isVisible =
    isForReader(context, request) &&
    kept.rights === rightsOf(context.caller) &&
    (await areVisible(context, kept.sources, definition));
  if (isVisible) return { result: parsed(kept.json) };
  return { reason: 'It is done. Its result is left out, because you may not see all that it holds.' };
}
