import { QueryClientProvider, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { admin, queryClient } from './api.js';
import { redeemLink } from './credentials.js';
import { Gate } from './gate.js';
import { Shell } from './shell.js';
import { SignIn } from './sign-in.js';
import './styles/index.css';

const linkRefused = (await redeemLink()) === 'refused';

// A link pasted into an open console changes only the fragment, which loads nothing.
addEventListener('hashchange', () => location.hash.startsWith('#link=') && location.reload());

function Console(): ReactNode {
  const query = useQuery(admin.me.queryOptions(undefined, { meta: { checksAccess: true }, staleTime: Infinity }));
  const signIn = (
    <SignIn
      title="Sign in to the console"
      tokenLabel="Admin API token"
      tokenSetting="API_TOKEN_ADMIN"
      linkRefused={linkRefused}
    />
  );
  return (
    <Gate query={query} name="The console" refusedTitle="The console is for admins" signIn={signIn}>
      {(me) => <Shell me={me} />}
    </Gate>
  );
}

createRoot(document.getElementById('root')!).render(
  <QueryClientProvider client={queryClient}>
    <Router base="/console">
      <Console />
    </Router>
  </QueryClientProvider>,
);
