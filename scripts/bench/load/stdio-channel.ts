import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Environment } from '../../../shared/environment.js';
import type { Channel } from './channel.js';

export interface StdioServer extends Channel<string, string> {
  readonly pid: number | undefined;
}

/** A program that answers each line with a line, and stops when its input ends. */
export function openStdio(
  [command, ...args]: readonly [string, ...string[]],
  env: Environment,
  cwd: string,
): StdioServer {
  const child = spawn(command, args, { env, cwd });
  const closed = once(child, 'close');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  let errors = '';
  child.stderr.on('data', (text: Buffer) => (errors += text));
  return {
    pid: child.pid,
    async send(line) {
      child.stdin.write(`${line}\n`);
      const { done, value } = await lines.next();
      if (done) throw new Error(`${args.join(' ')} exited:\n${errors}`);
      return value;
    },
    close: () => (child.stdin.end(), closed),
  };
}
