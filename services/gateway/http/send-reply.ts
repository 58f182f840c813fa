import type { ServerResponse } from 'node:http';
import type { Reply } from '../mcp/reply.js';

/** What a page's script may read of a reply. */
export const EXPOSED_HEADERS = [
  ...['Limit', 'Remaining', 'Reset'].flatMap((name) => [`RateLimit-${name}`, `X-RateLimit-${name}`]),
  'Retry-After',
  'WWW-Authenticate',
];

/** Headers go as one flat list, which Node writes without building a map of them. */
export function sendReply(response: ServerResponse, { status, body, encoded, verdict }: Reply): void {
  const length = encoded?.reduce((total, piece) => total + piece.length, 0) ?? Buffer.byteLength(body);
  const headers = ['Content-Length', String(length)];
  if (body) headers.push('Content-Type', 'application/json');
  if (verdict) {
    const limit = String(verdict.limit);
    const remaining = String(verdict.remaining);
    const reset = String(verdict.resetSeconds);
    headers.push('RateLimit-Limit', limit, 'RateLimit-Remaining', remaining, 'RateLimit-Reset', reset);
    headers.push('X-RateLimit-Limit', limit, 'X-RateLimit-Remaining', remaining, 'X-RateLimit-Reset', reset);
    if (status === 429) headers.push('Retry-After', reset);
  }
  if (status === 503) headers.push('Retry-After', '1');
  if (status === 405) headers.push('Allow', 'POST');
  response.writeHead(status, headers);
  if (encoded) for (const piece of encoded) response.write(piece);
  response.end(encoded ? undefined : body);
}
