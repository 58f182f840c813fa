const KEY = 'postern-token';

const storedToken = (): string | null => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

/** Empty where the browser has a session cookie instead. */
export function authorization(): Record<string, string> {
  const token = storedToken();
  return token ? { authorization: `Bearer ${token}` } : {};
}

/** An API token lasts, so it is kept for this tab alone. */
export function keepApiToken(token: string): void {
  sessionStorage.setItem(KEY, token);
}

export function forgetToken(): void {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

/** Trades the code in a link from `postern dev` for a token. That ends with the server, so every tab may share it. */
export async function redeemLink(): Promise<'refused' | undefined> {
  const code = /^#link=([\w-]+)/.exec(location.hash)?.[1];
  if (!code) return undefined;
  history.replaceState(null, '', location.pathname + location.search);
  const request = { method: 'POST', headers: { authorization: `Bearer ${code}` } };
  const response = await fetch('/console/link', request).catch(() => undefined);
  if (!response?.ok) return 'refused';
  forgetToken();
  localStorage.setItem(KEY, ((await response.json()) as { token: string }).token);
  return undefined;
}

const signOuts = new BroadcastChannel('postern-sign-out');

function leave(): void {
  forgetToken();
  location.assign(import.meta.env.BASE_URL);
}

// Another tab would otherwise go on showing what it has read.
signOuts.addEventListener('message', leave);

/** Ends the link's token or the account's session at the core, and then leaves in every tab. */
export async function signOut(): Promise<void> {
  await Promise.allSettled([
    fetch('/console/link', { method: 'DELETE', headers: authorization() }),
    fetch('/api/auth/sign-out', { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{}' }),
  ]);
  signOuts.postMessage(null);
  leave();
}
