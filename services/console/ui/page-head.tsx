import type { ReactNode } from 'react';

export function PageHead({
  title,
  about,
  children,
}: {
  title: string;
  about: string;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="page-head">
      <div>
        <h1>{title}</h1>
        <p className="muted">{about}</p>
      </div>
      {children}
    </div>
  );
}
