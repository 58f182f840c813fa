import { once } from 'node:events';
import { chmodSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { programFolder } from './binaries.js';
import { freePort } from './free-port.js';
import { ServerProcess } from './server-process.js';
import { throwaway, type ThrowawayServer } from './throwaway.js';

const NGINX = { programs: ['nginx'], debian: 'nginx', conda: 'nginx', homebrew: 'nginx' };

const shipped = (name: string): string => readFileSync(new URL(`../../infra/proxy/${name}`, import.meta.url), 'utf8');

/** The shipped proxy's files, with only the addresses and folders changed. */
async function startNginx(
  gatewayUrls: readonly string[],
  coreUrls: readonly string[],
  publicRoutes: string,
  publicPort?: number,
): Promise<ThrowawayServer & { readonly privateUrl: string }> {
  const folder = mkdtempSync(join(tmpdir(), 'postern-nginx-'));
  // Started by root, its workers run as another account.
  chmodSync(folder, 0o755);
  const [port, privatePort] = [publicPort ?? (await freePort()), await freePort()];
  const files = {
    'nginx.conf': shipped('nginx.conf')
      .replaceAll('/tmp/', `${folder}/`)
      .replace('/dev/stdout json', 'off')
      .replace('listen 8080', `listen 127.0.0.1:${port}`)
      .replace('listen 8081', `listen 127.0.0.1:${privatePort}`),
    'upstreams.conf': shipped('upstreams.conf')
      .replace(/^resolver .*/m, '')
      .replace(/server (gateway|core):\d+ resolve(.*)/g, (_line, service: string, options: string) =>
        (service === 'core' ? coreUrls : gatewayUrls).map((url) => `server ${new URL(url).host}${options}`).join('\n'),
      ),
    'public.conf': publicRoutes,
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const server = await new ServerProcess({
    command: join(programFolder(NGINX), 'nginx'),
    args: ['-e', 'stderr', '-c', join(folder, 'nginx.conf'), '-g', 'daemon off;'],
    async isReady() {
      const socket = connect(port, '127.0.0.1');
      await once(socket, 'connect');
      socket.destroy();
    },
  }).start();
  return { ...throwaway(server, folder, `http://127.0.0.1:${port}`), privateUrl: `http://127.0.0.1:${privatePort}` };
}

/** The proxy of `infra/proxy`. `url` is its public listener. */
export function startProxy(
  gatewayUrls: readonly string[],
  coreUrls: readonly string[],
  publicPort?: number,
): ReturnType<typeof startNginx> {
  return startNginx(gatewayUrls, coreUrls, shipped('public.conf'), publicPort);
}

/** Round robin over cores, with no health checks, for `CORE_URL`. */
export function startCoreBalancer(coreUrls: readonly string[]): Promise<ThrowawayServer> {
  return startNginx(coreUrls, coreUrls, 'location / { proxy_pass http://cores; }');
}
