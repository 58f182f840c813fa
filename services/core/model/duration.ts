const UNITS = [
  { letter: 'd', name: 'day', ms: 86_400_000 },
  { letter: 'h', name: 'hour', ms: 3_600_000 },
  { letter: 'm', name: 'minute', ms: 60_000 },
  { letter: 's', name: 'second', ms: 1000 },
] as const;

export const DAY_MS = UNITS[0].ms;
export const DURATION = /^[1-9]\d{0,7}[dhms]$/;

/** For a text that matches `DURATION`. */
export function durationMs(text: string): number {
  return parseInt(text) * UNITS.find(({ letter }) => text.endsWith(letter))!.ms;
}

/** In the largest unit that gives a whole number, as in "90 minutes". */
export function durationText(ms: number): string {
  const unit = UNITS.find((each) => ms % each.ms === 0) ?? UNITS[3];
  const count = Math.ceil(ms / unit.ms);
  return `${count} ${unit.name}${count === 1 ? '' : 's'}`;
}
