/** Each caller sees only its own notes, so a reply that went astray shows. */
export const CALLERS = ['north', 'east', 'south', 'west'] as const;

const ownNotes = { when: { field: 'owner', operator: 'eq', value: '$currentUser.id' } };

export const APP = {
  name: 'chaos',
  auth: { strategies: [{ type: 'emailAndPassword' }], roles: CALLERS.map((name) => ({ name })) },
  tables: [
    {
      name: 'notes',
      fields: [
        { name: 'marker', type: 'single-line-text', indexed: true },
        { name: 'owner', type: 'created-by' },
      ],
      rowLevelPermissions: { read: ownNotes },
      aiAccess: true,
    },
  ],
};

/** Call number `n` is made by this caller, who also owns seeded note `n`. */
export function callerOf(n: number): string {
  return CALLERS[n % CALLERS.length]!;
}

export function tokenOf(caller: string): string {
  return `chaos-token-${caller}-`.padEnd(40, 'x');
}

export function seedSql(notes: number): string {
  return `
    insert into notes (marker, owner)
    select 'seed-' || n, 'token:' || ('{${CALLERS.join()}}'::text[])[n % ${CALLERS.length} + 1]
    from generate_series(1, ${notes}) as n order by n;
    analyze notes`;
}
