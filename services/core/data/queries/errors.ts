import pg from 'pg';
import { quoted } from '../../../../shared/arguments.js';
import { invalidInput, PosternError } from '../../../../shared/errors.js';
import { LIMITS } from '../../../../shared/limits.js';
import { isTimeout, OutOfTimeError } from '../../database/connection.js';
import { ReplyTooLargeError } from '../../database/read-only-query.js';
import { positionOf } from '../../model/queries/positions.js';
import { toPosternError } from '../records/database-errors.js';
import { TOO_LARGE } from '../schema/size-functions.js';

/** A caller's SQL, and the argument that it came in. */
export interface SqlArgument {
  readonly name: string;
  readonly text: string;
}

const EXCERPT_LENGTH = 30;
const textFrom = (text: string, offset: number): string => Buffer.from(text).subarray(offset).toString();

/** `offset` is in bytes. */
export function sqlError({ name, text }: SqlArgument, message: string, offset?: number): PosternError {
  const sentence = /[.?]$/.test(message) ? message : `${message}.`;
  if (offset === undefined) return invalidInput(`${name}: ${sentence}`, name);
  const excerpt = textFrom(text, offset).replace(/\s+/g, ' ').slice(0, EXCERPT_LENGTH).toWellFormed();
  const place = `at position ${positionOf(text, offset)} (${excerpt ? quoted(excerpt) : 'the end'})`;
  return invalidInput(`${name}, ${place}: ${sentence}`, name);
}

const BAD_MOMENT = 'a value is not a valid date, time or interval. Write dates as YYYY-MM-DD, or filter such rows out';
const FAILS_ON_LONG_VALUE = 'a function or a cast failed on a very long value. Use a part of it, with substr';
const BAD_JSON = 'a JSON function got a value of the wrong kind. Test it first with jsonb_typeof';

/** By SQLSTATE or by its class. PostgreSQL's own message for a value can quote one from an author's rule or mask. */
const VALUE_FAULTS: Readonly<Record<string, string>> = {
  '21000': 'a subquery that is used as a value gave several rows. Aggregate it, add limit 1, or compare with in',
  '22': 'a function or a cast got a value that it cannot take. Check its arguments, or filter such rows out',
  '22003': 'a number is out of range for its type. Cast it to numeric first',
  '22004': 'a function got a null where it needs a value, such as a key of a JSON object. Use coalesce',
  '22007': BAD_MOMENT,
  '22008': BAD_MOMENT,
  '22011': 'a substring has a negative length. Use greatest(length, 0)',
  '22012': 'division by zero. Write the divisor as nullif(divisor, 0)',
  '2201B': 'a regular expression is not valid. Check its brackets and escapes',
  '2201E': 'a logarithm got zero or a negative number. Filter such rows out',
  '2201F': 'a root or a power has no real result. Filter such rows out',
  '2201W': 'limit must not be negative',
  '2201X': 'offset must not be negative',
  '22023':
    'a function got an argument that it cannot take, such as an unknown unit or time zone, a step of zero, or JSON of the wrong kind',
  '22025': 'a like pattern has a bad escape. Write a backslash twice',
  '2202E': 'arrays that are put together must have matching dimensions, and none may be null or empty',
  '22032': BAD_JSON,
  '22P02':
    "a text could not be cast to the type asked for. Test it first, as in case when x ~ '^\\d+$' then x::int end",
  '22P05': "a text has a character that the database's encoding lacks",
  '53200': 'needs more memory than the database has. Narrow it',
  '53400': 'needs more temporary space than the database allows. Narrow it',
  '54': 'is too large or too deeply nested for the database, or builds a value that is. Simplify it',
};

const ADVICE: Readonly<Record<string, string>> = {
  '42725': 'Cast an argument, as in x::numeric',
  '42804': 'Add a cast, as in x::text',
  '42846': 'Cast it through text',
  '42883': 'Check the arguments, and cast one if need be, as in x::numeric or x::text',
};

/** A privilege, schema, table or column is missing. The compiler has checked each name, so the database has changed. */
const SETUP_FAULTS = ['42501', '3F000', '42P01', '42703'];
/** A function behind a view or a row security policy tried to. */
const WRITES = '25006';
/** Of the printer's names for rows, columns and named queries. */
const OWN_NAME = /"?\b(?:t\d+(?:\.\w+)?|[cf]\d+)\b"?/g;
const WRITTEN_NAME = /^(?:"[^"]*"|[\p{L}_][\p{L}\p{N}_]*)(?:\.(?:"[^"]*"|[\p{L}\p{N}_]+))*/u;
const SIZE_FUNCTION = /\.(small_count|short_text|bounded)\(/;

/** Whether the message is about the statement, and so names types and labels and holds no stored value. */
function isAboutStatement({ code = '', position, where, message }: pg.DatabaseError): boolean {
  if (where || SETUP_FAULTS.includes(code)) return false;
  return position ? true : /^(42|0A)/.test(code) && !message.replace(OWN_NAME, '').includes('"');
}

function statementFault({ code = '', message }: pg.DatabaseError, { text }: SqlArgument, offset?: number): string {
  const written = offset === undefined ? undefined : WRITTEN_NAME.exec(textFrom(text, offset))?.[0];
  if (code === '42803' && /^(column|subquery uses ungrouped)/.test(message))
    return `${written ?? 'each selected column'} must be in the group by, or inside an aggregate such as max()`;
  if (SIZE_FUNCTION.test(message))
    return 'an argument has the wrong type. Cast a count or a width to integer, and a text to text';
  // A literal is quoted as the caller wrote it, and may look like a label.
  const plain = code.startsWith('22') ? message : message.replace(OWN_NAME, '').replaceAll('pg_catalog.', '');
  return [
    plain
      .replace(/ +(?= |$)/g, '')
      .slice(0, 300)
      .toWellFormed(),
    ADVICE[code],
  ]
    .filter(Boolean)
    .join('. ');
}

/** What a caller is told when its SQL fails in the database. `offset` is where, if PostgreSQL gave a position. */
export function explainSqlFailure(error: unknown, sql: SqlArgument, callId: string, offset?: number): PosternError {
  if (isTimeout(error) || error instanceof OutOfTimeError) {
    const advice = 'Filter sooner, check that each join has a condition, and that a recursion ends.';
    return new PosternError(
      'failed',
      `This took longer than ${LIMITS.statementMs / 1000} seconds and was stopped. ${advice}`,
    );
  }
  if (error instanceof ReplyTooLargeError) return sqlError(sql, FAILS_ON_LONG_VALUE);
  if (!(error instanceof pg.DatabaseError)) return toPosternError(error, callId);
  const { code = '', routine } = error;
  const reason = `SQLSTATE ${code} in ${routine}`;
  if (code === TOO_LARGE) return sqlError(sql, error.message);
  if (isAboutStatement(error)) return sqlError(sql, statementFault(error, sql, offset), offset).because(reason);
  const fault = VALUE_FAULTS[code] ?? VALUE_FAULTS[code.slice(0, 2)];
  if (fault) return sqlError(sql, fault).because(reason);
  if (code === WRITES) {
    const message = 'One of these tables writes when it is read, and a query may not write. Use its list tool.';
    return new PosternError('failed', message).because(`${error.message} (${reason})`);
  }
  if (/^(25|40|53|55|HV|42501)/.test(code)) return toPosternError(error, callId);
  const message = SETUP_FAULTS.includes(code)
    ? 'The database no longer matches what the app file says of these tables. Ask an operator.'
    : `The database could not run this (SQLSTATE ${code}). Write it another way, or ask an operator.`;
  return new PosternError('failed', message).because(`${error.message} (${reason})`);
}
