import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { statusOf } from './api.js';
import { signOut } from './credentials.js';
import { Doorway } from './sign-in.js';
import { messageOf } from './ui/states.js';

interface GateProps<Viewer> {
  /** Says who is signed in. Give it `meta.checksAccess`, so that any refusal asks it again. */
  readonly query: UseQueryResult<Viewer, unknown>;
  /** As the subject of a sentence. */
  readonly name: string;
  readonly refusedTitle: string;
  readonly signIn: ReactNode;
  children(viewer: Viewer): ReactNode;
}

/** Shows a page to those who may use it, and to anyone else the way in. The core checks every request by itself. */
export function Gate<Viewer>({ query, name, refusedTitle, signIn, children }: GateProps<Viewer>): ReactNode {
  if (statusOf(query.error) === 401) return signIn;
  if (statusOf(query.error) === 403) {
    return (
      <Doorway title={refusedTitle}>
        <p role="alert">{messageOf(query.error)} Ask an admin for the role, or use another account.</p>
        <button className="primary" onClick={signOut}>
          Sign out
        </button>
      </Doorway>
    );
  }
  if (query.data) return children(query.data);
  if (!query.error) return null;
  return (
    <Doorway title={`${name} cannot load`}>
      <p role="alert">{messageOf(query.error)}</p>
      <button className="primary" onClick={() => query.refetch()}>
        Try again
      </button>
    </Doorway>
  );
}
