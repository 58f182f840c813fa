import { didYouMean } from './suggest.js';

/** The role that a variable such as `MCP_TOKEN_TEAM_LEAD` is for. */
export function roleInSetting(prefix: string, setting: string): string {
  return setting.slice(prefix.length).toLowerCase().replaceAll('_', '-');
}

export function unknownRole(setting: string, role: string, roles: readonly string[]): string {
  return `${setting}: the app has no role "${role}".${didYouMean(role, roles)}`;
}
