import type { Action, App, Field, ForeignKey, Relation, Table } from '../../model/app.js';
import { referencesTo, type Referrer } from '../../model/references.js';

/** Something done to a table's records. */
export interface TableAction {
  readonly table: string;
  readonly action: Action;
  /** The fields and relations that a create or an update may write. Absent for any. */
  readonly fields?: readonly string[];
}

const sharesJunction = (one: Relation, other: Relation): boolean =>
  one.junction !== undefined && one.junction.sqlName === other.junction?.sqlName;

/** What a reference's `onDelete` or `onUpdate` does to the rows that hold it. */
function effectOn({ child, reference }: Referrer, parent: Table, { action, fields }: TableAction): TableAction[] {
  const mayChange = (field: Field): boolean => !parent.key.includes(field) && (fields?.includes(field.name) ?? true);
  let rule: ForeignKey['onDelete'];
  if (action === 'delete') rule = reference.onDelete;
  else if (action === 'update' && reference.to.some(mayChange)) rule = reference.onUpdate;
  if (rule !== 'cascade' && rule !== 'set-null') return [];
  if (action === 'delete' && rule === 'cascade') return [{ table: child.name, action }];
  return [{ table: child.name, action: 'update', fields: reference.from.map(({ name }) => name) }];
}

/** The operation, and then all that it can lead to through references. */
export function withCascades(app: App, first: TableAction): TableAction[] {
  // A map's iterator also visits what is added meanwhile, and the keys end cycles.
  const reached = new Map([['', first]]);
  for (const operation of reached.values()) {
    const table = app.tables.get(operation.table);
    for (const referrer of table ? referencesTo(app, table) : []) {
      for (const effect of effectOn(referrer, table!, operation)) reached.set(JSON.stringify(effect), effect);
    }
  }
  return [...reached.values()];
}

/** The lists of links, at the other end, that the operation can add to or remove from. */
export function linksChangedBy(app: App, { table, action, fields }: TableAction): { owner: Table; link: Relation }[] {
  if (action === 'read') return [];
  const own = [...(app.tables.get(table)?.relations.values() ?? [])];
  const written = own.filter(({ name }) => fields?.includes(name) ?? true);
  const changes = (link: Relation): boolean =>
    link.kind === 'many-to-many' &&
    link.target === table &&
    (action === 'delete' || written.some((each) => sharesJunction(each, link)));
  return [...app.tables.values()].flatMap((owner) =>
    [...owner.relations.values()].filter(changes).map((link) => ({ owner, link })),
  );
}
