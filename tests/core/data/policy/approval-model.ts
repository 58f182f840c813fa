import { BulkModel, MAX_ROWS } from './bulk-model.js';
import { Dice } from './dice.js';
import { randomGuard, sampleMixedWorlds, VOCABULARY } from './expression-worlds.js';
import { apply, field, literal } from './expressions.js';
import { RandomExpressions } from './random-expressions.js';
import { KINDS, LINKS, type World } from './worlds.js';

/** The conditions that read nothing but their record. */
const OF_RECORD = new WeakSet();

function randomRule(random: RandomExpressions, kind: string) {
  const { dice } = random;
  const { operations, allow } = randomGuard(random, kind, 0);
  const size = field(kind, 'size', operations.includes('delete') ? 'old' : 'new');
  const ofRecord = apply('$1 >= $2', { ...size, bare: false }, literal(dice.pick(2, 3)));
  OF_RECORD.add(ofRecord);
  const when = dice.pick(apply('not $1', allow), apply('not $1', allow), ofRecord, ofRecord, undefined, undefined);
  return { operations, when, overRows: dice.oneIn(4) ? 1 : undefined, by: ['admin'] };
}

/** It has no guard, row rule or computed field, each of which may give a write a transaction. */
const isBare = ({ index }: World) => index % 2 === 0;

/** Every tool, step and agent has the same rights here, so that one model serves all. Row rules and guards stay. */
export function sampleApprovalWorlds(seed: number, total: number) {
  const worlds = sampleMixedWorlds(seed, { plain: 0, total });
  for (const world of worlds) {
    const dice = Dice.seeded(seed - world.index - 1);
    const random = new RandomExpressions(dice, { ...VOCABULARY, attributes: world.attributes });
    const [items, tags] = world.index % 4 < 2 ? ['cascade', 'set-null'] : ['set-null', 'cascade'];
    world.onDelete = { items, tags };
    if (isBare(world)) world.computed = {};
    for (const kind of KINDS) {
      const rules = world.rules[kind];
      const all = 'authenticated';
      const fields = Object.keys(world.computed[kind] ?? {}).map((name) => ({ field: name, read: all }));
      rules.permissions = { read: all, create: all, update: all, delete: all, fields };
      if (isBare(world)) Object.assign(rules, { guards: [], rowLevelPermissions: {} });
      rules.aiAccess = {
        bulk: { maxRows: MAX_ROWS },
        approval: dice.pick([], [1], [1], [1, 2]).map(() => randomRule(random, kind)),
        limits: dice.oneIn(2) ? [{ operations: randomRule(random, kind).operations, rows: 2, per: '1d' }] : [],
      };
    }
  }
  return worlds;
}

/** The documented rules for approvals and budgets, for a call that an AI causes. */
export class ApprovalModel extends BulkModel {
  /** By each rule's place in the app file, the records that match it. */
  private readonly matched = new Map<string, { overRows: number; causes: Map<string, string> }>();

  /** As `kind id`, the records that match a rule, and those that a rule judged for a link to a deleted record. */
  private readonly matchingRecords = new Set<string>();
  private readonly losingLinks = new Set<string>();

  /** A step with `runAs: system` has an admin's rights, and stays its caller's. */
  constructor(
    world: World,
    private readonly author: string,
    asSystem: boolean,
  ) {
    super(world, asSystem ? 'admin' : author, 'mcp');
    if (asSystem) Object.assign(this, { caller: new BulkModel(world, author, 'mcp').caller });
  }

  override guardsOf(kind: string) {
    const rules = this.world.rules[kind].aiAccess.approval.map((rule: any, index: number) => ({
      ...rule,
      kind,
      allow: rule.when ?? literal(true),
      source: `tables[${kind}${this.world.index}].aiAccess.approval[${index}]`,
    }));
    return [...super.guardsOf(kind), ...rules];
  }

  override judgeDue(only: (due: any) => boolean) {
    const judged = super.judgeDue(only);
    for (const { guard, rows, cause, result } of judged.filter((each) => each.guard.source)) {
      const record = `${guard.kind} ${(rows.old ?? rows.new).id}`;
      if (cause === 'lost link') this.losingLinks.add(record);
      if (result === false) {
        this.events.add(`passes ${cause}`);
        continue;
      }
      const match = this.matched.get(guard.source) ?? { overRows: guard.overRows ?? 0, causes: new Map() };
      this.matched.set(guard.source, match);
      this.matchingRecords.add(record);
      match.causes.set((rows.old ?? rows.new).id, result === null ? 'null' : `${cause}${guard.when ? '' : ' always'}`);
    }
    return judged.filter(({ guard }) => !guard.source);
  }

  override log(kind: string, operation: string, before: any, after: any) {
    super.log(kind, operation, before, after);
    this.changes.at(-1).caller = `token:${this.author}`;
  }

  /** Whether only a budget keeps this call from being one statement, which must then roll itself back to be held. */
  fitsOneStatement({ kind, verb, args }: any) {
    const rules = this.guardsOf(kind).filter(({ operations }) => operations.includes(verb));
    const isPlain = verb !== 'delete' && !(LINKS[kind] && LINKS[kind].name in args.data);
    return isBare(this.world) && isPlain && rules.every(({ when }) => OF_RECORD.has(when));
  }

  /** The rules that hold the call. */
  holdingRules() {
    return [...this.matched].flatMap(([source, { overRows, causes }]) => {
      if (overRows > 0) this.events.add(causes.size > overRows ? 'over its rows' : 'within its rows');
      if (causes.size <= overRows) return [];
      for (const cause of causes.values()) this.events.add(`holds ${cause}`);
      return source;
    });
  }

  /** What a request shows: the change rows, and each matching record that stays and loses a link. */
  shownChanges() {
    const losing = KINDS.flatMap((kind) =>
      this.world.rows[kind]!.filter(
        ({ id, deleted }) =>
          !deleted && this.losingLinks.has(`${kind} ${id}`) && this.matchingRecords.has(`${kind} ${id}`),
      ).map(({ id }) => ({ table: kind + this.world.index, id, operation: 'update' })),
    );
    return [...this.changes, ...losing];
  }

  /** By table, the rows that count against its budget. */
  spending() {
    return KINDS.flatMap((kind) => {
      const [limit] = this.world.rules[kind].aiAccess.limits;
      const table = kind + this.world.index;
      const counted = this.changes.filter((each) => each.table === table && limit?.operations.includes(each.operation));
      return counted.length > 0 ? { budget: `${this.author} ${table}`, rows: counted.length, most: limit.rows } : [];
    });
  }
}
