import { quoted } from '../../../shared/arguments.js';
import { newCallId } from '../../../shared/call-id.js';
import { invalidInput, PosternError } from '../../../shared/errors.js';
import type { ToolSet } from '../../../shared/tools/compile.js';
import { UnknownToolError } from '../../../shared/tools/read-call.js';
import type { ResolvedOperation } from '../../../shared/tools/tool.js';
import type { RoleLimits } from '../limits/rate-limits.js';
import type { CallResult, ToolCall } from './call.js';

/** What a call asks for and what it costs. A call in a rejected request has neither `work` nor `result`. */
export interface Plan {
  readonly call: ToolCall;
  /** Whether the caller has a tool of this name. */
  readonly isKnown: boolean;
  /** How much of the caller's quota it takes. */
  readonly cost: number;
  /** For the core to do. */
  readonly work: ResolvedOperation | undefined;
  /** Of a call that needs nothing from the core. */
  readonly result: CallResult | undefined;
  /** The tool that it named, by itself or inside another, and that the caller does not have. */
  readonly unknownTool?: string;
}

export function emptyPlan(call: ToolCall): Plan {
  return { call, isKnown: false, cost: 1, work: undefined, result: undefined };
}

function withWork(call: ToolCall, work: ResolvedOperation, cost: number): Plan {
  return { call, isKnown: true, cost, work, result: undefined };
}

function withResult(call: ToolCall, result: CallResult, cost: number = 1): Plan {
  return { call, isKnown: !('invalidParams' in result), cost, work: undefined, result };
}

/** `JSON.parse` reads 1e999 as Infinity, which would reach the core as null and clear a field. */
function holdsInfinity(value: unknown): boolean {
  if (typeof value === 'object') return value !== null && Object.values(value).some(holdsInfinity);
  return value === Infinity || value === -Infinity;
}

/** Each write of a batch is charged, audited and recorded as a call of its own. */
function planWork(call: ToolCall, work: ResolvedOperation, limits: RoleLimits): Plan {
  const { operation } = work;
  if (operation.kind === 'whoami') {
    const rateLimit = { perMinute: limits.minute, perDay: limits.day };
    return withWork(call, { ...work, operation: { ...operation, rateLimit } }, 1);
  }
  if (operation.kind !== 'batch') return withWork(call, work, 1);
  const size = operation.calls.length;
  const window = limits.day < limits.minute ? 'day' : 'minute';
  const maxCost = limits[window];
  if (size > maxCost) {
    const message = `A batch of ${size} calls can never fit your rate limit. Send at most ${maxCost} at a time.`;
    const rule = `${limits.settings[window]} is ${maxCost} on the gateway.`;
    return withResult(call, invalidInput(message, 'calls').deniedBy(rule).failure, 0);
  }
  const calls = operation.calls.map((inner) => ({ ...inner, callId: newCallId(call.createdAt) }));
  return withWork(call, { ...work, operation: { ...operation, calls } }, size);
}

export function planCall(call: ToolCall, tools: ToolSet, limits: RoleLimits): Plan {
  try {
    const resolution = tools.resolve(call.name, call.params.arguments);
    if (!resolution) {
      const result = { invalidParams: `Unknown tool: ${quoted(call.name)}`, auditCode: 'unknown_tool' } as const;
      return { ...withResult(call, result), unknownTool: call.name };
    }
    if (resolution.kind === 'answer') return withResult(call, { json: resolution.json, recordIds: [] });
    if (holdsInfinity(resolution.args))
      throw invalidInput('A number in the arguments is too large. Send it as a string.');
    return planWork(call, resolution, limits);
  } catch (error) {
    if (!(error instanceof PosternError)) throw error;
    const plan = withResult(call, error.failure);
    return error instanceof UnknownToolError ? { ...plan, unknownTool: error.tool } : plan;
  }
}
