import { readFileSync } from 'node:fs';
import type { Audience } from '../../../shared/caller.js';
import type { CatalogRunnable } from '../../../shared/catalog.js';
import { buildCatalog } from '../../core/api/catalog.js';
import type { ApiApp } from '../../core/api/context.js';
import { FROM_API } from '../../core/data/origin.js';
import { accessFor } from '../../core/data/policy/access.js';
import { PROCEDURE_TYPES } from './procedures.js';
import { RESULT_TYPES } from './results.js';
import { recordType, tableType, type TableView } from './table-types.js';
import { anyOf, objectType, schemaType, union } from './type-text.js';

const IMPORTS = `import type { TRPCClient, TRPCProcedureOptions, TRPCPromise } from '@trpc/client';
import type { TRPCBuiltRouter, TRPCDefaultErrorShape, TRPCMutationProcedure, TRPCQueryProcedure } from '@trpc/server';`;

/** A group only adds rights, so what any user of a role gets lies between these two. */
function audiencesOf({ auth }: ApiApp, role: string): Audience[] {
  return [{ role }, { role, groups: auth?.groups.map(({ name }) => name).sort() }];
}

function viewsByTable(app: ApiApp, audiences: readonly Audience[]): TableView[][] {
  const views = new Map<string, TableView[]>();
  for (const caller of audiences) {
    const access = accessFor({ app, caller, origin: FROM_API });
    for (const entry of buildCatalog(app, caller, FROM_API).tables) {
      views.set(entry.name, [...(views.get(entry.name) ?? []), { entry, access: access.known(entry.name) }]);
    }
  }
  return [...views.values()];
}

/** A type that the compiler wrote out for `fixed-procedures.ts`. */
function fixedType(name: 'adminProcedures' | 'approvalProcedures'): string {
  const declaration = readFileSync(new URL('fixed-procedures.d.ts', import.meta.url), 'utf8');
  return new RegExp(`${name}: ([^]*?\\n});`).exec(declaration)![1]!;
}

function adminTypes(): string {
  return `import type { TRPCSubscriptionProcedure } from '@trpc/server';\n\ntype AdminProcedures = ${fixedType('adminProcedures')};`;
}

/** A TypeScript module that types a tRPC client of this app, for callers who have one of the roles. */
export function generateClientTypes(app: ApiApp, roles: readonly string[]): string {
  const audiences = roles.flatMap((role) => audiencesOf(app, role));
  const tables = viewsByTable(app, audiences);
  const byTable = (internal: boolean, typeOf: (views: readonly TableView[]) => string): string =>
    objectType(
      tables.flatMap((views) => {
        const { entry } = views[0]!;
        return entry.internal === internal
          ? { name: entry.name, type: typeOf(views), description: entry.description }
          : [];
      }),
    );
  const runnables = audiences.flatMap((audience) => buildCatalog(app, audience, FROM_API).runnables);
  const inputsOf = (kind: CatalogRunnable['kind']): string => {
    const ofKind = runnables.filter((runnable) => runnable.kind === kind);
    return objectType(
      anyOf([ofKind.map(({ name, input, description }) => ({ name, type: schemaType(input), description }))]),
    );
  };
  return `// Written by \`postern types\` for ${app.name}, as seen by ${roles.join(' or ')}. Run it again after a change to the app file.
${IMPORTS}

/** A relation holds an id, or its record when \`expand\` names it. \`RecordOf\` is exact. */
export interface Records ${byTable(false, (views) => recordType(views, 'Records'))}

interface Tables ${byTable(false, tableType)}

interface Automations ${inputsOf('automation')}

interface Actions ${inputsOf('action')}

type AgentName = ${union([...app.agents.keys()])};
${PROCEDURE_TYPES}${RESULT_TYPES}
interface InternalRecords ${byTable(true, (views) => recordType(views, 'InternalRecords'))}

interface InternalTables ${byTable(true, tableType)}

type ApprovalProcedures = ${fixedType('approvalProcedures')};

${roles.includes('admin') ? adminTypes() : 'type AdminProcedures = {};'}
`;
}
