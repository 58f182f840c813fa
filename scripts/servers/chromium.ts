import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { programFolder } from './binaries.js';

/** The path of a Chromium. Installs one when it is missing and this account can. */
export function chromiumPath(): string {
  const given = process.env.CHROMIUM_BIN;
  if (given && !existsSync(given)) throw new Error(`CHROMIUM_BIN: there is no file at ${given}`);
  if (given) return given;
  try {
    return join(programFolder({ programs: ['chromium'], debian: 'chromium', homebrew: '--cask chromium' }), 'chromium');
  } catch (cause) {
    throw new Error(`${(cause as Error).message}\nOr set CHROMIUM_BIN to the path of any Chrome or Chromium.`, {
      cause,
    });
  }
}
