import { isPlainObject } from '../arguments.js';
import type { Catalog, CatalogTable } from '../catalog.js';
import { BULK_VERBS } from '../operation.js';
import { BULK_ARGUMENTS } from './declarations.js';
import { inputSchema } from './input-schema.js';
import { appToolName } from './names.js';
import { APPROVAL_NOTICE } from './table-description.js';
import type { Tool } from './tool.js';

/** Past this, the description names no table. A refusal suggests one. */
const MAX_LISTING_LENGTH = { full: 100, compact: 30 };

function offerText({ name, bulk }: CatalogTable): string {
  const { verbs, maxRows } = bulk!;
  return `${name} (${verbs.length < BULK_VERBS.length ? `${verbs[0]} ` : ''}${maxRows})`;
}

/** The bulk tool, or no tool if the audience has no table for it. */
export function bulkTools(
  catalog: Catalog,
  { queryEnabled, isCompact }: { readonly queryEnabled?: boolean; readonly isCompact: boolean },
): Tool[] {
  const tables = catalog.tables.filter(({ bulk }) => bulk);
  if (tables.length === 0) return [];
  const name = appToolName(catalog.appName, 'bulk');
  const listing = tables.map(offerText).join(', ');
  const mayWait = tables.some(({ bulk, approvalVerbs }) => bulk!.verbs.some((verb) => approvalVerbs?.includes(verb)));
  const definition = {
    name,
    title: 'Change many records',
    description:
      'Update or delete all matching records, or none. ' +
      (listing.length <= MAX_LISTING_LENGTH[isCompact ? 'compact' : 'full']
        ? `Tables (most rows): ${listing}.`
        : 'Not every table allows it.') +
      (mayWait && !isCompact ? ` ${APPROVAL_NOTICE}` : ''),
    inputSchema: inputSchema(BULK_ARGUMENTS),
    annotations: {
      readOnlyHint: false,
      destructiveHint: true,
      idempotentHint: false,
      openWorldHint: tables.some(({ annotations }) => annotations.openWorld),
    },
  };
  const resolve: Tool['resolve'] = (args) => {
    const target = tables.find((table) => isPlainObject(args) && table.name === args.table)?.name;
    const operation = { kind: 'bulk', args, target, withoutSubqueries: queryEnabled === false } as const;
    return { kind: 'operation', tool: name, args, operation, needsConfirmation: false };
  };
  return [{ definition, resolve }];
}
