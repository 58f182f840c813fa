import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Environment } from '../../shared/environment.js';
import { SetupError } from '../../shared/errors.js';

export function newSecret(): string {
  return randomBytes(32).toString('hex');
}

/** Where `start` and `dev` keep an app's embedded database and generated secrets. Nothing is made until it is needed. */
export class DataFolder {
  readonly path: string;

  constructor(appName: string, environment: Environment) {
    this.path = resolve(environment.POSTERN_DATA_DIR?.trim() || join('.postern', appName.replace('/', '_')));
  }

  create(): void {
    try {
      // A folder that was already there is the operator's own, and may hold what git should see.
      if (mkdirSync(this.path, { recursive: true, mode: 0o700 })) writeFileSync(join(this.path, '.gitignore'), '*\n');
      mkdirSync(join(this.path, 'secrets'), { recursive: true, mode: 0o700 });
    } catch (error) {
      throw new SetupError(`POSTERN_DATA_DIR: cannot write to ${this.path}: ${(error as Error).message}`);
    }
  }

  /** The value that was generated for a setting, if any was. */
  findSecret(setting: string): string | undefined {
    const file = join(this.path, 'secrets', setting);
    return (existsSync(file) && readFileSync(file, 'utf8').trim()) || undefined;
  }

  /** The value for a setting, generated the first time. */
  secret(setting: string): string {
    const kept = this.findSecret(setting);
    if (kept) return kept;
    const secret = newSecret();
    this.create();
    writeFileSync(join(this.path, 'secrets', setting), `${secret}\n`, { mode: 0o600 });
    return secret;
  }
}
