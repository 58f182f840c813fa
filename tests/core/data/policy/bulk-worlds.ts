import type { BulkCall } from './bulk-model.js';
import { apply, field, literal, type Expression } from './expressions.js';
import { KINDS, OWNERS, WORDS, type World } from './worlds.js';

// Chance seldom makes a world in which several writes pass and their order matters. These are such worlds on any seed.

const IDS = [1, 2, 3, 4, 5, 6, 7, 8, 9];
const isNot = (value: Expression, number: number) => apply('$1 is distinct from $2', value, literal(number));
const old = (kind: string, path: string) => field(kind, path, 'old');
const guard = (operations: string[], allow: Expression) => [{ operations, allow, message: 'A guard refuses.' }];

/** A team other than this one has the same size. */
function hasTwin(id: Expression, size: Expression) {
  const other = (name: string) => field('teams', name, 'other');
  const where = apply('$1 and $2', apply('$1 <> $2', other('id'), id), apply('$1 = $2', other('size'), size));
  return apply('exists ($1)', { op: 'select', kind: 'teams', alias: 'other', column: other('id'), where });
}

const PLANS: { onDelete: World['onDelete']; rules: World['rules'] }[] = [
  // Every check keeps to the rows that go with one team.
  {
    onDelete: { items: 'cascade', tags: 'cascade' },
    rules: {
      teams: { rowLevelPermissions: { write: { when: isNot(field('teams', 'size'), 0) } } },
      items: {
        rowLevelPermissions: { follow: 'team' },
        guards: guard(['delete'], isNot(old('items', 'team.size'), 3)),
      },
      tags: { rowLevelPermissions: { delete: { when: isNot(field('tags', 'origin.size'), 2) } } },
    },
  },
  // A guard reads the other records of its table.
  {
    onDelete: { items: 'set-null', tags: 'restrict' },
    rules: {
      teams: { guards: guard(['update', 'delete'], hasTwin(old('teams', 'id'), old('teams', 'size'))) },
      tags: { permissions: { fields: [{ field: 'name', read: ['admin'], mask: literal('ash') }] } },
    },
  },
  // A guard in the cascade reads the other matches.
  {
    onDelete: { items: 'cascade', tags: 'cascade' },
    rules: {
      items: { guards: guard(['delete'], hasTwin(old('items', 'team'), old('items', 'team.size'))) },
      tags: { aiAccess: { operations: ['read', 'list', 'update'] } },
    },
  },
  // An item's last tag cannot be taken.
  {
    onDelete: { items: 'restrict', tags: 'set-null' },
    rules: {
      items: {
        rowLevelPermissions: { read: { when: apply('$1 <> $2', field('items', 'id'), literal('9')) } },
        guards: guard(['update'], apply('$1 >= $2', apply('cardinality($1)', old('items', 'tags.id')), literal(2))),
      },
    },
  },
];

function rows(more = (_id: number) => ({})) {
  return IDS.map((id) => {
    const values = { name: WORDS[id % 4], size: id % 4, owner: OWNERS[id % 3] };
    return { id: String(id), ...values, deleted: false, ...more(id) };
  });
}

/** They take the indexes from `first` on. */
export const orderedWorlds = (first: number): World[] =>
  PLANS.map(({ onDelete, rules }, place) => ({
    index: first + place,
    onDelete,
    rules: Object.fromEntries(
      KINDS.map((kind) => [
        kind,
        { permissions: { fields: [] }, rowLevelPermissions: {}, aiAccess: {}, ...rules[kind] },
      ]),
    ),
    rows: {
      teams: rows(),
      items: rows((id) => ({ team: String(id), tags: [String(id), String((id % 9) + 1)] })),
      tags: rows((id) => ({ origin: id % 3 ? null : String(id - 1) })),
    },
    declaredTwice: false,
    attributes: [],
    computed: {},
    defaults: {},
  }));

const UPDATES: [string, BulkCall['set']][] = [
  ['teams', { size: { value: 7 } }],
  ['items', { team: { value: '1' } }],
  ['items', { team: { value: '4' } }],
  ['tags', { name: { value: 'ash' } }],
];

/** Each delete and a few updates, of each two records. */
export const CALLS_ON_PAIRS: BulkCall[] = IDS.flatMap((second) =>
  IDS.slice(0, second - 1).flatMap((first) => {
    const both = { filter: [{ field: 'id', op: 'in', values: [String(first), String(second)] }], dryRun: false };
    return [
      ...KINDS.map((kind): BulkCall => ({ ...both, kind, verb: 'delete', set: {} })),
      ...UPDATES.map(([kind, set]): BulkCall => ({ ...both, kind, verb: 'update', set })),
    ];
  }),
);
