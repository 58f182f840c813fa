import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { admin, statusOf } from './api.js';
import { signOut } from './credentials.js';
import { Shell } from './shell.js';
import { Doorway, SignIn } from './sign-in.js';
import { messageOf } from './ui/states.js';

/** Shows the console to an admin, and to anyone else the way in. The core checks every request by itself. */
export function Gate({ linkRefused }: { linkRefused: boolean }): ReactNode {
  const me = useQuery(admin.me.queryOptions(undefined, { meta: { checksAccess: true }, staleTime: Infinity }));
  if (statusOf(me.error) === 401) return <SignIn linkRefused={linkRefused} />;
  if (statusOf(me.error) === 403) {
    return (
      <Doorway title="The console is for admins">
        <p role="alert">{messageOf(me.error)} Ask an admin for the role, or use another account.</p>
        <button className="primary" onClick={signOut}>
          Sign out
        </button>
      </Doorway>
    );
  }
  if (me.data) return <Shell me={me.data} />;
  if (!me.error) return null;
  return (
    <Doorway title="The console cannot load">
      <p role="alert">{messageOf(me.error)}</p>
      <button className="primary" onClick={() => me.refetch()}>
        Try again
      </button>
    </Doorway>
  );
}
