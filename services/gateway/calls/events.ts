import { isPlainObject } from '../../../shared/arguments.js';
import type { AuditEvent } from '../../../shared/audit-event.js';
import type { CallResult, ToolCall } from './tool-call.js';

/** How a call ended. For one that never reached `callTool`, the exchange says. */
export type Ending = Pick<AuditEvent, 'outcome' | 'error_code'>;

const SUCCESS: Ending = { outcome: 'success' };

let stampedMs = 0;
let stamp = '';

function timestamp(ms: number): string {
  if (ms !== stampedMs) [stampedMs, stamp] = [ms, new Date(ms).toISOString()];
  return stamp;
}

function endingOf(result: CallResult): Ending {
  if ('json' in result) return SUCCESS;
  if (!('error' in result)) return { outcome: 'denied', error_code: result.denial };
  const { code } = result.error;
  return { outcome: code === 'forbidden' ? 'denied' : 'error', error_code: result.denial ?? code };
}

/** One event for the call or, for a batch that went to the core, one for each of its writes. */
export function eventsOf(call: ToolCall, transport: AuditEvent['transport'], refusal: Ending): AuditEvent[] {
  const { caller, plan, result } = call;
  const work = plan && 'operation' in plan ? plan : undefined;
  const success = result && 'json' in result ? result : undefined;
  const { outcome, error_code } = result ? endingOf(result) : refusal;
  const event: AuditEvent = {
    id: call.id,
    created_at: timestamp(call.createdAt),
    tool_name: work?.tool ?? call.name,
    caller_type: caller.type,
    caller_id: caller.id,
    caller_role: caller.role,
    client_id: caller.clientId,
    transport,
    input: (work ? work.args : call.params.arguments) ?? null,
    outcome,
    error_code,
    latency_ms: Math.round(performance.now() - call.startedAt),
    result_bytes: success && Buffer.byteLength(success.json),
    record_ids: success?.recordIds,
  };
  if (!result || work?.operation.kind !== 'batch') return [event];

  const { calls, dryRun } = work.operation;
  return work.calls!.map(({ tool, args }, index) => ({
    ...event,
    id: calls[index]!.callId!,
    tool_name: tool,
    input: dryRun && isPlainObject(args) ? { ...args, dryRun } : args,
    record_ids: dryRun ? undefined : success?.recordIds.slice(index, index + 1),
  }));
}
