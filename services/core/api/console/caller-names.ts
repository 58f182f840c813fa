import { TOKEN_ID_PREFIX } from '../../../../shared/caller.js';
import { builtInAuth } from '../../features/identity/built-in.js';
import type { ApiCore } from '../context.js';

/** Makes a function that gives each of these callers' email or client name, or the id where there is neither. */
export async function callerNames(
  { app, config, database }: ApiCore,
  callerIds: readonly string[],
): Promise<(id: string) => string> {
  const ids = [...new Set(callerIds)].filter((id) => !id.startsWith(TOKEN_ID_PREFIX));
  if (ids.length === 0 || !builtInAuth(app, config)) return (id) => id;
  const known = await database.query<{ id: string; name: string | null }>(
    `select id, email as name from ${database.auth}."user" where id = any($1)
     union all select "clientId", name from ${database.auth}."oauthClient" where "clientId" = any($1)`,
    [ids],
  );
  const names = new Map(known.map(({ id, name }) => [id, name]));
  return (id) => names.get(id) ?? id;
}

/** The id of the user with this email. Anything else is taken to be an id, since a caller may be long gone. */
export async function callerIdFor({ app, config, database }: ApiCore, caller: string): Promise<string> {
  if (!caller.includes('@') || !builtInAuth(app, config)) return caller;
  const [user] = await database.query<{ id: string }>(
    database.authTable('user').first('id').whereRaw('email = lower(?)', [caller]),
  );
  return user?.id ?? caller;
}
