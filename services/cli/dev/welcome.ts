import { clientSettings } from '../../../shared/client-settings.js';
import { listSetting, type Environment } from '../../../shared/environment.js';
import { tokenSettingName } from '../../../shared/static-tokens.js';
import type { Core } from '../../core/context.js';
import { CLI_PATH } from '../gateway-process.js';

/** What `dev` prints once it serves. */
export function welcome({ app, baseUrl }: Core, endpoint: string, environment: Environment): string {
  const usesTokens = environment.MCP_AUTH_STRATEGY?.trim() === 'token';
  const tokenIn = (setting: string): string | undefined => listSetting.parse(environment[setting] ?? '')[0];
  const roleTokens = usesTokens ? app.roles.map((role) => tokenSettingName('MCP_TOKEN_', role)) : [];
  const settings = clientSettings({
    appName: app.name,
    url: endpoint,
    token: usesTokens ? tokenIn('MCP_TOKEN_MEMBER') : undefined,
    postern: [process.execPath, CLI_PATH],
  });
  return [
    '',
    ...settings.map(({ client, place, text }) => `${client}, in ${place}:\n${text}\n`),
    ...(usesTokens ? ['These act as member. For another role, use its token.'] : []),
    ...[...roleTokens, 'API_TOKEN_ADMIN'].map((setting) => `  ${setting}=${tokenIn(setting)}`),
    '',
    `${app.name} is ready, and reloads when its files change. Ctrl-C stops it.`,
    `  MCP   ${endpoint}`,
    `  tRPC  ${baseUrl}/trpc`,
    '',
  ].join('\n');
}
