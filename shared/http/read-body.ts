import type { IncomingMessage } from 'node:http';

export interface BodyReader {
  onBody(body: Buffer): void;
  /** Called instead of `onBody` as soon as the limit is known to be passed. The rest of the body is dropped. */
  onTooLarge(): void;
}

/** Reads a body with no promise or timer, for the two routes that every tool call takes. A broken upload calls neither. */
export function readBody(request: IncomingMessage, maxBytes: number, reader: BodyReader): void {
  if (Number(request.headers['content-length']) > maxBytes) return reader.onTooLarge();
  const chunks: Buffer[] = [];
  let bytes = 0;
  request.on('data', (chunk: Buffer) => {
    if (bytes > maxBytes) return;
    bytes += chunk.length;
    if (bytes <= maxBytes) chunks.push(chunk);
    else reader.onTooLarge();
  });
  request.on('end', () => {
    if (bytes <= maxBytes) reader.onBody(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks));
  });
}
