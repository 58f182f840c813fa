import { Client as ModernClient, StreamableHTTPClientTransport as ModernTransport } from '@modelcontextprotocol/client';
import { Client as LegacyClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as LegacyTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { createTRPCClient, httpLink } from '@trpc/client';

const CLIENT_INFO = { name: 'postern-tests', version: '1.0.0' };

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** The 1.x SDK's client. */
export async function connectLegacy(mcpUrl: string, token: string) {
  const client = new LegacyClient(CLIENT_INFO);
  await client.connect(new LegacyTransport(new URL(mcpUrl), { requestInit: { headers: bearer(token) } }));
  return client;
}

/** The 2.x SDK's client, on the newest revision that the server offers. */
export async function connectModern(mcpUrl: string, token: string) {
  const client = new ModernClient(CLIENT_INFO, { versionNegotiation: { mode: 'auto' } });
  await client.connect(new ModernTransport(new URL(mcpUrl), { requestInit: { headers: bearer(token) } }));
  return client;
}

/** Untyped, since the tables differ from test to test. */
export function trpcClient(coreUrl: string, token: string): any {
  return createTRPCClient({ links: [httpLink({ url: `${coreUrl}/trpc`, headers: bearer(token) })] });
}

/** Posts a JSON-RPC message, or text as it is. */
export async function postJson(url: string, message: unknown, headers: Record<string, string> = {}) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
    body: typeof message === 'string' ? message : JSON.stringify(message),
  });
  const text = await response.text();
  const body: any = text && response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined;
  return { status: response.status, headers: response.headers, text, body };
}

/** A tool's structured result, or `{error}`: its own for a failed call, JSON-RPC's for a refused one. */
export async function callTool(mcpUrl: string, token: string, name: string, args: unknown = {}): Promise<any> {
  const message = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } };
  const { status, text, body } = await postJson(mcpUrl, message, {
    ...bearer(token),
    'mcp-protocol-version': '2025-11-25',
  });
  if (body?.error) return { error: body.error };
  if (!body?.result) throw new Error(`HTTP ${status}: ${text}`);
  return body.result.structuredContent ?? JSON.parse(body.result.content[0].text);
}

/** Repeats a call for as long as it is told that the database is busy, as calls in a burst are on a slow machine. */
export async function retryIfBusy(call: () => Promise<any>, tries = 10): Promise<any> {
  const answer = await call();
  return tries > 1 && answer.error?.code === 'unavailable' ? retryIfBusy(call, tries - 1) : answer;
}
