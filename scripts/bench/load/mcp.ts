import { httpPost } from './http-channel.js';

export const REVISIONS = { legacy: '2025-11-25', modern: '2026-07-28' } as const;
export type Era = keyof typeof REVISIONS;

export interface McpResult {
  readonly content: readonly { readonly text: string }[];
  readonly structuredContent?: unknown;
  readonly tools?: readonly { readonly name: string }[];
  readonly isError?: boolean;
}

export const CLIENT_INFO = { name: 'postern-bench', version: '1.0.0' };
const ENVELOPE = `"_meta":${JSON.stringify({
  'io.modelcontextprotocol/protocolVersion': REVISIONS.modern,
  'io.modelcontextprotocol/clientCapabilities': {},
  'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
})}`;

/** A `tools/call`, or with no tool a `tools/list`. */
export function mcpMessage(era: Era, id: number, tool?: string, args?: object): string {
  const call = tool ? `"name":"${tool}","arguments":${JSON.stringify(args)}` : '';
  const params = era === 'legacy' ? call : call ? `${call},${ENVELOPE}` : ENVELOPE;
  return `{"jsonrpc":"2.0","id":${id},"method":"tools/${tool ? 'call' : 'list'}","params":{${params}}}`;
}

export function mcpPost(
  url: URL,
  era: Era,
  token: string | undefined,
  id: number,
  tool?: string,
  args?: object,
): string {
  let headers = `Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: ${REVISIONS[era]}\r\n`;
  if (token) headers += `Authorization: Bearer ${token}\r\n`;
  if (era === 'modern')
    headers += tool ? `Mcp-Method: tools/call\r\nMcp-Name: ${tool}\r\n` : 'Mcp-Method: tools/list\r\n';
  return httpPost(url, headers, mcpMessage(era, id, tool, args));
}

/** Throws unless it is a success, for the request `id`, in the form of `era`. */
export function mcpResult(text: string, era: Era, id: number): McpResult {
  const reply = JSON.parse(text) as { id?: unknown; result?: McpResult };
  if (reply.id !== id || !reply.result || reply.result.isError || 'resultType' in reply.result !== (era === 'modern')) {
    throw new Error(`Not a ${REVISIONS[era]} success for request ${id}: ${text.slice(0, 2000)}`);
  }
  return reply.result;
}
