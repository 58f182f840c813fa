import { isPlainObject, quoted } from '../../../shared/arguments.js';
import { newCallId } from '../../../shared/call-id.js';
import type { Caller } from '../../../shared/caller.js';
import { invalidInput, PosternError, type ErrorBody } from '../../../shared/errors.js';
import type { OperationResult, Outcome } from '../../../shared/operation.js';
import type { ToolSet } from '../../../shared/tools/compile.js';
import type { ResolvedOperation } from '../../../shared/tools/tool.js';

/** What became of a call, before any protocol revision gives it a shape. `denial` is its code in the audit trail. */
export type CallResult =
  | OperationResult
  | { readonly error: ErrorBody; readonly denial?: 'confirmation_declined' }
  /** A JSON-RPC error, for a call that could not be made at all. */
  | { readonly invalidParams: string; readonly denial: 'unknown_tool' | 'confirmation_invalid' }
  | { readonly question: string; readonly requestState: string; readonly denial: 'confirmation_required' };

/** One `tools/call`, from its arrival to its audit event. It exists however malformed the request was. */
export class ToolCall {
  readonly createdAt = Date.now();
  readonly startedAt = performance.now();
  readonly id = newCallId(this.createdAt);
  readonly caller: Caller;
  readonly params: Readonly<Record<string, unknown>>;
  readonly name: string;
  /** The size of the request that it came in. */
  readonly bytes: number;
  /** Whether the caller has a tool of this name. */
  known = false;
  /** How much of the caller's quota it takes. */
  cost = 1;
  /** Work for the core, or the result of a call that needs none. */
  plan: ResolvedOperation | CallResult | undefined;
  /** A read that was sent to the core before the call was admitted. */
  ahead: Promise<Outcome> | undefined;
  /** Unset for a call that was refused before it reached `callTool`. */
  result: CallResult | undefined;

  constructor(caller: Caller, params: unknown, bytes: number) {
    this.caller = caller;
    this.params = isPlainObject(params) ? params : {};
    this.name = typeof this.params.name === 'string' ? this.params.name : '';
    this.bytes = bytes;
  }
}

/** `JSON.parse` reads 1e999 as Infinity, which would reach the core as null and clear a field. */
function holdsInfinity(value: unknown): boolean {
  if (typeof value === 'object') return value !== null && Object.values(value).some(holdsInfinity);
  return value === Infinity || value === -Infinity;
}

/** Each write of a batch is charged, audited and recorded as a call of its own. */
function planBatch(call: ToolCall, work: ResolvedOperation, capacity: number): ResolvedOperation {
  const { operation } = work;
  if (operation.kind !== 'batch') return work;
  const size = operation.calls.length;
  call.cost = size > capacity ? 0 : size;
  if (size > capacity) {
    throw invalidInput(
      `A batch of ${size} calls can never fit your rate limit. Send at most ${capacity} at a time.`,
      'calls',
    );
  }
  const calls = operation.calls.map((inner) => ({ ...inner, callId: newCallId(call.createdAt) }));
  return { ...work, operation: { ...operation, calls } };
}

/** Finds out what a call asks for and what it costs, and does none of it. */
export function planCall(call: ToolCall, tools: ToolSet, capacity: number): ResolvedOperation | CallResult {
  try {
    const resolution = tools.resolve(call.name, call.params.arguments);
    if (!resolution) return { invalidParams: `Unknown tool: ${quoted(call.name)}`, denial: 'unknown_tool' };
    call.known = true;
    if (resolution.kind === 'answer') return { json: resolution.json, recordIds: [] };
    if (holdsInfinity(resolution.args))
      throw invalidInput('A number in the arguments is too large. Send it as a string.');
    return planBatch(call, resolution, capacity);
  } catch (error) {
    if (!(error instanceof PosternError)) throw error;
    call.known = true;
    return { error: error.body };
  }
}
