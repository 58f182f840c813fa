import { freePort } from '../../scripts/servers/free-port.js';
import { posternProcess } from '../../scripts/servers/postern.js';
import type { Environment } from '../../shared/environment.js';
import { freshFolder } from './scratch.js';

/** `postern dev` or `postern start` on free ports, with its data folder under `cwd`. Call `server.start()`. */
export async function standalone(args: string[], given: Environment = {}, cwd = freshFolder()) {
  const env = { CORE_PORT: String(await freePort()), GATEWAY_PORT: String(await freePort()), ...given };
  const url = `http://127.0.0.1:${env.GATEWAY_PORT}`;
  const server = posternProcess({ args, env, url, cwd });
  return { server, cwd, env, mcpUrl: `${url}/mcp`, coreUrl: `http://127.0.0.1:${env.CORE_PORT}` };
}

export type Standalone = Awaited<ReturnType<typeof standalone>>;
