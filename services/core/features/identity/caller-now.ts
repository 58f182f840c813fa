import type { Caller } from '../../../../shared/caller.js';
import { WRITE_SCOPE } from '../../../../shared/oauth/token-identity.js';
import { builtInAuth } from './built-in.js';
import type { IdentityCore } from './context.js';
import { groupsOf } from './groups.js';

type Account = Pick<Caller, 'role' | 'readOnly'> & { readonly email: string | null };

/** A user who came through a client must still have a grant for it. */
async function builtInAccount(
  { database }: IdentityCore,
  { type, id, clientId }: Caller,
): Promise<Account | undefined> {
  const { auth } = database;
  const [account] = await (type === 'client'
    ? database.query<Account>(
        `select role, null as email from ${auth}."oauthClient" where "clientId" = $1 and disabled is not true and role is not null`,
        [id],
      )
    : database.query<Account>(
        `select person.role, case when person."emailVerified" then person.email end as email,
           not consent.scopes @> to_jsonb($3::text) as "readOnly"
         from ${auth}."user" person
         left join (${auth}."oauthConsent" consent join ${auth}."oauthClient" client using ("clientId"))
           on consent."userId" = person.id and consent."clientId" = $2 and client.disabled is not true
         where person.id = $1 and person.banned is not true and ($2::text is null or consent.id is not null)`,
        [id, clientId ?? null, WRITE_SCOPE],
      ));
  return account;
}

/**
 * An earlier caller with the rights that it has now, or nothing if it has lost its access. The role and the claims from
 * an outside issuer are those of its token, since only a new token could tell of a change.
 */
export async function callerNow(core: IdentityCore, earlier: Caller): Promise<Caller | undefined> {
  const { app, config } = core;
  let caller = earlier;
  if (earlier.type !== 'token') {
    if (builtInAuth(app, config)) {
      const account = await builtInAccount(core, earlier);
      if (!account) return undefined;
      const { role, email, readOnly } = account;
      caller = { ...earlier, role, email: email ?? undefined, readOnly: Boolean(earlier.readOnly || readOnly) };
    }
    caller = { ...caller, groups: (await groupsOf(core, [caller.id])).get(caller.id) };
  }
  return app.roles.includes(caller.role) ? caller : undefined;
}
