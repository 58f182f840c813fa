import { once } from 'node:events';
import { connect } from 'node:net';
import type { Channel } from './channel.js';

const REPLY_TIMEOUT_MS = 60_000;
const HEAD_END = Buffer.from('\r\n\r\n');
/** JSON holds no raw line break, so only the end of a chunked body looks like this. */
const LAST_CHUNK = Buffer.from('\r\n0\r\n\r\n');
const landing = Buffer.allocUnsafe(256 * 1024);

export function httpPost({ host, pathname }: URL, headers: string, body: string): string {
  return `POST ${pathname} HTTP/1.1\r\nHost: ${host}\r\nContent-Type: application/json\r\n${headers}Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
}

/** Of the head and body together. Unknown while the head is incomplete, and for a chunked body. */
function statedSize(start: Buffer): number | undefined {
  const headEnd = start.indexOf(HEAD_END);
  const length = /\r\ncontent-length: (\d+)/i.exec(start.toString('latin1', 0, headEnd))?.[1];
  return length === undefined ? undefined : headEnd + HEAD_END.length + Number(length);
}

/** Node's HTTP clients would take a large share of the cores from the servers. This one only finds where a reply ends. */
export async function openHttp({ hostname: host, port }: URL): Promise<Channel<string, Buffer>> {
  let chunks: Buffer[] = [];
  let received = 0;
  let size: number | undefined;
  let waiting: { resolve(reply: Buffer): void; reject(error: Error): void } | undefined;
  function callback(length: number): boolean {
    chunks.push(Buffer.from(landing.subarray(0, length)));
    received += length;
    if (size !== undefined && received < size) return true;
    const reply = chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
    size ??= statedSize(reply);
    if (size === undefined ? reply.subarray(-LAST_CHUNK.length).equals(LAST_CHUNK) : received >= size) {
      [chunks, received, size] = [[], 0, undefined];
      waiting?.resolve(reply);
    }
    return true;
  }
  const socket = connect({ host, port: Number(port), noDelay: true, onread: { buffer: landing, callback } });
  await once(socket, 'connect');
  socket.on('error', (error) => waiting?.reject(error));
  socket.on('close', () => waiting?.reject(new Error(`${host}:${port} closed the connection.`)));
  socket.setTimeout(REPLY_TIMEOUT_MS, () => socket.destroy(new Error(`${host}:${port} stopped answering.`)));
  return {
    send: (request) =>
      new Promise((resolve, reject) => {
        waiting = { resolve, reject };
        socket.write(request);
      }),
    close: () => socket.destroy(),
  };
}

/** Throws for any status but 200. */
export function readHttp(reply: Buffer): { head: string; body: string } {
  const [head = '', ...rest] = reply.toString().split('\r\n\r\n');
  const sent = rest.join('');
  const isChunked = /\r\ntransfer-encoding: chunked/i.test(head);
  const body = isChunked
    ? sent
        .split('\r\n')
        .filter((_line, index) => index % 2 === 1)
        .join('')
    : sent;
  if (!head.startsWith('HTTP/1.1 200')) throw new Error(`${head.split('\r\n')[0]}: ${body}`);
  return { head, body };
}
