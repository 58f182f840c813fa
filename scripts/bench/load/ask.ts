import { MCP_TOKEN, type Gateway } from '../servers/deployment.js';
import { openHttp, readHttp } from './http-channel.js';
import { mcpPost, mcpResult, type McpResult } from './mcp.js';

/** One call outside any round, or with no tool a `tools/list`. */
export async function askGateway({ url, deployment }: Gateway, tool?: string, args?: object): Promise<McpResult> {
  const channel = await openHttp(url);
  try {
    const reply = await channel.send(mcpPost(url, 'modern', MCP_TOKEN, 0, tool && `${deployment.name}_${tool}`, args));
    return mcpResult(readHttp(reply).body, 'modern', 0);
  } finally {
    channel.close();
  }
}
