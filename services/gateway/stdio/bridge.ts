import { PROTOCOL_VERSION_META_KEY } from '@modelcontextprotocol/server';
import { LIMITS } from '../../../shared/limits.js';
import { lineSplitter } from '../line-splitter.js';
import {
  isNotification,
  metaOf,
  methodOf,
  paramsOf,
  parseMessage,
  TOO_LARGE,
  unreadable,
  type McpHeaders,
  type Parsed,
} from '../mcp/message.js';

/** Past this many unanswered messages, or while the client is not reading, input waits in the pipe. */
const MAX_PENDING = 256;
/** A line somewhat over the limit is still read, so that its refusal can name the request and the client need not hang. */
const MAX_LINE_BYTES = 16 * LIMITS.bodyBytes;
const NO_BODY = Buffer.alloc(0);

/** Answers one message with JSON on a single line, or with nothing. Never rejects. */
export type Answerer = (parsed: Parsed, headers: McpHeaders, body: Buffer) => Promise<string>;

export interface Bridge {
  /** Resolves once the client has closed its end and everything that it sent is answered. */
  readonly closed: Promise<void>;
  stopReading(): void;
}

function headerValue(value: unknown): string | undefined {
  if (typeof value !== 'string') return undefined;
  return /^(?!=\?)[!-~]+$/.test(value) ? value : `=?base64?${Buffer.from(value).toString('base64')}?=`;
}

/** The headers that an HTTP client would have sent with this message. */
function headersFor(message: unknown, legacyVersion: string | undefined): McpHeaders {
  const method = methodOf(message);
  const claimed = headerValue(metaOf(message)?.[PROTOCOL_VERSION_META_KEY]);
  if (claimed === undefined) return { 'mcp-protocol-version': legacyVersion };
  return {
    'mcp-protocol-version': claimed,
    'mcp-method': headerValue(method),
    'mcp-name': headerValue(paramsOf(message)?.name),
  };
}

/** Serves MCP on stdin and stdout by treating each line as a stateless HTTP request. Both eras come through as they are. */
export function bridgeStdio(answer: Answerer): Bridge {
  const { stdin, stdout } = process;
  let legacyVersion: string | undefined;
  let pending = 0;
  let reading = true;
  let end: () => void;
  const closed = new Promise<void>((resolve) => (end = resolve));

  function pace(): void {
    if (!reading && pending === 0) stdout.write('', () => end());
    if (!reading || pending >= MAX_PENDING || stdout.writableNeedDrain) stdin.pause();
    else stdin.resume();
  }

  async function serve(line: Buffer | undefined): Promise<void> {
    if (line?.every((byte) => byte <= 0x20)) return;
    const parsed = line ? parseMessage(line, { 'mcp-protocol-version': legacyVersion }) : unreadable(TOO_LARGE, {});
    pending++;
    pace();
    const reply = await answer(parsed, headersFor(parsed.message, legacyVersion), line ?? NO_BODY);
    if (reply && methodOf(parsed.message) === 'initialize') {
      legacyVersion = (JSON.parse(reply) as { result?: { protocolVersion: string } }).result?.protocolVersion;
    }
    if (reply && !isNotification(parsed.message)) stdout.write(`${reply}\n`);
    pending--;
    pace();
  }

  function stopReading(): void {
    reading = false;
    pace();
  }

  const split = lineSplitter((line) => void serve(line), { maxBytes: MAX_LINE_BYTES });
  stdin.on('data', split).on('error', stopReading);
  stdin.on('end', () => {
    split(Buffer.from('\n'));
    stopReading();
  });
  // Stopping writes once more, so doing it for each failed write would never end.
  stdout.on('drain', pace).on('error', () => reading && stopReading());
  return { closed, stopReading };
}
