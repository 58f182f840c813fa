import type { Environment } from '../../shared/environment.js';

/** Fills the settings that are unset or empty. A default is worked out only if it is needed. */
export function withDefaults(
  environment: Environment,
  defaults: Readonly<Record<string, () => string | undefined>>,
): Environment {
  const missing = Object.entries(defaults).filter(([name]) => !environment[name]?.trim());
  return { ...environment, ...Object.fromEntries(missing.map(([name, make]) => [name, make()])) };
}
