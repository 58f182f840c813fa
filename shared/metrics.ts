import type { Counter } from 'prom-client';

/** Prometheus sees no increase in a series that first appears at 1, so an alert would miss a rare event. */
export function startAtZero(counter: Counter, label: string, values: readonly string[]): void {
  for (const value of values) counter.inc({ [label]: value }, 0);
}
