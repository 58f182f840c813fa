import { clientSettings } from '../../../shared/client-settings.js';
import { listSetting, type Environment } from '../../../shared/environment.js';
import { tokenSettingName } from '../../../shared/static-tokens.js';
import { CONSOLE_PATH } from '../../core/api/console/routes.js';
import type { ApiCore } from '../../core/api/context.js';
import { hasApprovalRules } from '../../core/data/policy/approval.js';
import { APPROVALS_PATH } from '../../core/features/approvals/hold.js';
import { builtInAuth, PAGES } from '../../core/features/identity/built-in.js';

function howToSignIn({ app, config, baseUrl }: ApiCore, usesTokens: boolean): string[] {
  if (!builtInAuth(app, config)?.password) return [];
  const password = process.env.AUTH_ADMIN_PASSWORD?.trim()
    ? 'the one in AUTH_ADMIN_PASSWORD'
    : config.AUTH_ADMIN_PASSWORD;
  return [
    usesTokens
      ? `To have clients sign in instead, set MCP_AUTH_STRATEGY=oauth2. The admin signs in at ${baseUrl}${PAGES.signIn}:`
      : 'Your client will open a browser to sign in. The admin:',
    `  Email     ${config.AUTH_ADMIN_EMAIL}`,
    `  Password  ${password}`,
    '',
  ];
}

/** What `dev` prints once it serves. */
export function welcome(core: ApiCore, endpoint: string, environment: Environment): string {
  const { app, baseUrl } = core;
  const usesTokens = environment.MCP_AUTH_STRATEGY?.trim() === 'token';
  const tokenIn = (setting: string): string | undefined => listSetting.parse(environment[setting] ?? '')[0];
  const roleTokens = usesTokens ? app.roles.map((role) => tokenSettingName('MCP_TOKEN_', role)) : [];
  const settings = clientSettings({
    appName: app.name,
    url: endpoint,
    token: usesTokens ? tokenIn('MCP_TOKEN_MEMBER') : undefined,
    postern: core.command!,
  });
  return [
    '',
    ...settings.map(({ client, location, text }) => `${client}, in ${location}:\n${text}\n`),
    ...(usesTokens ? ['These act as member. For another role, use its token.'] : []),
    ...[...roleTokens, 'API_TOKEN_ADMIN'].map((setting) => `  ${setting}=${tokenIn(setting)}`),
    '',
    ...howToSignIn(core, usesTokens),
    `${app.name} is ready, and reloads when its files change. Ctrl-C stops it.`,
    `  MCP      ${endpoint}`,
    `  tRPC     ${baseUrl}/trpc`,
    ...(hasApprovalRules(app) ? [`  Approve  ${baseUrl}${APPROVALS_PATH}`] : []),
    `  Console  ${baseUrl}${CONSOLE_PATH}/#link=${core.consoleLinks?.issue()}`,
    '',
  ].join('\n');
}
