import { readdirSync, readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { isRoot } from './scripts/servers/binaries.js';
import { findChromium, NO_CHROMIUM } from './scripts/servers/chromium.js';

/** An ordinary user cannot install a browser, so without one its tests are left out, and named. */
function testsThatLackABrowser() {
  if (isRoot || findChromium()) return [];
  const files = readdirSync('tests', { recursive: true, encoding: 'utf8' })
    .map((name) => `tests/${name}`)
    .filter((path) => path.endsWith('.test.ts') && readFileSync(path, 'utf8').includes('launchBrowser'));
  console.warn(`${NO_CHROMIUM} Not run: ${files.join(', ')}`);
  return files;
}

export default defineConfig({
  test: {
    include: ['tests/**/*.test.ts'],
    exclude: testsThatLackABrowser(),
    setupFiles: 'tests/support/quiet-log.ts',
    globalSetup: 'tests/support/global-setup.ts',
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 180_000,
    teardownTimeout: 60_000,
  },
});
