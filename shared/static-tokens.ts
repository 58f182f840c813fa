import { hash } from 'node:crypto';
import { tokenCaller, type Caller } from './caller.js';
import { listSetting, type Environment } from './environment.js';
import { SetupError } from './errors.js';
import { roleInSetting, unknownRole } from './role-settings.js';

export type TokenPrefix = 'MCP_TOKEN_' | 'API_TOKEN_';

export interface StaticToken {
  /** The variable that it came from. */
  readonly setting: string;
  readonly caller: Caller;
  /** Hex SHA-256 of the token. */
  readonly digest: string;
}

const MIN_LENGTH = 32;
const ANY_TOKEN_SETTING = /^(MCP|API)_TOKEN_./;

export function tokenSettingName(prefix: TokenPrefix, role: string): string {
  return prefix + role.toUpperCase().replaceAll('-', '_');
}

/** The token in an `Authorization: Bearer` header. */
export function bearerToken(header: string | undefined): string | undefined {
  return header && /^bearer +(\S+) *$/i.exec(header)?.[1];
}

/** The tokens in `<prefix><ROLE>` variables. A variable may hold two, separated by a comma, for rotation. */
export class StaticTokens {
  readonly #byDigest = new Map<string, StaticToken>();

  /** Throws a `SetupError` that names every bad variable. */
  constructor(prefix: TokenPrefix, environment: Environment) {
    const given = Object.entries(environment)
      .filter(([setting]) => ANY_TOKEN_SETTING.test(setting))
      .flatMap(([setting, value]) => listSetting.parse(value ?? '').map((token) => ({ setting, token })));
    const problems = new Set<string>();
    for (const entry of given.filter(({ setting }) => setting.startsWith(prefix))) {
      const { setting, token } = entry;
      const twin = given.find((other) => other !== entry && other.token === token);
      if (token.length < MIN_LENGTH) problems.add(`${setting}: must have ${MIN_LENGTH} characters or more`);
      else if (/[^!-~]/.test(token)) problems.add(`${setting}: must be printable ASCII with no spaces`);
      else if (twin) problems.add(`${setting}: has the same token as ${twin.setting}; all tokens must differ`);
      const role = roleInSetting(prefix, setting);
      const digest = hash('sha256', token);
      this.#byDigest.set(digest, { setting, caller: tokenCaller(role), digest });
    }
    if (problems.size > 0) throw new SetupError([...problems].join('\n'));
  }

  get all(): StaticToken[] {
    return [...this.#byDigest.values()];
  }

  /** Only digests are compared, so the time taken says nothing about how near a guess was. */
  match(token: string): StaticToken | undefined {
    return this.#byDigest.get(hash('sha256', token));
  }

  /** Throws a `SetupError` if a token is for a role that the app lacks. */
  checkRoles(roles: readonly string[]): void {
    const problems = this.all
      .filter(({ caller }) => !roles.includes(caller.role))
      .map(({ setting, caller: { role } }) => unknownRole(setting, role, roles));
    if (problems.length > 0) throw new SetupError([...new Set(problems)].join('\n'));
  }
}
