import { createContext, use, useEffect, type ComponentProps, type ReactNode } from 'react';

/** Notes that a part of the request is not shown. Gives the function that takes the note back. */
export const NoteFolded = createContext<() => () => void>(() => () => undefined);

/** Stands for a part of a request that is not shown. While there is one, Approve asks first. */
export function UnfoldButton(props: ComponentProps<'button'>): ReactNode {
  useEffect(use(NoteFolded));
  return <button {...props} />;
}
