import { readFileSync, statSync } from 'node:fs';
import { legacyHookDecode as decodeByOrderMark } from '@exodus/bytes/encoding-lite.js';
import { parse } from 'dotenv';
import { SetupError } from '../../shared/errors.js';

/** Adds the settings in the working folder's `.env` to the environment. What is already set wins. */
export function loadDotEnv(): void {
  if (!statSync('.env', { throwIfNoEntry: false })?.isFile()) return;
  for (const [name, value] of Object.entries(parse(decodeByOrderMark(readFileSync('.env'))))) {
    if (value.includes('\uFFFD')) throw new SetupError(`${name}: cannot be read from .env. Save the file as UTF-8.`);
    process.env[name] ??= value;
  }
}
