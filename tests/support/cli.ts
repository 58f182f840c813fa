import { execFile } from 'node:child_process';
import { POSTERN_CLI } from '../../scripts/servers/postern.js';
import type { Environment } from '../../shared/environment.js';
import { freshFolder } from './scratch.js';

/** Runs `postern` to its end, by default in an empty folder, so give it absolute paths. */
export function runCli(args: string[], env: Environment = {}, { cwd = freshFolder(), input = '' } = {}) {
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
    const options = { cwd, env: { PATH: process.env.PATH, ...env }, timeout: 100_000, maxBuffer: 2 ** 26 };
    const child = execFile(process.execPath, [POSTERN_CLI, ...args], options, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin?.on('error', () => undefined).end(input);
  });
}
