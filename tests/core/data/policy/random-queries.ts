import type { Dice } from './dice.js';
import { WORDS } from './worlds.js';

/** `unseen` are values that it has for no row that the caller can see, and if possible for one that is hidden. */
export type Column = { sql: string; unseen: (string | number)[] };
export type Source = { sql: string; numbers: Column[]; texts: Column[] };
export type QueryTable = { name: string; numbers: Column[]; texts: Column[] };

const computed = (sql: string): Column => ({ sql, unseen: [-99] });

/**
 * Queries with a trap in any clause: an expression that fails only for a value that the caller cannot see. So no plan
 * over the caller's own rows springs it, and the outcome does not depend on the plan.
 */
export class RandomQueries {
  /** The kinds of syntax in the queries so far. */
  readonly used = new Set<string>();
  private names = 0;

  constructor(
    private readonly dice: Dice,
    private readonly tables: QueryTable[],
  ) {}

  private oneOf<Value>(choices: Record<string, () => Value>) {
    const name = this.dice.pick(...Object.keys(choices));
    this.used.add(name);
    return choices[name]!();
  }

  private number = (scope: Source[]) => this.dice.pick(...this.dice.pick(...scope).numbers);
  private text = (scope: Source[]) => this.dice.pick(...this.dice.pick(...scope).texts);

  /** A whole number. */
  private trap(scope: Source[]): string {
    const { dice } = this;
    const [number, text] = [this.number(scope), this.text(scope)];
    const [value, word] = [dice.pick(...number.unseen), dice.pick(...text.unseen)];
    const isUnseen = dice.pick(`${number.sql} = ${value}`, `${text.sql} = '${word}'`);
    return this.oneOf({
      division: () => `(12 / (${number.sql} - (${value})))`,
      cast: () => `(case when ${isUnseen} then 'x' else '1' end)::int`,
      overflow: () => `((${isUnseen})::int + 2147483647 - 2147483645)`,
      'negative length': () => `length(substr('abc', 1, 1 - 2 * (${isUnseen})::int))`,
      'two rows': () => `(select 1 union all select 2 where ${isUnseen})`,
    });
  }

  /** It fails with no operator or function that could. */
  private quietTrap(scope: Source[]) {
    const { sql, unseen } = this.number(scope);
    const isUnseen = `${sql} = ${this.dice.pick(...unseen)}`;
    return this.oneOf({
      'too large for a float': () => `case when ${isUnseen} then 1e400 else 1 end > 0::float8`,
      'too late for a timestamp': () =>
        `coalesce(case when ${isUnseen} then date '5000000-01-01' end, now()) > '2000-01-01'`,
      'float from a literal': () =>
        `case when ${isUnseen} then 1e400 else 1 end > ${this.dice.pick("abs('0')", "+ '0'")}`,
      'bad bytes': () => `length('\\xff', case when ${isUnseen} then 'UTF8' else 'LATIN1' end) > 0`,
      'no equality': () => `(case when ${isUnseen} then '{1}'::json[] end = '{1}'::json[]) is null`,
      'negative limit': () => `exists (select from (select 1 limit case when ${isUnseen} then -1 end) one)`,
    });
  }

  private value = (scope: Source[]) => (this.dice.oneIn(2) ? this.trap(scope) : this.number(scope).sql);

  private condition(scope: Source[], depth: number): string {
    const { dice } = this;
    const sign = dice.pick('=', '<>', '<>', '<=', '>=');
    const inner = (use: (source: Source, where: string) => string) => () => {
      const source = this.source(depth - 1);
      return use(source, this.condition(dice.oneIn(2) ? [source] : [source, ...scope], depth - 1));
    };
    return this.oneOf({
      comparison: () => `${this.value(scope)} ${sign} ${dice.pick(0, 1, 2, 3)}`,
      'two values': () => `${this.value(scope)} ${sign} ${this.value(scope)}`,
      pattern: () => `${this.text(scope).sql} ${dice.pick('like', '!~', '>=')} '${dice.pick(...WORDS)}'`,
      'quiet trap': () => this.quietTrap(scope),
      ...(depth > 0 && {
        and: () => `${this.condition(scope, depth - 1)} and ${this.condition(scope, depth - 1)}`,
        or: () => `(${this.condition(scope, depth - 1)} or not ${this.condition(scope, depth - 1)})`,
        exists: inner(({ sql }, where) => `${dice.pick('', 'not ')}exists (select from ${sql} where ${where})`),
        in: inner(
          (source, where) =>
            `${this.value(scope)} ${dice.pick('in', 'in', 'not in', '> all')} (select ${this.value([source])} from ${source.sql} where ${where})`,
        ),
        scalar: inner(
          (source, where) =>
            `${this.value(scope)} ${sign} (select max(${this.value([source])}) from ${source.sql} where ${where})`,
        ),
      }),
    });
  }

  private table(): Source {
    const { name, numbers, texts } = this.dice.pick(...this.tables);
    const alias = `r${++this.names}`;
    const qualified = (column: Column) => ({ ...column, sql: `${alias}.${column.sql}` });
    return { sql: `${name} ${alias}`, numbers: numbers.map(qualified), texts: texts.map(qualified) };
  }

  private from(depth: number, outer: Source[] = []) {
    const scope = [this.source(depth)];
    let { sql } = scope[0]!;
    while (scope.length < 3 && this.dice.oneIn(2)) {
      const isLateral = depth > 0 && this.dice.oneIn(4);
      const next = isLateral ? this.derived(depth - 1, [...scope, ...outer]) : this.source(depth - 1);
      const type = this.dice.pick('inner', 'left', ...(isLateral ? [] : ['right', 'full']));
      // A full join needs an equality between its sides.
      const left = type === 'full' ? this.number(scope).sql : this.value(scope);
      const key = `${left} = ${type === 'full' ? this.number([next]).sql : this.value([next])}`;
      scope.push(next);
      this.used.add(isLateral ? 'lateral' : `${type} join`);
      const more = type !== 'full' && this.dice.oneIn(2) ? ` and ${this.condition(scope, 0)}` : '';
      sql += ` ${type} join ${isLateral ? 'lateral ' : ''}${next.sql} on ${key}${more}`;
    }
    const where = this.dice.oneIn(5) ? '' : ` where ${this.condition([...scope, ...outer], depth)}`;
    return { scope, sql: `from ${sql}${where}` };
  }

  /** Of a number that is passed on, one that is computed, and a text. */
  private select(depth: number, outer: Source[]): { sql: string; number: Column; text: Column } {
    const { scope, sql: from } = this.from(depth, outer);
    const [number, text, value] = [this.number(scope), this.text(scope), this.value(scope)];
    const columns = (second: string) => `${number.sql} as a, ${second} as b, ${text.sql} as c ${from}`;
    const sql = this.oneOf({
      plain: () => `select ${columns(value)}`,
      distinct: () => `select distinct ${columns(value)}`,
      limit: () => `select ${columns(value)} order by 2, 1, 3 limit 4`,
      group: () => `select ${columns(`sum(${value}) filter (where ${this.condition(scope, 0)})::int`)} group by 1, 3`,
      having: () =>
        `select ${columns('count(*)')} group by 1, 3 having ${this.condition([{ sql: '', numbers: [number], texts: [text] }], 0)}`,
      window: () =>
        `select ${columns(`(sum(${value}) over (partition by ${this.value(scope)} order by ${number.sql}))::int`)}`,
      cte: () => `with w as ${this.dice.pick('', 'materialized')} (select ${columns(value)}) select * from w`,
      recursive: () =>
        `with recursive w as (select ${columns(`${value}::int`)} union select a, b / 2, c from w) select * from w`,
    });
    return { sql, number, text };
  }

  private derived(depth: number, outer: Source[] = []): Source {
    const parts = [this.select(depth, outer), ...(this.dice.oneIn(4) ? [this.select(0, outer)] : [])];
    const operator = this.dice.pick('union all', 'union all', 'union', 'intersect', 'except');
    if (parts.length > 1) this.used.add(operator);
    const alias = `r${++this.names}`;
    const passed = (name: string, [first, second = first]: Column[]): Column => ({
      sql: `${alias}.${name}`,
      unseen: [...first!.unseen.filter((value) => second!.unseen.includes(value)), -99],
    });
    return {
      sql: `(${parts.map(({ sql }) => `(${sql})`).join(` ${operator} `)}) ${alias}`,
      numbers: [
        passed(
          'a',
          parts.map(({ number }) => number),
        ),
        computed(`${alias}.b`),
      ],
      texts: [
        passed(
          'c',
          parts.map(({ text }) => text),
        ),
      ],
    };
  }

  private source = (depth: number) => (depth > 0 && this.dice.oneIn(2) ? this.derived(depth - 1) : this.table());

  /** Some divide by a value of their result, which fails under every plan or under none. */
  query() {
    const { scope, sql: from } = this.from(this.dice.pick(0, 1, 1, 2));
    const last = this.dice.oneIn(6) ? `6 / (${this.number(scope).sql} - 1)` : this.value(scope);
    return `select ${this.number(scope).sql}::int, ${this.text(scope).sql}, (${last})::int ${from} order by 1, 2, 3 limit 500`;
  }
}
