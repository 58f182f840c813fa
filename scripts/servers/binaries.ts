import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { delimiter, join } from 'node:path';

export interface ServerPackage {
  /** The programs that must sit in one folder. */
  readonly programs: readonly string[];
  /** Unset when Debian's is too old. */
  readonly debian?: string;
  /** Left out where conda-forge has none. */
  readonly conda?: string;
  readonly homebrew: string;
}

export const isRoot: boolean = process.getuid?.() === 0;
const DEBIAN_POSTGRES = '/usr/lib/postgresql';

/** Outside the home folder, which the unprivileged account that runs PostgreSQL for root may be unable to read. */
export function condaPrefix(conda: string): string {
  return join(
    isRoot ? '/opt' : join(userInfo().homedir || tmpdir(), '.cache'),
    'postern-servers',
    conda.replace('=', '-'),
  );
}

function findFolder(wanted: ServerPackage): string | undefined {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  return [
    ...(process.env.PATH ?? '').split(delimiter),
    ...versions.sort((a, b) => Number(b) - Number(a)).map((version) => join(DEBIAN_POSTGRES, version, 'bin')),
    ...(wanted.conda ? [join(condaPrefix(wanted.conda), 'bin')] : []),
  ].find((folder) => wanted.programs.every((program) => existsSync(join(folder, program))));
}

function run(command: string, ...args: string[]): void {
  spawnSync(command, args, { stdio: ['ignore', 2, 2], env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } });
}

/** Test files that run side by side may each want a package, and apt-get refuses the second. */
function runApt(...args: string[]): void {
  run('flock', '/run/postern-apt.lock', 'apt-get', ...args);
}

export function installWithConda(conda: string): void {
  run('micromamba', 'create', '-yq', '-p', condaPrefix(conda), '-c', 'conda-forge', conda);
}

/** The folder that holds a server's programs. Installs them when they are missing and this account can. */
export function findOrInstall(wanted: ServerPackage): string | undefined {
  const installers = [
    (): void => {
      if (!isRoot || !wanted.debian) return;
      runApt('update', '-qq');
      runApt('install', '-y', '-qq', '--no-install-recommends', wanted.debian);
    },
    (): void => void (wanted.conda && installWithConda(wanted.conda)),
  ];
  let folder = findFolder(wanted);
  if (!folder) console.error(`${wanted.programs.join(' and ')} not found; trying to install.`);
  for (const install of installers) {
    if (folder) break;
    install();
    folder = findFolder(wanted);
  }
  return folder;
}

/** As `findOrInstall`, for programs that the caller cannot do without. */
export function programFolder(wanted: ServerPackage): string {
  const folder = findOrInstall(wanted);
  if (folder) return folder;
  throw new Error(
    [
      `This needs ${wanted.programs.join(' and ')} on the PATH. Install with one of:`,
      ...(wanted.debian ? [`  sudo apt-get install ${wanted.debian}`] : []),
      `  brew install ${wanted.homebrew}`,
      ...(wanted.conda ? [`  micromamba install -c conda-forge ${wanted.conda}`] : []),
    ].join('\n'),
  );
}
