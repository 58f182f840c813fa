import { fileURLToPath } from 'node:url';
import type { Environment } from '../../shared/environment.js';
import { ServerProcess } from './server-process.js';

export const POSTERN_CLI: string = fileURLToPath(new URL('../../dist/services/cli/main.js', import.meta.url));

export interface PosternSpec {
  readonly args: readonly string[];
  /** Its whole environment, apart from `PATH`. */
  readonly env: Environment;
  /** The origin whose `/readyz` says that it has started. */
  readonly url: string;
  /** A folder of its own keeps a developer's `.env` out. */
  readonly cwd: string;
  /** The Node binary and its flags. By default, the one that runs this. */
  readonly node?: readonly [string, ...string[]];
  /** An installed copy of the command, in place of the built one. */
  readonly program?: string;
}

/** A `postern` command that serves, from the built package. Call `start` on it. */
export function posternProcess(spec: PosternSpec): ServerProcess {
  const { args, env, url, cwd, node = [process.execPath], program = POSTERN_CLI } = spec;
  const [command, ...flags] = node;
  return new ServerProcess({
    command,
    args: [...flags, program, ...args],
    // Postern stops when the IPC channel closes, so it cannot outlive whoever started it.
    options: { cwd, env: { PATH: process.env.PATH, ...env }, stdio: ['ignore', 'pipe', 'pipe', 'ipc'] },
    async isReady() {
      const response = await fetch(`${url}/readyz`, { signal: AbortSignal.timeout(5000) });
      await response.text();
      return response.ok;
    },
  });
}
