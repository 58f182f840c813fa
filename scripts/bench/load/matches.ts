/** Deep equality with no member missing or extra. A `Date` is met by its instant as text, and a `RegExp` by text that fits. */
export function matches(actual: unknown, expected: unknown): boolean {
  if (expected instanceof RegExp) return typeof actual === 'string' && expected.test(actual);
  if (expected instanceof Date) return Date.parse(String(actual)) === expected.getTime();
  if (typeof expected !== 'object' || expected === null) return actual === expected;
  if (typeof actual !== 'object' || actual === null) return false;
  const members = Object.entries(expected);
  return (
    members.length === Object.keys(actual).length &&
    members.every(([key, value]) => matches((actual as Record<string, unknown>)[key], value))
  );
}
