import type { Caller } from './caller.js';
import type { WindowLimits } from './limit-keys.js';
import type { Operation } from './operation.js';
import type { ToolOptions } from './tools/compile.js';

/** Each procedure is a POST of its JSON input to `${INTERNAL_PATH}/<name>`. */
export const INTERNAL_PATH = '/internal/trpc';

/** The reply of a procedure that yields texts. Each is followed by `FRAME_END`, which JSON never holds. */
export const FRAMES = 'application/vnd.postern.frames';
export const FRAME_END = '\x1e';

/** A larger result gets a frame to itself, and a core waits for a larger frame to leave before it sends the next. */
export const LARGE_FRAME_BYTES = 256 * 1024;

export const INTERNAL_BODY_BYTES = 32 * 1024 * 1024;

/** While a run or a batch is at work, the core says so this often. A longer silence means that it is stuck or gone. */
export const HEARTBEAT_MS = 5000;

export interface ExecuteInput {
  readonly callers: readonly Caller[];
  /** `caller` is an index into `callers`. */
  readonly calls: readonly (readonly [callId: string, caller: number, operation: Operation])[];
}

/** What a gateway tells the core as it starts, so that the console shows what clients really get. */
export interface GatewaySettings {
  readonly endpoint: string;
  readonly usesTokens: boolean;
  readonly audited: boolean;
  readonly tools: ToolOptions;
  /** A gateway of an earlier release leaves them out. */
  readonly limits?: WindowLimits & {
    readonly byRole?: Readonly<Record<string, WindowLimits>>;
    readonly tokens: readonly { readonly callerId: string; readonly limitKey: string }[];
  };
}
