import { z } from 'zod';
import { integerSetting, readEnvironment, type Environment } from '../../../shared/environment.js';
import { SetupError } from '../../../shared/errors.js';
import { LIMIT_WINDOWS, type LimitWindow, type WindowLimits } from '../../../shared/limit-keys.js';
import { roleInSetting, unknownRole } from '../../../shared/role-settings.js';
import type { GatewayConfig } from '../config.js';

const SETTINGS = { minute: 'MCP_RATE_LIMIT_PER_MINUTE', day: 'MCP_RATE_LIMIT_PER_DAY' } as const;

interface RoleSetting {
  readonly setting: string;
  readonly role: string;
  readonly window: LimitWindow;
}

export interface RoleLimits extends WindowLimits {
  /** The variable that each came from. */
  readonly settings: Readonly<Record<LimitWindow, string>>;
}

/** The limits of each role: its own `<setting>_<ROLE>`, or else the general one, for each window by itself. */
export class RateLimits {
  readonly #general: RoleLimits;
  readonly #byRole = new Map<string, RoleLimits>();
  readonly #given: readonly RoleSetting[];

  /** Throws a `SetupError` that names every bad variable. */
  constructor(config: Pick<GatewayConfig, (typeof SETTINGS)[LimitWindow]>, environment: Environment) {
    this.#general = { minute: config[SETTINGS.minute], day: config[SETTINGS.day], settings: SETTINGS };
    this.#given = LIMIT_WINDOWS.flatMap((window) => {
      const prefix = `${SETTINGS[window]}_`;
      return Object.keys(environment)
        .filter((setting) => setting.startsWith(prefix) && environment[setting]?.trim())
        .map((setting) => ({ setting, window, role: roleInSetting(prefix, setting) }));
    });
    const schema = z.object(Object.fromEntries(this.#given.map(({ setting }) => [setting, integerSetting(1)])));
    const values = readEnvironment(schema, environment);
    for (const { setting, role, window } of this.#given) {
      const limits = this.of(role);
      this.#byRole.set(role, {
        ...limits,
        [window]: values[setting],
        settings: { ...limits.settings, [window]: setting },
      });
    }
  }

  of(role: string): RoleLimits {
    return this.#byRole.get(role) ?? this.#general;
  }

  /** Those of the roles that have a setting of their own. */
  get byRole(): Record<string, WindowLimits> {
    return Object.fromEntries([...this.#byRole].map(([role, { minute, day }]) => [role, { minute, day }]));
  }

  /** Throws a `SetupError` if a limit is for a role that the app lacks. */
  checkRoles(roles: readonly string[]): void {
    const problems = this.#given
      .filter(({ role }) => !roles.includes(role))
      .map(({ setting, role }) => unknownRole(setting, role, roles));
    if (problems.length > 0) throw new SetupError(problems.join('\n'));
  }
}
