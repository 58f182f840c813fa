import memoize from 'memoize';
import type { App, ForeignKey, Relation, Table } from './app.js';

/** Everything by which a table's rows point at other rows: its to-one relations and its declared foreign keys. */
export function referencesOf({ relations, foreignKeys }: Pick<Table, 'relations' | 'foreignKeys'>): ForeignKey[] {
  return [...[...relations.values()].filter(({ kind }) => kind === 'to-one'), ...foreignKeys];
}

export interface Referrer {
  readonly child: Table;
  readonly reference: ForeignKey;
}

const referrersByTarget = memoize(
  ({ tables }: App) => {
    const referrers = new Map([...tables.keys()].map((name): [string, Referrer[]] => [name, []]));
    for (const child of tables.values()) {
      for (const reference of referencesOf(child)) referrers.get(reference.target)?.push({ child, reference });
    }
    return referrers;
  },
  { cache: new WeakMap() },
);

/** The references that point at a table. */
export function referencesTo(app: App, table: Table): readonly Referrer[] {
  return referrersByTarget(app).get(table.name) ?? [];
}

/** The references to a table that say what a delete does. */
export function referrersOf(app: App, table: Table): Referrer[] {
  return referencesTo(app, table).filter(({ reference }) => reference.onDelete !== undefined);
}

/** A relation of the table named `owner`, as its target sees it. */
export function reverseOf(owner: string, { from, to, junction }: Relation, name: string): Relation {
  return {
    name,
    kind: junction ? 'many-to-many' : 'to-many',
    target: owner,
    from: to,
    to: from,
    reciprocal: true,
    ...(junction && { junction: { ...junction, fromColumn: junction.toColumn, toColumn: junction.fromColumn } }),
  };
}

const linksByTable = memoize(
  ({ tables }: App) => {
    const links = new Map([...tables.keys()].map((name) => [name, new Map<string, Relation>()]));
    const add = (table: string, relation: Relation): unknown =>
      links.get(table)?.set(`${relation.junction!.sqlName} ${relation.junction!.fromColumn}`, relation);
    for (const { name, relations } of tables.values()) {
      for (const relation of [...relations.values()].filter(({ junction }) => junction)) {
        add(name, relation);
        add(relation.target, reverseOf(name, relation, relation.name));
      }
    }
    return new Map([...links].map(([name, relations]) => [name, [...relations.values()]]));
  },
  { cache: new WeakMap() },
);

/** Each many-to-many relation that links a table's records, from that table's end, even where only the other end names it. */
export function linksOf(app: App, table: Table): readonly Relation[] {
  return linksByTable(app).get(table.name) ?? [];
}
