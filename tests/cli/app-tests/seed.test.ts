import { expect, test } from 'vitest';
import { runCli } from '../../support/index.js';
import { appWith } from './shop.js';

const APP = `
name: club
tables:
  - name: bookings
    fields:
      - { name: who, type: created-by }
      - { name: made, type: created-at }
      - { name: changed, type: updated-at }
    rowLevelPermissions: { read: { when: who = caller.id } }
    guards:
      - { operations: [delete], allow: "old.made > now() - interval '1 day'" }
  - name: notes
    fields: [{ name: body, type: long-text }]
tests:
  callers: { one: { role: member }, two: { role: member } }
  seed:
    bookings:
      - { id: 1, who: one }
      - { id: 2, who: one, made: '2020-01-01T00:00:00Z', changed: '2020-02-01T00:00:00Z' }
  cases:
`;

const run = async (cases: string) => (await runCli(['test', appWith({ 'app.yaml': APP + cases })])).stdout;

test('a seed says when a row was made and changed', async () => {
  expect(
    await run(`
    - name: old bookings stay
      as: one
      steps:
        - { read: bookings, id: 2, expect: { values: { changed: '2020-02-01T00:00:00Z' } } }
        - { delete: bookings, id: 2, expect: forbidden }
        - { delete: bookings, id: 1, expect: allowed }
`),
  ).toContain('1 passed, 0 failed.');
});

test('an empty list passes only where the seed has a row to hide, or after a write', async () => {
  const printed = await run(`
    - { name: ids, as: two, list: notes, expect: { ids: [] } }
    - { name: count, as: two, list: bookings, filter: [{ field: who, op: eq, value: won }], expect: { count: 0 } }
    - { name: values, as: two, list: notes, expect: { values: [] } }
    - { name: total, as: two, list: notes, aggregate: [count], expect: { values: { count: 0 } } }
    - { name: hidden, as: two, list: bookings, expect: { ids: [] } }
    - { name: hidden total, as: two, list: bookings, aggregate: [count], expect: { values: { count: 0 } } }
    - name: gone
      as: one
      steps:
        - { delete: bookings, id: 1, expect: allowed }
        - { list: bookings, filter: [{ field: id, op: eq, value: 1 }], expect: { count: 0 } }
`);
  expect(printed.match(/^(ok|FAIL) .*/gm)).toEqual([
    'FAIL  ids',
    'FAIL  count',
    'FAIL  values',
    'FAIL  total',
    'ok    hidden',
    'ok    hidden total',
    'ok    gone',
  ]);
  expect(printed.match(/empty for an admin too/g)).toHaveLength(4);
});
