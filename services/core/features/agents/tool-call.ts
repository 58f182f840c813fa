import { Counter } from 'prom-client';
import { callerColumns, dryRunOf, endingOfError, SUCCESS, type AuditEvent } from '../../../../shared/audit-event.js';
import { newCallId } from '../../../../shared/call-id.js';
import { LimitError, PosternError, type ErrorBody } from '../../../../shared/errors.js';
import { log } from '../../../../shared/log.js';
import type { OperationResult } from '../../../../shared/operation.js';
import { serializeAuditEvent } from '../../../../shared/storable-event.js';
import { appToolName } from '../../../../shared/tools/names.js';
import { causedCall } from '../../data/context.js';
import { storeAuditEvents } from '../audit/store.js';
import type { Task } from './task.js';

/** A tool call as the chat's caller sees it. `id` is that of its audit row. */
export interface ToolCallReport {
  readonly id: string;
  readonly name: string;
  readonly arguments: unknown;
  readonly outcome: AuditEvent['outcome'];
  readonly error?: ErrorBody;
}

export interface ToolRequest {
  readonly toolName: string;
  readonly input: unknown;
}

const LONGEST_ERROR = 4000;

const toolCalls = new Counter({
  name: 'postern_agent_tool_calls_total',
  help: 'Tool calls that agents asked for',
  labelNames: ['agent', 'outcome'],
});

function cut(text: string, longest: number): string {
  if (text.length <= longest) return text;
  return `${text.slice(0, longest).toWellFormed()}\n[Cut at ${longest} of ${text.length} characters. Ask for less.]`;
}

/** By the code alone. The audit row's `denied` would tell a hidden record from a missing one. */
function shownOutcome(failure: PosternError | undefined): AuditEvent['outcome'] {
  if (!failure) return 'success';
  if (failure instanceof LimitError) return 'rate_limited';
  return failure.code === 'forbidden' ? 'denied' : 'error';
}

/**
 * Runs one call that the model asked for, or fails it with `limitError`, and audits it either way.
 * Rejects only when the audit row cannot be stored, which ends the chat.
 */
export async function runToolCall(
  { context, agent, toolbox, budgets, signal }: Task,
  { toolName, input }: ToolRequest,
  limitError?: PosternError,
): Promise<{ report: ToolCallReport; text: string }> {
  const startedAt = Date.now();
  const id = newCallId(startedAt);
  let named: { tool: string; args: unknown; table?: string } = { tool: toolName, args: input };
  let result: OperationResult | undefined;
  let failure = limitError;
  try {
    if (!limitError) {
      const call = (named = toolbox.permit(toolName, input));
      await budgets.chargeAction(agent, context.caller.id);
      result = await call.run(causedCall(context, id), signal);
    }
  } catch (error) {
    if (!(error instanceof PosternError)) log.error({ err: error, callId: id }, "An agent's tool call failed");
    failure = error instanceof PosternError ? error : new PosternError('failed', 'The tool failed inside the server.');
  }
  const ending = failure ? endingOfError(failure) : SUCCESS;
  const { caller, core } = context;
  toolCalls.inc({ agent: agent.name, outcome: ending.outcome });
  const event = serializeAuditEvent({
    id,
    created_at: new Date(startedAt).toISOString(),
    tool_name: named.tool,
    ...callerColumns(caller),
    agent: agent.name,
    caused_by: causedCall(context, id).causedBy,
    transport: 'agent',
    table_name: named.table,
    table_names: result?.tables,
    input: named.args,
    dry_run: named.tool === appToolName(context.app.name, 'bulk') ? dryRunOf(result?.json) : undefined,
    ...ending,
    latency_ms: Date.now() - startedAt,
    result_bytes: result && Buffer.byteLength(result.json),
    record_ids: result?.recordIds,
  });
  await storeAuditEvents(core.database, `[${event}]`);
  const error = failure && { ...failure.body, message: cut(failure.message, LONGEST_ERROR) };
  return {
    report: { id, name: toolName, arguments: input, outcome: shownOutcome(failure), error },
    text: result
      ? cut(result.json, core.config.MCP_MAX_RESULT_BYTES) || '[The tool returned nothing.]'
      : JSON.stringify({ error }),
  };
}
