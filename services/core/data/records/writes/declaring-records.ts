import { PosternError } from '../../../../../shared/errors.js';
import type { Relation } from '../../../model/app.js';
import type { TransactionContext } from '../../context.js';
import { readsLinks } from '../../policy/dependencies.js';
import { isRuled } from '../../policy/follow.js';
import type { TableAccess } from '../../policy/table-access.js';
import { rowRuleText, withDenial } from '../../policy/wording.js';
import { anyFailsRule } from './link-rules.js';
import { logLinks } from './links.js';
import { rowSecurityError } from './rollback-errors.js';
import { writeRows } from './run-write.js';

/** Records, at the end that declares a relation, whose links are about to change from the other end. */
interface DeclaringRecords {
  readonly access: TableAccess;
  readonly relation: Relation;
  readonly ids: readonly string[];
  /** The name that the caller wrote. */
  readonly writtenAs: string;
}

function mayNotUpdate({ access, writtenAs }: DeclaringRecords): PosternError {
  const message = `"${writtenAs}" would change the links of ${access.table.name} records that you may not update. Leave those as they are.`;
  return new PosternError('forbidden', message, writtenAs);
}

function refused(records: DeclaringRecords): PosternError {
  const { access } = records;
  return isRuled(access, 'update')
    ? mayNotUpdate(records).deniedBy(rowRuleText(access, 'update'))
    : mayNotUpdate(records).explained(rowSecurityError(access.table, 'update').explanation);
}

/** Updates each record with no field, which checks the caller's rights to it. Gives the ids of the change rows. */
async function touch(context: TransactionContext, records: DeclaringRecords): Promise<string[]> {
  const { access, ids } = records;
  const denial = access.whyNotVerb('update');
  if (denial) throw withDenial(mayNotUpdate(records), denial);
  const keys = ids.map((id) => [id]);
  const written = await writeRows(context, access, { kind: 'update' }, keys, () => refused(records));
  // Only an undo gets here with deleted records, which have no history to add to.
  return written.map(({ change }) => change);
}

/** Runs a change of links as an update of each declaring record too: under its rules, and in its history. */
export async function asUpdateOf(
  context: TransactionContext,
  records: DeclaringRecords,
  changeLinks: () => Promise<void>,
): Promise<void> {
  const { access, relation, ids } = records;
  if (ids.length === 0) return changeLinks();
  const changes = await touch(context, records);
  await logLinks(context, access, relation, 'before', changes);
  await changeLinks();
  const keys = ids.map((id) => [id]);
  if (readsLinks(access, 'update', relation) && (await anyFailsRule(context, access, 'update', keys)))
    throw refused(records);
  await logLinks(context, access, relation, 'after', changes);
}
