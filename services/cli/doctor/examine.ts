import { ok, problemOf, warning, type Check, type Findings } from '../../../shared/checks.js';
import type { Environment } from '../../../shared/environment.js';
import { StaticTokens } from '../../../shared/static-tokens.js';
import { checkDatabase, featureChecks } from '../../core/checks.js';
import { coreSettings } from '../../core/config.js';
import { loadApp } from '../../core/load-app.js';
import { noticesOf } from '../../core/notices.js';
import { partsOf, type WiredApp } from '../../core/wiring.js';
import { gatewayChecks, type GatewaySetup } from '../../gateway/checks.js';
import { gatewaySettings } from '../../gateway/config.js';
import { RateLimits } from '../../gateway/limits/rate-limits.js';
import { requireRedis } from '../../gateway/start.js';
import { DataFolder, newSecret } from '../data-folder.js';
import { withDefaults } from '../with-defaults.js';
import { checkEmbedded } from './embedded.js';
import { runChecks, type Section } from './run-checks.js';
import { SettingsReview } from './settings.js';

const GATEWAY_SETTING = /^(GATEWAY_|MCP_(ENABLED|TOKEN_|PUBLIC_URL|AUTH_STRATEGY|TRANSPORT))/;

const isSet = (environment: Environment, name: string): boolean => Boolean(environment[name]?.trim());

async function readApp(path: string): Promise<{ app?: WiredApp; section: Section }> {
  const subject = 'App file';
  try {
    const app = await loadApp(path);
    return { app, section: { subject, findings: [ok(`${app.name} is valid.`), ...noticesOf(app).map(warning)] } };
  } catch (error) {
    return { section: { subject, findings: [problemOf(error)] } };
  }
}

/** Fills in what `start` would, without keeping any of it. */
function asStartWould(given: Environment, app: WiredApp | undefined, review: SettingsReview): Environment {
  const secrets = app?.hasAuth && !isSet(given, 'OAUTH_ISSUER') ? ['AUTH_SECRET'] : [];
  const unset = ['DATABASE_URL', 'REDIS_URL', 'CORE_SERVICE_SECRET', ...secrets].filter((name) => !isSet(given, name));
  if (unset.length > 0) {
    review.findings.push(
      warning(`${unset.join(', ')}: not set. \`start\` and \`dev\` do without, but separate services need each one.`),
    );
  }
  return withDefaults(given, {
    CORE_SERVICE_SECRET: newSecret,
    AUTH_SECRET: () => (app && new DataFolder(app.name, given).findSecret('AUTH_SECRET')) ?? newSecret(),
  });
}

async function checksOfCore(
  environment: Environment,
  app: WiredApp | undefined,
  review: SettingsReview,
): Promise<Check[]> {
  const isEmbedded = !isSet(environment, 'DATABASE_URL');
  const config = review.read(coreSettings, isEmbedded ? { ...environment, DATABASE_URL: 'postgres://' } : environment);
  await review.check(() => {
    const tokens = new StaticTokens('API_TOKEN_', environment);
    if (app) tokens.checkRoles(app.roles);
  });
  if (app) for (const check of partsOf('checkSettings')) await review.check(() => check(app, config, environment));

  const setup = { app, config, environment };
  async function* tryEmbedded(): Findings {
    if (app) yield* checkEmbedded(setup, new DataFolder(app.name, environment));
    else yield warning('Not tried. Correct the app file first.');
  }
  const settings = /^DATABASE_/;
  const database: Check = isEmbedded
    ? { subject: 'Embedded database', settings, run: tryEmbedded }
    : { subject: 'PostgreSQL', settings, run: () => checkDatabase(setup) };
  return [database, ...featureChecks(setup)];
}

async function checksOfGateway(
  environment: Environment,
  app: GatewaySetup['app'],
  review: SettingsReview,
): Promise<Check[]> {
  const config = review.read(gatewaySettings, environment);
  if (app === 'remote' && !review.invalid.has('REDIS_URL')) await review.check(() => requireRedis(config));
  const readTokens = (): StaticTokens => new StaticTokens('MCP_TOKEN_', environment);
  await review.check(readTokens);
  const readRateLimits = (): RateLimits => new RateLimits(config, environment);
  await review.check(readRateLimits);
  return gatewayChecks({ config, readTokens, readRateLimits, app });
}

/** Tries all that the settings name. They may be a core's, a gateway's, or those of both. */
export async function examine(appPath: string | undefined, given: Environment): Promise<Section[]> {
  const file = appPath === undefined ? undefined : await readApp(appPath);
  const hasRemoteCore = !file || isSet(given, 'CORE_URL');
  const hasCore = file && (isSet(given, 'DATABASE_URL') || !hasRemoteCore);
  const hasGateway =
    hasRemoteCore || Object.keys(given).some((name) => GATEWAY_SETTING.test(name) && isSet(given, name));

  const review = new SettingsReview();
  const environment = hasRemoteCore ? given : asStartWould(given, file.app, review);
  const checks = [
    ...(hasCore ? await checksOfCore(environment, file.app, review) : []),
    ...(hasGateway ? await checksOfGateway(environment, hasRemoteCore ? 'remote' : file.app, review) : []),
  ];
  const sections = await runChecks(checks, [...review.invalid]);

  const saidElsewhere = new Set(sections.flatMap(({ findings }) => findings.map(({ text }) => text)));
  const services = [hasCore && 'a core', hasGateway && 'a gateway'].filter(Boolean).join(' and ');
  const findings = [
    ok(`Read as those of ${services}.`),
    ...review.findings.filter(({ text }) => !saidElsewhere.has(text)),
  ];
  return [...(file ? [file.section] : []), { subject: 'Settings', findings }, ...sections];
}
