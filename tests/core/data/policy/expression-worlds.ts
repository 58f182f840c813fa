import { Dice } from './dice.js';
import { apply, field, literal, type Expression } from './expressions.js';
import { RandomExpressions, type Vocabulary } from './random-expressions.js';
import { isToMany, pointersOf, SCHEMA, type Schema } from './schema.js';
import { stepsIn } from './sources.js';
import { KINDS, OWNERS, sampleWorlds, WORDS, type ComputedField, type World } from './worlds.js';

const IDS = ['1', '2', '3', '4', '5'];
export const VOCABULARY: Omit<Vocabulary, 'attributes'> = {
  schema: SCHEMA,
  types: ['text', 'text', 'text', 'integer', 'integer', 'integer', ...KINDS],
  literals: { text: [...WORDS, ...OWNERS], integer: [0, 1, 2, 3], teams: IDS, items: IDS, tags: IDS },
  callerValues: { text: ['id', 'id', 'id', 'email', 'region'], integer: ['level', 'level', 'id'], teams: ['level'] },
};
const about = (kind: string) => [{ row: 'this', kind }];

/** One for each type. A later one may use those before it. */
export function addAttributes(random: RandomExpressions, types: string[]) {
  for (const type of types) {
    const query = random.select(type, [], 1);
    random.vocabulary.attributes.push({ op: 'attribute', name: `my_${type}`, type, query });
  }
}

/** Expressions take the place of most rule objects, and many tables follow their parent. */
export function randomRowRules(random: RandomExpressions, kind: string, objects?: Record<string, any>) {
  const { dice, vocabulary } = random;
  const parents = pointersOf(vocabulary.schema, kind).filter(({ target }) => target !== kind);
  const follow = parents.length > 0 && dice.oneIn(2) ? dice.pick(...parents).name : undefined;
  const rules = ['read', 'write', 'create', 'delete'].map((key) => {
    if (objects && dice.oneIn(5)) return [key, objects[key]];
    const isStated = (key === 'read' && !follow) || dice.oneIn(key === 'write' ? 2 : 4);
    const when = () => apply('$1 or $2', random.condition(about(kind)), random.aboutCaller(about(kind)));
    return [key, isStated ? { when: when() } : undefined];
  });
  return { follow, ...Object.fromEntries(rules) };
}

const GUARDED_OPERATIONS = [
  ['create'],
  ['update'],
  ['delete'],
  ['create', 'update'],
  ['update', 'delete'],
  ['create', 'update', 'delete'],
];

export function randomGuard(random: RandomExpressions, kind: string, place: number) {
  const { dice } = random;
  const operations = dice.pick(...GUARDED_OPERATIONS);
  // `old` is null on a create and `new` on a delete, so a guard that read them often would seldom let those pass.
  const reads = (unless: string) => !operations.includes(unless) || (operations.length > 1 && dice.oneIn(3));
  const names = [...(reads('create') ? ['old'] : []), ...(reads('delete') ? ['new'] : [])];
  const rows = (names.length > 0 ? names : ['old', 'new']).map((row) => ({ row, kind }));
  const allow = apply('$1 or $2', random.condition(rows), random.condition(rows, 0));
  return { operations, allow, message: `Guard ${place} of ${kind} refuses.` };
}

/** Reads nothing but the field itself. */
function plainMask(dice: Dice, kind: string, name: string): Expression {
  const own = field(kind, name);
  const templates = name === 'size' ? (['$1 % 2', '$1 + $2'] as const) : (['left($1, 3)', '$1 || $2'] as const);
  const other = literal(name === 'size' ? 1 : ' cedar');
  return apply(dice.pick(...templates, 'coalesce($1, $2)'), own, other);
}

/** The loader refuses a role's mask that would show a field from behind its mask for AI, so those are chosen first. */
function addMasks(random: RandomExpressions, { rules }: World) {
  const { dice } = random;
  const fields = KINDS.flatMap((kind) => Object.keys(SCHEMA[kind]!.fields).map((name) => ({ kind, name })));
  const rarity = dice.pick(2, 3, 8);
  const maskOf = (kind: string, name: string) =>
    dice.oneIn(2) ? plainMask(dice, kind, name) : random.value(SCHEMA[kind]!.fields[name]!, about(kind));

  for (const { kind, name } of fields.filter(() => dice.oneIn(rarity))) {
    const { aiAccess } = rules[kind];
    const isListed = aiAccess?.whitelistFields?.includes(name) ?? Boolean(aiAccess);
    if (isListed) aiAccess.masks = { ...aiAccess.masks, [name]: maskOf(kind, name) };
  }
  for (const { kind, name } of fields.filter(() => dice.oneIn(rarity))) {
    const chosen = maskOf(kind, name);
    const showsTooMuch = stepsIn(chosen).some((step) => rules[step.kind].aiAccess?.masks?.[step.name]);
    const mask = showsTooMuch ? plainMask(dice, kind, name) : chosen;
    const { permissions } = rules[kind];
    const others = permissions.fields.filter((rule: any) => rule.field !== name);
    permissions.fields = [...others, { field: name, read: [dice.pick('member', 'clerk', 'admin')], mask }];
  }
}

function randomComputedField(random: RandomExpressions, kind: string, type: 'text' | 'integer'): ComputedField {
  const { dice } = random;
  const relations = Object.entries(SCHEMA[kind]!.relations);
  const [relationshipField, relation] = dice.pick(...relations);
  const relatedField = type === 'text' ? dice.pick('name', 'owner') : 'size';
  const across = (name: string) => field(kind, `${relationshipField}.${name}`);

  if (dice.oneIn(4) || (isToMany(relation) && type === 'text')) {
    const formula = random.value(type, about(kind));
    return { keys: { type: 'formula', formula, resultType: type }, expression: formula };
  }
  if (!isToMany(relation))
    return { keys: { type: 'lookup', relationshipField, relatedField }, expression: across(relatedField) };
  if (dice.oneIn(2))
    return { keys: { type: 'count', relationshipField }, expression: apply('count($1)', across('id')) };
  const [aggregation, template] = dice.pick(
    ['SUM', 'coalesce(sum($1), 0)'],
    ['SUM', 'coalesce(sum($1), 0)'],
    ['MIN', 'min($1)'],
    ['MAX', 'max($1)'],
    ['COUNT', 'count($1)'],
  );
  return {
    keys: { type: 'rollup', relationshipField, relatedField, aggregation },
    expression: apply(template!, across(relatedField)),
  };
}

const COMPUTED_TYPES = { label: 'text', score: 'integer' } as const;

function addComputedFields(random: RandomExpressions, kind: string, world: World) {
  const { permissions, aiAccess } = world.rules[kind];
  world.computed[kind] = {};
  for (const [name, type] of Object.entries(COMPUTED_TYPES)) {
    const computed = randomComputedField(random, kind, type);
    world.computed[kind][name] = computed;
    aiAccess?.whitelistFields?.push(name);
    if (!random.dice.oneIn(4)) continue;
    computed.keys.runAs = 'system';
    permissions.fields.push({ field: name, read: random.dice.pick('authenticated', ['member', 'viewer']) });
  }
}

/** The worlds of rule objects cover inheritance and narrow grants. Here most tables are open, so that calls get far. */
function tableRules(dice: Dice, { permissions, aiAccess }: any) {
  if (dice.oneIn(4)) return { permissions: { fields: [], ...permissions, inherit: false }, aiAccess };
  const read = dice.oneIn(5) ? ['member', 'viewer'] : undefined;
  const operations = dice.oneIn(4) ? ['read', 'list', 'create', 'update'] : undefined;
  return { permissions: { read, fields: [] }, aiAccess: { operations } };
}

const WITH_COMPUTED: Schema = Object.fromEntries(
  KINDS.map((kind) => [kind, { ...SCHEMA[kind]!, fields: { ...SCHEMA[kind]!.fields, ...COMPUTED_TYPES } }]),
);

function withExpressions(world: World, dice: Dice): World {
  const random = new RandomExpressions(dice, { ...VOCABULARY, attributes: world.attributes });
  addAttributes(random, ['teams', 'text', 'integer']);
  for (const kind of KINDS) {
    const rules = world.rules[kind];
    Object.assign(rules, tableRules(dice, rules));
    addComputedFields(random, kind, world);
    world.defaults[kind] = dice.pick(undefined, 'id', 'region', 'region', 'email');
  }
  addMasks(random, world);
  for (const kind of ['items', 'tags']) world.onDelete[kind] ??= dice.pick('cascade', 'set-null');

  const readingComputed = new RandomExpressions(dice, { ...random.vocabulary, schema: WITH_COMPUTED });
  const either = () => dice.pick(random, random, readingComputed);
  for (const kind of KINDS) {
    const rules = world.rules[kind];
    rules.rowLevelPermissions = randomRowRules(either(), kind, rules.rowLevelPermissions);
    rules.guards = dice.pick([], [1], [1], [1, 2], [1, 2]).map((place) => randomGuard(either(), kind, place));
  }
  return world;
}

/** The first `plain` worlds have only rule objects. The rest have expressions wherever an app file can. */
export const sampleMixedWorlds = (seed: number, { plain, total }: { plain: number; total: number }) =>
  sampleWorlds(seed, total).map((world) =>
    world.index < plain ? world : withExpressions(world, Dice.seeded(seed + world.index)),
  );
