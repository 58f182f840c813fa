import { sqlValueType } from '../fields/sql-types.js';
import type { ExistingColumn } from './existing-tables.js';
import { snakeCase } from './naming.js';

const UNREADABLE_TYPE = /^(tsvector|bytea)(\[\])?$/;
const SECRET_WORD = new RegExp(
  `passw(or)?d|passphrase|(^|_)(${[
    'pwd?',
    'pass(code|_?hash)?$',
    'secrets?',
    '(access|refresh|auth|api|id)?tokens?',
    'jwt',
    'salt',
    'credentials?',
    'encrypted',
    '(api|access|private|secret|signing|encryption|session|license)_?keys?',
    '(key|pin)_(hash|digest)',
    '(recovery|backup|reset|verification)_codes?',
  ].join('|')})(_|$)`,
);
/** These are secrets even when they are stored as numbers. */
const SECRET_NUMBER = /(^|_)(ssn|social_security(_number)?|cv[vc]2?|pin|[th]?otp|(credit_)?card_number|credit_card)$/;
const DESCRIBES_A_SECRET = /_(id|type|name|kind|status)$/;

function looksSecret({ name, type }: ExistingColumn): boolean {
  const words = snakeCase(name);
  const { kind, castType } = sqlValueType(type.replace(/\[\]$/, ''));
  if (SECRET_NUMBER.test(words)) return kind !== 'boolean';
  const canHoldOne = ['text', 'json', 'other'].includes(kind) || castType === 'uuid';
  return canHoldOne && SECRET_WORD.test(words) && !DESCRIBES_A_SECRET.test(words);
}

/** Why the app file has no field for a column, if it has none. */
export function reasonToLeaveOut(column: ExistingColumn): string | undefined {
  if (!column.readable) return 'this database user may not read it';
  if (looksSecret(column)) return 'it looks like a secret';
  return UNREADABLE_TYPE.test(column.type) ? `${column.type} is of no use as text` : undefined;
}
