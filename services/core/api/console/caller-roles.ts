import { TOKEN_ID_PREFIX } from '../../../../shared/caller.js';
import { builtInAuth } from '../../features/identity/built-in.js';
import type { ApiCore } from '../context.js';
import { readAudit } from './read-audit.js';

interface RoleRow {
  readonly id: string;
  readonly role: string;
}

function accountRoles({ database }: ApiCore, ids: readonly string[]): Promise<RoleRow[]> {
  return database.query(
    `select id, role from ${database.auth}."user" where id = any($1)
     union all select "clientId", role from ${database.auth}."oauthClient" where "clientId" = any($1)`,
    [ids],
  );
}

/** Only its tokens tell the role of an outside issuer's subject. An older call is in no limit's window. */
function rolesInLatestCalls(core: ApiCore, ids: readonly string[]): Promise<RoleRow[]> {
  return readAudit(
    core,
    `select callers.id, caller_role as role from unnest($1::text[]) callers (id), lateral (
       select caller_role from ${core.database.system}.ai_tool_calls
       where caller_id = callers.id and created_at > now() - interval '24 hours' order by created_at desc limit 1
     ) latest`,
    [ids],
  );
}

/** By id, the role of each of these callers whose role is known. */
export async function rolesOf(core: ApiCore, callerIds: readonly string[]): Promise<Map<string, string>> {
  const tokens = callerIds.filter((id) => id.startsWith(TOKEN_ID_PREFIX));
  const others = callerIds.filter((id) => !tokens.includes(id));
  const rows = await (builtInAuth(core.app, core.config) ? accountRoles : rolesInLatestCalls)(core, others);
  return new Map([
    ...tokens.map((id) => [id, id.slice(TOKEN_ID_PREFIX.length)] as const),
    ...rows.map(({ id, role }) => [id, role] as const),
  ]);
}
