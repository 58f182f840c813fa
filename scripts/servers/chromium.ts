import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findOrInstall } from './binaries.js';

export const NO_CHROMIUM = 'Chromium was not found. Install it, or set CHROMIUM_BIN to any Chrome or Chromium.';

/** The path of a browser, which only root can install. */
export function findChromium(): string | undefined {
  const given = process.env.CHROMIUM_BIN;
  if (given && !existsSync(given)) throw new Error(`CHROMIUM_BIN: there is no file at ${given}`);
  if (given) return given;
  const folder = findOrInstall({ programs: ['chromium'], debian: 'chromium', homebrew: '--cask chromium' });
  return folder && join(folder, 'chromium');
}

export function chromiumPath(): string {
  const path = findChromium();
  if (!path) throw new Error(NO_CHROMIUM);
  return path;
}
