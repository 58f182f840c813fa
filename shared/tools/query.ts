import type { Catalog } from '../catalog.js';
import { QUERY_ARGUMENTS } from './declarations.js';
import { READ_HINTS } from './hints.js';
import { inputSchema } from './input-schema.js';
import { appToolName } from './names.js';
import { DATA_NOTICE, sentences } from './table-description.js';
import type { QueryOffer, Tool } from './tool.js';

interface QueryToolOptions {
  readonly exposeInternals: boolean;
  readonly queryEnabled?: boolean;
}

/** Past this, the tables' own tools are left to say it. */
const LONGEST_LIST_OF_NAMES = { full: 100, compact: 40 };

/** Undefined if queries are turned off or the audience has no table for one. */
export function queryOffer(
  catalog: Catalog,
  { exposeInternals, queryEnabled }: QueryToolOptions,
): QueryOffer | undefined {
  const tables = catalog.tables.filter(
    (table) => table.verbs.includes('list') && !table.requireConfirmation && (exposeInternals || !table.internal),
  );
  if (tables.length === 0 || queryEnabled === false || catalog.queryEnabled === false) return undefined;
  return { name: appToolName(catalog.appName, 'query'), tables: new Map(tables.map((table) => [table.name, table])) };
}

function narrowedTables({ tables }: QueryOffer, isCompact: boolean): string | undefined {
  const names = [...tables.values()].flatMap(({ name, narrowed }) => (narrowed ? name : [])).join(', ');
  const which = names.length > LONGEST_LIST_OF_NAMES[isCompact ? 'compact' : 'full'] ? 'the tables that say so' : names;
  return names && `You may see only some rows of ${which}, so a count or "not exists" holds only for those`;
}

function description({ timeZone, tables }: Catalog, offer: QueryOffer, isCompact: boolean): string {
  const leavesOut = tables.some(({ verbs, requireConfirmation }) => verbs.includes('list') && requireConfirmation);
  return sentences(
    'Answer a question with one PostgreSQL SELECT: joins, CTEs, windows, grouping sets, built-in functions',
    `${isCompact ? 'The describe tool gives' : 'The list tools give'} tables, columns, types and joins`,
    leavesOut && !isCompact ? 'Tables that need confirmation are left out' : undefined,
    'Double-quote names with capitals, and SQL words such as "order"',
    `Deleted rows are left out. Days and months are in ${timeZone}`,
    narrowedTables(offer, isCompact),
    DATA_NOTICE,
  );
}

export function queryTool(
  catalog: Catalog,
  offer: QueryOffer,
  { exposeInternals, isCompact }: { readonly exposeInternals: boolean; readonly isCompact: boolean },
): Tool {
  const { name } = offer;
  const definition = {
    name,
    title: 'Query with SQL',
    description: description(catalog, offer, isCompact),
    inputSchema: inputSchema(QUERY_ARGUMENTS),
    annotations: READ_HINTS,
  };
  const resolve: Tool['resolve'] = (args) => ({
    kind: 'operation',
    tool: name,
    args,
    operation: { kind: 'query', args, hidesInternals: !exposeInternals },
    needsConfirmation: false,
  });
  return { definition, resolve };
}
