import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { lock } from 'proper-lockfile';
import { programFolder } from '../../scripts/servers/binaries.js';

async function chromiumPath() {
  const given = process.env.CHROMIUM_BIN;
  if (given && !existsSync(given)) throw new Error(`CHROMIUM_BIN: there is no file at ${given}`);
  if (given) return given;

  // Two test files may get here at once, and apt-get lets only one install.
  const release = await lock(join(tmpdir(), `postern-chromium-${process.getuid?.()}`), {
    realpath: false,
    stale: 170_000,
    retries: { retries: 900, minTimeout: 200, maxTimeout: 200 },
  });
  try {
    return join(programFolder({ programs: ['chromium'], debian: 'chromium', homebrew: '--cask chromium' }), 'chromium');
  } catch (error) {
    throw new Error(`${(error as Error).message}\nOr set CHROMIUM_BIN to the path of any Chrome or Chromium.`, {
      cause: error,
    });
  } finally {
    await release();
  }
}

/** A headless Chromium. Share one in a file, give each person a `newContext()`, and `close()` it at the end. */
export async function launchBrowser() {
  return chromium.launch({ executablePath: await chromiumPath() });
}
