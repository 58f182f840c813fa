import { SetupError } from '../../../shared/errors.js';
import type { StaticTokens } from '../../../shared/static-tokens.js';
import type { GatewayConfig } from '../config.js';
import type { AppWatcher } from '../core-client/app-watcher.js';
import type { CoreConnection } from '../core-client/connection.js';
import type { Authenticator } from './authenticator.js';
import { requireTokens, tokenAuthenticator } from './token-authenticator.js';

export interface AuthSetup {
  readonly config: GatewayConfig;
  readonly tokens: StaticTokens;
  readonly core: CoreConnection;
  readonly app: AppWatcher;
  /** The MCP endpoint as clients know it, which is the OAuth resource. */
  readonly endpoint: URL;
}

/** Chooses once, at start: a reload of the app never changes how callers are checked. */
export async function createAuthenticator({ config, tokens, app }: AuthSetup): Promise<Authenticator> {
  const { hasAuth, roles } = app.summary;
  if ((config.MCP_AUTH_STRATEGY ?? (hasAuth ? 'oauth2' : 'token')) === 'token') {
    requireTokens(tokens);
    tokens.checkRoles(roles);
    return tokenAuthenticator(tokens);
  }
  throw new SetupError(
    'MCP_AUTH_STRATEGY: oauth2 needs `auth` in the app file, or an outside issuer in OAUTH_ISSUER. Or set it to token.',
  );
}
