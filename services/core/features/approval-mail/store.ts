import type { Claim } from '../../database/shares.js';
import type { Database } from '../../database/database.js';
import { CALLER } from '../../model/app-file/approval.js';
import { IS_WAITING } from '../approvals/store.js';
import type { User } from '../identity/users.js';

export type Approver = Pick<User, 'id' | 'role' | 'email' | 'emailVerified'>;

/** The search is held to one caller's share of the pool. */
const BACKGROUND: Claim = { lane: 'scan', owner: 'approval mail' };

/**
 * Pairs each waiting request with the users whom its rules name and who have no notice of it. Admins, who may decide
 * anything, count only where they are named. Anyone could have given an address that is not verified.
 * `$1` is the time on this core, by which a decision also judges an escalation.
 */
function untoldSql({ system, auth }: Database): string {
  return `
    with named as (
      select request.id, caller_id, entry
      from ${system}.approval_requests request, jsonb_array_elements(requirements) requirement, lateral (
        select jsonb_array_elements_text(requirement -> 'by')
        union select requirement #>> '{escalation,to}'
        where created_at + (requirement #>> '{escalation,afterMs}')::float8 * interval '1 ms' <= $1
      ) entries (entry)
      where ${IS_WAITING}
    ), pairs (request_id, user_id) as (
      select named.id, person.id from named join ${auth}."user" person on person.role = entry
      union select id, user_id from named join ${system}.group_members on entry = 'group:' || group_name
      union select id, caller_id from named where entry = '${CALLER}'
    ), untold as (
      select request_id, person.id, person.role, person.email, person."emailVerified"
      from pairs join ${auth}."user" person on person.id = user_id and person."emailVerified" and person.banned is not true
      where not exists (
        select from ${system}.approval_notices told where told.request_id = pairs.request_id and told.user_id = pairs.user_id)
    )`;
}

/** Those who have not been told of some request, and whose turn has come. The longest untold come first. */
export function dueApprovers(database: Database, limit: number): Promise<Approver[]> {
  return database.query(
    `${untoldSql(database)}
     select id, role, email, "emailVerified" from untold left join ${database.system}.approval_mail_turns on user_id = id
     where next_at is null or next_at <= now() group by 1, 2, 3, 4, next_at order by next_at nulls first limit $2`,
    [new Date(), limit],
    BACKGROUND,
  );
}

export async function untoldRequestIds(database: Database, userId: string, limit: number): Promise<string[]> {
  const rows = await database.query<{ id: string }>(
    `${untoldSql(database)} select request_id as id from untold where id = $2 order by 1 limit $3`,
    [new Date(), userId, limit],
    BACKGROUND,
  );
  return rows.map(({ id }) => id);
}

/** Of the cores that try, one gets the approver, and has them to itself for this long. */
export async function claimTurn(database: Database, userId: string, seconds: number): Promise<boolean> {
  const claimed = await database.query(
    `insert into ${database.system}.approval_mail_turns as turn values ($1, now() + $2 * interval '1 s')
     on conflict (user_id) do update set next_at = excluded.next_at where turn.next_at <= now() returning 1`,
    [userId, seconds],
  );
  return claimed.length > 0;
}

/** Notes the requests that are dealt with, and when the next turn may begin. */
export async function endTurn(
  database: Database,
  userId: string,
  requestIds: readonly string[],
  seconds: number,
): Promise<void> {
  const { system } = database;
  await database.query(
    `with noted as (
       insert into ${system}.approval_notices select id, $1 from ${system}.approval_requests where id = any($2::uuid[])
       on conflict do nothing
     ) update ${system}.approval_mail_turns set next_at = now() + $3 * interval '1 s' where user_id = $1`,
    [userId, requestIds, seconds],
  );
}
