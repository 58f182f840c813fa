import { LRUCache } from 'lru-cache';
import memoize from 'memoize';
import { PosternError } from '../../../../shared/errors.js';
import type { Database } from '../../database/database.js';
import type { App, Field, Table } from '../../model/app.js';
import { OPERATOR_NAMES } from '../../model/queries/operators.js';
import { mayBeView } from '../../model/queries/seals.js';
import type { Node } from '../../model/tree/nodes.js';
import { nodesOf } from '../../model/tree/rewrite.js';
import type { CallContext } from '../context.js';

/** What a caller's SQL depends on, and the app file does not say. */
export interface DatabaseFacts {
  /** The session's own without the schemas that define operators. Null if none does. */
  readonly searchPath: string | null;
  /** The schemas that it leaves out. */
  readonly leftOut: readonly string[];
  readonly isView: (table: Table) => boolean;
}

/** The database may be changed under a running core. */
const KEPT_MS = 10_000;

/** `in`, `between`, `case` and their like have no place for a schema, and find their operator by the search path. */
const FACTS = `
  with path as (
    select name, place, exists (
      select from pg_operator o join pg_namespace n on n.oid = o.oprnamespace
      where n.nspname = name and name <> 'pg_catalog' and o.oprname::text = any ($1::text[]) and not exists (
        select from pg_depend where classid = 'pg_operator'::regclass and objid = o.oid and deptype = 'e')
    ) as has_operators
    from unnest(current_schemas(false)) with ordinality listed (name, place))
  select
    (select coalesce(string_agg(quote_ident(name), ',' order by place) filter (where not has_operators), '')
      from path having bool_or(has_operators)) as "searchPath",
    array(select quote_ident(name) from path where has_operators) as "leftOut",
    array(select n.nspname || '.' || c.relname from pg_class c join pg_namespace n on n.oid = c.relnamespace
      where c.relkind = 'v' and n.nspname !~ '^(pg_|information_schema$)') as views`;

async function readFacts(database: Database): Promise<DatabaseFacts> {
  const [found] = await database.query<Omit<DatabaseFacts, 'isView'> & { views: string[] }>(FACTS, [OPERATOR_NAMES]);
  const views = new Set(found!.views);
  const isView = (table: Table): boolean => mayBeView(table) && views.has(`${table.schema}.${table.sqlName}`);
  return { ...found!, isView };
}

/** By app, since a reload may adopt a view that was made a moment ago. */
const cacheOf = memoize(
  (_app: App, database: Database) =>
    new LRUCache<'facts', DatabaseFacts>({ max: 1, ttl: KEPT_MS, fetchMethod: () => readFacts(database) }),
  { cache: new WeakMap() },
);

export const factsOf = ({ app, core }: CallContext): Promise<DatabaseFacts> =>
  cacheOf(app, core.database).forceFetch('facts');

/** Off the search path, `citext` would quietly compare as `text` does. */
export function checkOperatorsInReach(tree: Node, { leftOut }: DatabaseFacts): void {
  for (const node of leftOut.length > 0 ? nodesOf(tree) : []) {
    if (node.kind !== 'field') continue;
    const { name, type } = node.field as Field;
    const schema = (type.element ?? type).operators?.schema;
    if (schema === undefined || !leftOut.includes(schema)) continue;
    throw new PosternError(
      'failed',
      `A query cannot use ${name} on this database. Use the list tool, or ask an operator.`,
    ).because(
      `Its type's operators are in the schema ${schema}, beside some of the database's own, which a query must not reach. Move those to another schema.`,
    );
  }
}
