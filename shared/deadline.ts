/** Aborts with a `TimeoutError` after that long, or sooner with `signal`. */
export function deadline(ms: number, signal?: AbortSignal): AbortSignal {
  const timeout = AbortSignal.timeout(ms);
  if (!signal) return timeout;
  // Node 20 collects a timeout that only `AbortSignal.any` refers to, unless it has a listener.
  timeout.addEventListener('abort', () => undefined);
  return AbortSignal.any([timeout, signal]);
}
