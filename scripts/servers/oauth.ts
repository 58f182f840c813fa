import { hash, randomBytes } from 'node:crypto';

/** Never contacted: the code is read from the redirect. */
export const REDIRECT_URI = 'http://127.0.0.1:9/callback';

export interface Tokens {
  readonly access_token: string;
  readonly refresh_token?: string;
  readonly scope: string;
}

export interface Authorization {
  readonly cookie: string;
  readonly clientId: string;
  readonly resource?: string;
  readonly scope?: string;
  readonly redirect_uri?: string;
}

async function accepted(pending: Promise<Response>): Promise<Response> {
  const response = await pending;
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}: ${await response.text()}`);
  return response;
}

async function bodyOf<Body>(pending: Promise<Response>): Promise<Body> {
  return (await accepted(pending)).json() as Promise<Body>;
}

function post(url: string, body: object, cookie?: string): Promise<Response> {
  const headers = { 'content-type': 'application/json', ...(cookie && { cookie }) };
  return fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
}

/** Signs in, and gives the value for a `Cookie` header. */
export async function sessionCookie(coreUrl: string, email: string, password: string): Promise<string> {
  const { headers } = await accepted(post(`${coreUrl}/api/auth/sign-in/email`, { email, password }));
  return headers
    .getSetCookie()
    .map((cookie) => cookie.split(';')[0])
    .join('; ');
}

/** Registers a public client as an AI client would, and gives its id. */
export async function registerClient(coreUrl: string, name = 'Script'): Promise<string> {
  const metadata = {
    client_name: name,
    redirect_uris: [REDIRECT_URI],
    grant_types: ['authorization_code', 'refresh_token'],
    token_endpoint_auth_method: 'none',
  };
  return (await bodyOf<{ client_id: string }>(post(`${coreUrl}/api/auth/oauth2/register`, metadata))).client_id;
}

/** Consents without a browser, and gives the form that redeems the code. */
export async function authorize(
  coreUrl: string,
  { cookie, clientId, redirect_uri = REDIRECT_URI, ...asked }: Authorization,
): Promise<Record<string, string>> {
  const client = { client_id: clientId, redirect_uri };
  const code_verifier = randomBytes(32).toString('base64url');
  const query = new URLSearchParams({
    ...client,
    ...asked,
    response_type: 'code',
    prompt: 'consent',
    code_challenge: hash('sha256', code_verifier, 'base64url'),
    code_challenge_method: 'S256',
  });
  const headers = { cookie, accept: 'application/json' };
  const consent = await bodyOf<{ url: string }>(fetch(`${coreUrl}/api/auth/oauth2/authorize?${query}`, { headers }));
  const oauth_query = new URL(consent.url, coreUrl).search.slice(1);
  const { url } = await bodyOf<{ url: string }>(
    post(`${coreUrl}/api/auth/oauth2/consent`, { accept: true, oauth_query }, cookie),
  );
  return { ...client, grant_type: 'authorization_code', code: new URL(url).searchParams.get('code')!, code_verifier };
}

export function requestTokens(coreUrl: string, form: Record<string, string>): Promise<Response> {
  return fetch(`${coreUrl}/api/auth/oauth2/token`, { method: 'POST', body: new URLSearchParams(form) });
}

/** The whole authorization code flow for a signed-in user. */
export async function userTokens(coreUrl: string, authorization: Authorization): Promise<Tokens> {
  return bodyOf(requestTokens(coreUrl, await authorize(coreUrl, authorization)));
}

/** The client credentials grant, for what `admin.clients.createService` returned. */
export async function serviceToken(
  coreUrl: string,
  { clientId, clientSecret }: { readonly clientId: string; readonly clientSecret: string },
): Promise<string> {
  const form = { grant_type: 'client_credentials', client_id: clientId, client_secret: clientSecret };
  return (await bodyOf<Tokens>(requestTokens(coreUrl, form))).access_token;
}
