import { rmSync } from 'node:fs';
import type { ServerProcess } from './server-process.js';

export interface ThrowawayServer {
  readonly url: string;
  readonly port: number;
  readonly process: ServerProcess;
  /** Stops it and deletes its data. */
  remove(): Promise<void>;
}

export function throwaway(server: ServerProcess, folder: string, url: string): ThrowawayServer {
  return {
    url,
    port: Number(new URL(url).port),
    process: server,
    async remove() {
      await server.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
