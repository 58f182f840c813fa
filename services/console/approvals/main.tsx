import { QueryClientProvider, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import type { SignInOptions } from '../../core/api/console/built-page.js';
import { queryClient } from '../api.js';
import { Gate } from '../gate.js';
import { SignIn } from '../sign-in.js';
import '../styles/index.css';
import { Account, Brand } from '../ui/masthead.js';
import { viewer, type Viewer } from './api.js';
import { ApprovalsPage } from './page.js';

function explainSignIn({ password, outsideIssuer }: SignInOptions): ReactNode {
  if (password)
    return <p className="muted">An AI asks before it makes some changes. Sign in to see what waits for you.</p>;
  return (
    <p className="muted">
      {outsideIssuer
        ? "This page cannot sign you in through your organisation's provider."
        : 'This app has no accounts.'}{' '}
      To decide, ask whoever runs it for the API token of your role, or ask an admin to decide.
    </p>
  );
}

function Frame({ appName, name, role, isToken }: Viewer): ReactNode {
  return (
    <>
      <title>{`Approvals · ${appName} · Postern`}</title>
      <header className="topbar">
        <Brand appName={appName} page="Postern approvals" />
        <Account name={name} />
      </header>
      <main>
        <ApprovalsPage
          notice={
            isToken && (
              <p className="notice plain">
                You are using the {role} token, so your decisions are recorded as {name}, and not under your own name.
                {role !== 'admin' && ' A token belongs to no group, so requests that wait for one are not shown.'}
              </p>
            )
          }
        />
      </main>
    </>
  );
}

function Approvals(): ReactNode {
  const query = useQuery(viewer.queryOptions(undefined, { meta: { checksAccess: true } }));
  const signIn = (
    <SignIn title="Sign in to decide" tokenLabel="API token" tokenSetting="API_TOKEN_<ROLE>" explain={explainSignIn} />
  );
  return (
    <Gate query={query} name="The approvals page" refusedTitle="This account cannot decide" signIn={signIn}>
      {(signedIn) => <Frame {...signedIn} />}
    </Gate>
  );
}

createRoot(document.getElementById('root')!).render(
  <QueryClientProvider client={queryClient}>
    <Approvals />
  </QueryClientProvider>,
);
