import { LIMITS } from '../../../shared/limits.js';

export const LOCK_TIMEOUT_MS = 2000;
/** A core that is still there never lets a transaction idle this long. See `Connection.keepTransactionOpen`. */
export const IDLE_TRANSACTION_MS = 8000;

/** What Postern's statements rely on. */
function commonSettings(set: 'set' | 'set local'): string {
  return [
    `${set} lock_timeout = ${LOCK_TIMEOUT_MS}`,
    // The embedded database would not survive the end of its one session, as after a suspended process resumes.
    `select set_config('idle_in_transaction_session_timeout', '${IDLE_TRANSACTION_MS}', ${set === 'set local'})
      where version() !~* 'emscripten'`,
    // Ids, cursors and durations are made from PostgreSQL's text, which a database's defaults could respell or round.
    `${set} datestyle = 'ISO'; ${set} intervalstyle = 'postgres'; ${set} extra_float_digits = 1`,
    // JIT would compile each of an expansion's subqueries, only to run them for one page.
    `${set} jit = off`,
    // Cancels the statement of a closed connection. Servers before version 14, or on Windows, refuse the setting.
    `do $$ begin ${set} client_connection_check_interval = 500; exception when others then end $$`,
  ].join('; ');
}

/** Behind a pooler there is no session, so each transaction starts with this. */
export const TRANSACTION_SETTINGS: string = commonSettings('set local');

/** For a connection that has a session to itself. */
export const SESSION_SETTINGS: string = [
  commonSettings('set'),
  `set statement_timeout = ${LIMITS.statementMs}`,
  `set default_transaction_isolation = 'read committed'`,
  // No other limit ends a session whose client vanished halfway through a message or a result.
  'set tcp_keepalives_idle = 10; set tcp_keepalives_interval = 2; set tcp_user_timeout = 20000',
].join('; ');
