import { PosternError } from '../../../../../shared/errors.js';
import type { TableVerb } from '../../../../../shared/operation.js';
import type { Table } from '../../../model/app.js';
import { referencesOf } from '../../../model/references.js';
import { actionOf, type TableAccess } from '../../policy/table-access.js';
import { hidingRule, rowRuleText } from '../../policy/wording.js';
import { guardRefusal } from './guards/errors.js';
import { missingDefaultTarget, missingTarget } from './references.js';
import type { RollbackReason } from './write.js';

/** What was being done when PostgreSQL refused. */
export interface Attempt {
  readonly access: TableAccess;
  readonly verb: TableVerb;
  /** The values come from the change log, so the caller cannot choose others. */
  readonly undoing?: boolean;
}

export function rowSecurityError(table: Table, verb: TableVerb): PosternError {
  return new PosternError(
    'forbidden',
    `The database's row security does not allow this ${verb} of a ${table.name} record. Nothing was written.`,
  ).deniedBy(`A row-security policy of PostgreSQL on ${table.schema}.${table.sqlName}`);
}

/** The error for a write that Postern's own checks rolled back. */
export function rollbackError(message: string, { access, verb }: Attempt): PosternError {
  const { table } = access;
  const [reason, name, guarded] = message.split(':') as [RollbackReason, string?, string?];
  switch (reason) {
    case 'row-rule':
      return new PosternError('forbidden', `You may read this ${table.name} record but not ${verb} it.`).deniedBy(
        rowRuleText(access, actionOf(verb)),
      );
    case 'result-rule':
      return new PosternError(
        'forbidden',
        `These values would make a record that your role's row rule does not let you ${verb}. Nothing was written.`,
      ).deniedBy(rowRuleText(access, actionOf(verb)));
    case 'guard':
      return guardRefusal(access.access.known(guarded!).table, Number(name), verb);
    case 'guard-unreadable':
      return new PosternError(
        'forbidden',
        "The database would hide or move a record that this changes, so the app's rules cannot be checked on it. Nothing was written. Ask an operator.",
      ).deniedBy('A guard reads the new record, which row security hides or a trigger has moved');
    case 'only-if':
      return new PosternError(
        'precondition_failed',
        'The record does not match "onlyIf", so nothing was changed. Read it again and decide anew.',
      );
    case 'not-stored':
      return new PosternError(
        'failed',
        `A trigger or rule in the database skipped or redirected this change to ${table.name}, so nothing was written. Ask an operator.`,
      );
    case 'key-taken':
      return new PosternError(
        'conflict',
        `A ${table.name} record with this id already exists, so nothing was written.`,
      );
    case 'key-changed':
      return new PosternError(
        'conflict',
        `A trigger or rule in the database does not let this ${table.name} record come back under its id.`,
      );
    case 'row-security':
      return rowSecurityError(table, verb);
    case 'unreadable':
      return new PosternError(
        'forbidden',
        `The database would hide this ${table.name} record, so your role's row rule cannot be checked on it. Nothing was written. Ask an operator.`,
      ).deniedBy('No select policy shows the new row, and a trigger, a rule or a default could decide the row rule');
    case 'has-hooks':
    case 'needs-approval':
    case 'changed-meanwhile':
      return new PosternError(
        'unavailable',
        `This ${table.name} record or its table changed during the call, and nothing was written. Try again.`,
      );
    case 'shared-id':
      return new PosternError(
        'conflict',
        `Several ${table.name} records have this id, so nothing was changed. Use the table that inherits from it, or ask an operator.`,
      );
    case 'target':
    case 'hidden-target': {
      const reference = referencesOf(table).find((candidate) => candidate.name === name);
      const field = reference?.from.find((candidate) => access.writable.has(candidate.name));
      const target = reference?.target ?? 'related';
      const defaulted = !field && verb === 'create' && reference?.from.find(({ callerDefault }) => callerDefault);
      const error = defaulted
        ? missingDefaultTarget(table, defaulted, target)
        : missingTarget(field?.name ?? 'data', target);
      const rule = reference && reason === 'hidden-target' && hidingRule(access.access.known(reference.target));
      return rule ? error.deniedBy(rule) : error;
    }
  }
}
