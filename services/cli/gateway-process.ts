import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Environment } from '../../shared/environment.js';
import { SetupError } from '../../shared/errors.js';

export const CLI_PATH: string = fileURLToPath(new URL('./main.js', import.meta.url));

export interface GatewayProcess {
  /** Its origin, unless it serves stdio. */
  readonly url: string | undefined;
  /** Gives whether it ended cleanly. */
  readonly exited: Promise<boolean>;
  stop(): Promise<void>;
}

const CORE_ONLY = /^(DATABASE_URL|PGPASSWORD|AUTH_SECRET|AUTH_ADMIN_PASSWORD|API_TOKEN_.*)$/;

/** Resolves once it serves. It shares this process's stdio, and stops by itself if this process dies. */
export async function forkGateway(environment: Environment): Promise<GatewayProcess> {
  // Emptied, not removed, so that the gateway's own reading of `.env` does not bring them back.
  const env = Object.entries(environment).map(([name, value]) => [name, CORE_ONLY.test(name) ? '' : value]);
  const child = fork(CLI_PATH, ['gateway', '--standalone'], { env: Object.fromEntries(env) });
  const exited = new Promise<boolean>((resolve) => child.once('exit', (code) => resolve(code === 0)));
  const ready = await new Promise<{ url?: string } | undefined>((resolve) => {
    child.once('message', resolve).once('exit', () => resolve(undefined));
  });
  if (!ready) throw new SetupError('The gateway did not start.');
  return {
    url: ready.url,
    exited,
    async stop() {
      // Windows has no SIGTERM, and closing the channel asks for the same graceful stop.
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}
