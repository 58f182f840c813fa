import { execFileSync, execSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';

const WORKDIR = '/opt/postern';
/** These say how a container runs, and change no file. */
const SETTINGS = ['ENV', 'USER', 'EXPOSE', 'STOPSIGNAL', 'ENTRYPOINT', 'CMD'];

function copy(from: string, to: string): void {
  cpSync(from, to, { recursive: true, verbatimSymlinks: true });
}

/** `.dockerignore` shuts everything out, then lets some paths back in. */
function copyContext(checkout: string, context: string): void {
  const allowed = readFileSync(join(checkout, '.dockerignore'), 'utf8').match(/(?<=^!).+/gm) ?? [];
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...allowed];
  const paths = execFileSync('git', args, { cwd: checkout, encoding: 'utf8' }).split('\0').filter(Boolean);
  for (const path of paths) copy(join(checkout, path), join(context, path));
}

/** Follows `infra/Dockerfile` with a folder for each stage's WORKDIR and no container. Gives the last stage's. */
export function buildImageFolder(checkout: string, scratch: string): string {
  const context = join(scratch, 'context');
  copyContext(checkout, context);
  let stage = '';
  for (const line of readFileSync(join(checkout, 'infra/Dockerfile'), 'utf8').match(/^[^#\n].*/gm) ?? []) {
    const [instruction = '', ...words] = line.split(' ');
    if (instruction === 'FROM') {
      stage = join(scratch, words[2] ?? 'image');
      mkdirSync(stage);
    } else if (instruction === 'RUN') {
      execSync(words.join(' '), { cwd: stage, stdio: 'pipe', maxBuffer: Infinity });
    } else if (instruction === 'COPY') {
      const earlier = words[0]!.startsWith('--from=') ? words.shift()!.slice('--from='.length) : undefined;
      const target = words.pop()!;
      for (const source of words) {
        const path = earlier ? relative(WORKDIR, source) : source;
        copy(join(earlier ? join(scratch, earlier) : context, path), join(stage, target === './' ? path : target));
      }
    } else if (line !== `WORKDIR ${WORKDIR}` && !SETTINGS.includes(instruction)) {
      throw new Error(`This check cannot follow the Dockerfile's line: ${line}`);
    }
  }
  return stage;
}
