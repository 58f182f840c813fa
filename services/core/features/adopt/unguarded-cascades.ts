import { columnsOf } from '../../data/schema/constraints.js';
import type { Database } from '../../database/database.js';
import { columnNames } from '../../database/sql-text.js';
import type { App, Table } from '../../model/app.js';
import { deletedMark } from '../../model/field-rules.js';
import { everyGuard, guardsOn, isOverseen } from '../../model/guards.js';
import { referencesOf } from '../../model/references.js';
import { readCatalog } from './existing-tables.js';

// Postern runs the cascades that the app file declares, under guards. PostgreSQL runs any others unseen.

type KeyAction = 'cascade' | 'set-null' | null;

interface ForeignKey {
  readonly name: string;
  /** As `schema.table`. */
  readonly child: string;
  readonly parent: string;
  readonly columns: readonly string[];
  readonly parentColumns: readonly string[];
  readonly onDelete: KeyAction;
  readonly onUpdate: KeyAction;
}

/** What happens to some rows of a table. */
interface Event {
  readonly table: string;
  /** Those that change. A delete has none. */
  readonly columns?: readonly string[];
}

const tableOf = (id: string): string => `(select nspname || '.' || relname from pg_class c
  join pg_namespace n on n.oid = relnamespace where c.oid = coalesce(pg_partition_root(${id})::oid, ${id}))`;
const actionOf = (type: string): string =>
  `case when ${type} = 'c' then 'cascade' when ${type} in ('n', 'd') then 'set-null' end`;

const FOREIGN_KEYS = `
  select conname as name, ${tableOf('conrelid')} as child, ${tableOf('confrelid')} as parent,
    to_json(${columnNames('conrelid', 'conkey')}) as columns, to_json(${columnNames('confrelid', 'confkey')}) as "parentColumns",
    ${actionOf('confdeltype')} as "onDelete", ${actionOf('confupdtype')} as "onUpdate"
  from pg_constraint where contype = 'f' and conparentid = 0 order by conname`;

const sqlNameOf = ({ schema, sqlName }: Table): string => `${schema}.${sqlName}`;

function writesTo(table: Table): Event[] {
  if (table.readOnly || table.key.length === 0) return [];
  const columns = columnsOf([...table.fields.values()].filter((field) => !table.key.includes(field)));
  return [{ table: sqlNameOf(table), columns }, ...(deletedMark(table) ? [] : [{ table: sqlNameOf(table) }])];
}

function actionOn(key: ForeignKey, { table, columns }: Event): KeyAction {
  if (key.parent !== table) return null;
  if (!columns) return key.onDelete;
  return key.parentColumns.some((column) => columns.includes(column)) ? key.onUpdate : null;
}

function declares(child: Table, parent: Table, key: ForeignKey, cause: Event): boolean {
  const isKey = sqlNameOf(child) === key.child && child.key.length > 0;
  return referencesOf(child).some(
    ({ target, from, onDelete, onUpdate }) =>
      isKey &&
      target === parent.name &&
      `${columnsOf(from).sort()}` === `${key.columns.toSorted()}` &&
      (cause.columns ? onUpdate === 'set-null' && key.onUpdate === 'set-null' : onDelete === key.onDelete),
  );
}

function* problemsFrom(
  origin: Table,
  write: Event,
  tables: readonly Table[],
  keys: readonly ForeignKey[],
): Generator<string> {
  // A map's iterator also visits what is added meanwhile, and its keys end cycles.
  const events = new Map([['', write]]);
  for (const cause of events.values()) {
    for (const key of keys) {
      const action = actionOn(key, cause);
      if (!action) continue;
      const deletes = !cause.columns && action === 'cascade';
      const isDeclaredBy = (child: Table): boolean => cause === write && declares(child, origin, key, cause);
      const effect = { table: key.child, columns: deletes ? undefined : key.columns };
      if (!tables.some(isDeclaredBy)) events.set(JSON.stringify(effect), effect);
      // A row that follows its parent's new value still points at the same record.
      if (cause.columns && action === 'cascade') continue;
      for (const child of tables.filter((table) => sqlNameOf(table) === key.child && !isDeclaredBy(table))) {
        const change = deletes ? 'delete' : 'update';
        const isGuarded = guardsOn(child, change).length > 0;
        if (!isGuarded && !isOverseen(child, change)) continue;
        const setting = `${cause.columns ? 'onUpdate' : 'onDelete'}: ${action}`;
        const remedy =
          cause === write
            ? `Declare that relationship with ${setting}`
            : `Add ${cause.table} and the relationships on the way`;
        yield `${child.name}: ${write.columns ? 'an update' : 'a delete'} in ${origin.name} would ${deletes ? 'delete' : 'change'} its rows past its ${isGuarded ? 'guards' : 'approval rules and limits'}, through the foreign key ${key.name}. ${remedy}, or make ${origin.name} readOnly`;
      }
    }
  }
}

/** Each way in which a write through Postern would have PostgreSQL delete or clear rows that have guards, approval rules or limits. */
export async function unguardedCascades(database: Database, { tables }: App): Promise<string[]> {
  const adopted = [...tables.values()].filter(({ origin }) => origin === 'adopted');
  if (adopted.every((table) => everyGuard(table).length + table.budgets.length === 0)) return [];
  const keys = await readCatalog<ForeignKey>(database, FOREIGN_KEYS, []);
  const problems = adopted.flatMap((origin) =>
    writesTo(origin).flatMap((write) => [...problemsFrom(origin, write, adopted, keys)]),
  );
  return [...new Set(problems)];
}
