const TIME = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
const DAY = { month: 'short', day: 'numeric' } as const;

export const count = (value: number): string => value.toLocaleString();

export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export function duration(ms: number | null): string {
  if (ms === null) return '–';
  if (ms < 1) return '<1 ms';
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export const size = (bytes: number): string => (bytes < 1000 ? `${bytes} B` : `${(bytes / 1000).toFixed(1)} KB`);

export const dayAndTime = (instant: string): string => new Date(instant).toLocaleString([], { ...DAY, ...TIME });

/** The time alone for today. */
export function recentTime(instant: string): string {
  const date = new Date(instant);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? date.toLocaleTimeString([], { ...TIME, second: '2-digit' }) : dayAndTime(instant);
}

export function fullTime(instant: string): string {
  return new Date(instant).toLocaleString([], { dateStyle: 'medium', timeStyle: 'long', hourCycle: 'h23' });
}

export const day = (instant: string): string => new Date(instant).toLocaleDateString([], { dateStyle: 'medium' });
