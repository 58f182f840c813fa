import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import type { SignInOptions } from '../core/api/console/built-page.js';
import { authorization, forgetToken, keepApiToken } from './credentials.js';
import icon from './icon.svg';

export function Doorway({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <main className="doorway card">
      <title>{`${title} · Postern`}</title>
      <img src={icon} alt="" width="40" height="40" />
      <h1>{title}</h1>
      {children}
    </main>
  );
}

async function signInOptions(): Promise<SignInOptions> {
  return (await fetch(`${import.meta.env.BASE_URL}sign-in-options`)).json();
}

function submitToken(form: FormData): void {
  keepApiToken(String(form.get('token')).trim());
  location.reload();
}

interface SignInProps {
  readonly title: string;
  readonly tokenLabel: string;
  readonly tokenSetting: string;
  readonly linkRefused?: boolean;
  /** Words about the ways in that the app has. */
  explain?(options: SignInOptions): ReactNode;
}

export function SignIn({ title, tokenLabel, tokenSetting, linkRefused, explain }: SignInProps): ReactNode {
  const options = useQuery({ queryKey: ['sign-in-options'], queryFn: signInOptions });
  const [tokenRefused] = useState(() => 'authorization' in authorization());
  const withPassword = options.data?.password;
  if (options.isPending) return null;
  return (
    <Doorway title={title}>
      {options.data && explain?.(options.data)}
      {(linkRefused || tokenRefused) && (
        <p role="alert" className="notice bad">
          {linkRefused
            ? 'That link has been used, or its server has stopped. Each start of postern dev prints a new one.'
            : 'The token was not accepted. An MCP token does not work here, and a link from postern dev ends with its server.'}
        </p>
      )}
      {withPassword && (
        <>
          <a
            className="button primary"
            href={`/auth/sign-in?${new URLSearchParams({ return: location.pathname + location.search })}`}
            onClick={forgetToken}
          >
            Sign in with your account
          </a>
          <p className="divider">or</p>
        </>
      )}
      <form action={submitToken}>
        <label className="field">
          {tokenLabel}
          <input name="token" type="password" required pattern="\s*[!-~]+\s*" autoComplete="off" />
        </label>
        <p className="muted small">
          The value of <code>{tokenSetting}</code>. It is kept until you close this tab.
        </p>
        <button className={withPassword ? undefined : 'primary'}>Use token</button>
      </form>
    </Doorway>
  );
}
