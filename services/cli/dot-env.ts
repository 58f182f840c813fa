import { existsSync, readFileSync } from 'node:fs';
import { parse } from 'dotenv';

/** Adds the settings in the working folder's `.env` to the environment. What is already set wins. */
export function loadDotEnv(): void {
  if (!existsSync('.env')) return;
  for (const [name, value] of Object.entries(parse(readFileSync('.env')))) process.env[name] ??= value;
}
