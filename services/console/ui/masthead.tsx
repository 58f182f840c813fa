import { LogOut } from 'lucide-react';
import type { ReactNode } from 'react';
import { signOut } from '../credentials.js';
import icon from '../icon.svg';

export function Brand({ appName, page }: { appName: string | undefined; page: string }): ReactNode {
  return (
    <div className="brand">
      <img src={icon} alt="" width="30" height="30" />
      <div>
        <strong className="clip">{appName}</strong>
        <span className="clip muted small">{page}</span>
      </div>
    </div>
  );
}

export function Account({ name }: { name: string }): ReactNode {
  return (
    <div className="account">
      <span className="clip muted small" title={name}>
        {name}
      </span>
      <button className="quiet icon" aria-label="Sign out" title="Sign out" onClick={signOut}>
        <LogOut />
      </button>
    </div>
  );
}
