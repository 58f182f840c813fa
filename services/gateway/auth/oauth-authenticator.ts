import cors from 'cors';
import { Router } from 'express';
import type { Caller } from '../../../shared/caller.js';
import { isRefusal, READ_SCOPE, WRITE_SCOPE, type Refusal, type Verdict } from '../../../shared/oauth/holder.js';
import type { Authenticator, Principal } from './authenticator.js';
import type { Issuer } from './oauth-issuer.js';

const METADATA_PATH = '/.well-known/oauth-protected-resource';

function metadataPathOf({ pathname }: URL): string {
  return METADATA_PATH + pathname.replace(/\/$/, '');
}

/** `endpoints` are the names of this one endpoint, the usual one first. */
export function oauthAuthenticator(
  issuer: Issuer,
  endpoints: readonly URL[],
  scopes: readonly string[] = [READ_SCOPE, WRITE_SCOPE],
): Authenticator {
  const principals = new WeakMap<Caller, Principal>();

  function principalOf(verdict: Verdict): Principal | Refusal {
    if (isRefusal(verdict)) return verdict;
    let principal = principals.get(verdict);
    if (!principal) {
      // Users of one client do not share a quota, and a new token brings no new one.
      const limitKey = `oauth:${encodeURIComponent(verdict.clientId ?? '')}:${encodeURIComponent(verdict.id)}`;
      principals.set(verdict, (principal = { caller: verdict, limitKey }));
    }
    return principal;
  }

  /** A client refuses metadata for any URL but the one that it was given. */
  function endpointAt(host: string | undefined): URL {
    return endpoints.find((endpoint) => endpoint.host === host) ?? endpoints[0]!;
  }

  const metadataPaths = [metadataPathOf(endpoints[0]!), METADATA_PATH];
  const routes = Router().use((request, response, next) => {
    if (!metadataPaths.includes(request.path) || request.method === 'POST') return next();
    cors()(request, response, () =>
      response.json({
        resource: endpointAt(request.headers.host).href,
        authorization_servers: [issuer.url],
        scopes_supported: scopes,
        bearer_methods_supported: ['header'],
      }),
    );
  });

  return {
    routes,
    authenticate(token) {
      const verdict = issuer.tokens.judge(token);
      return verdict instanceof Promise ? verdict.then(principalOf) : principalOf(verdict);
    },
    challenge({ host }, refusal) {
      const endpoint = endpointAt(host);
      const error = refusal ? `error="${refusal.refused}", error_description="${refusal.reason}", ` : '';
      return `Bearer ${error}resource_metadata="${endpoint.origin}${metadataPathOf(endpoint)}", scope="${scopes.join(' ')}"`;
    },
    close: issuer.close,
  };
}
