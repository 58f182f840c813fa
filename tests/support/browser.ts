import { chromium } from 'playwright-core';
import { chromiumPath } from '../../scripts/servers/chromium.js';

/** A headless Chromium. Share one in a file, give each person a `newContext()`, and `close()` it at the end. */
export function launchBrowser() {
  return chromium.launch({ executablePath: chromiumPath() });
}
