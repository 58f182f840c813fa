import { LRUCache } from 'lru-cache';
import memoize from 'memoize';
import type { Database } from '../../database/database.js';
import type { App, Table } from '../../model/app.js';
import { mayBeView } from '../../model/queries/compile.js';
import { OPERATOR_NAMES } from '../../model/queries/operators.js';
import type { CallContext } from '../context.js';

/** What a caller's SQL depends on, and the app file does not say. */
export interface DatabaseFacts {
  /** The session's own without the schemas that define operators. Null if none does. */
  readonly searchPath: string | null;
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
    array(select n.nspname || '.' || c.relname from pg_class c join pg_namespace n on n.oid = c.relnamespace
      where c.relkind = 'v' and n.nspname !~ '^(pg_|information_schema$)') as views`;

async function readFacts(database: Database): Promise<DatabaseFacts> {
  const [found] = await database.query<{ searchPath: string | null; views: string[] }>(FACTS, [OPERATOR_NAMES]);
  const views = new Set(found!.views);
  const isView = (table: Table): boolean => mayBeView(table) && views.has(`${table.schema}.${table.sqlName}`);
  return { searchPath: found!.searchPath, isView };
}

/** By app, since a reload may adopt a view that was made a moment ago. */
const cacheOf = memoize(
  (_app: App, database: Database) =>
    new LRUCache<'facts', DatabaseFacts>({ max: 1, ttl: KEPT_MS, fetchMethod: () => readFacts(database) }),
  { cache: new WeakMap() },
);

export const factsOf = ({ app, core }: CallContext): Promise<DatabaseFacts> =>
  cacheOf(app, core.database).forceFetch('facts');
