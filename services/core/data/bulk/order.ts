import type { BulkVerb } from '../../../../shared/operation.js';
import type { Field, Table } from '../../model/app.js';
import { deletedMark } from '../../model/field-rules.js';
import { conditionOf } from '../../model/guards.js';
import { referencesOf, referencesTo, referrersOf, type Referrer } from '../../model/references.js';
import { OLD_ROW, rowOf } from '../../model/tree/build.js';
import type { Alias } from '../../model/tree/nodes.js';
import type { TransactionContext } from '../context.js';
import { mayShowRowsOf } from '../policy/dependencies.js';
import { isRuled } from '../policy/follow.js';
import { permitted } from '../policy/rows.js';
import type { TableAccess } from '../policy/table-access.js';
import { guardsInForce } from '../records/writes/guards/in-force.js';
import { guardedLinks, guardsAtOtherEnd } from '../records/writes/guards/links.js';
import { hooksOf } from '../records/writes/hooks.js';
import { tablesRead } from './reads.js';

// Rows that share a statement do not see each other's changes. A guard such as "one owner must remain" would pass for
// every owner at once. So they share one only where no check reads what the others write.

interface Effect {
  readonly access: TableAccess;
  readonly verb: BulkVerb;
}

/** What the rules and guards on a write read, apart from the rows that `ties` lead to. */
function readByChecks(context: TransactionContext, { access, verb }: Effect, ties: readonly Referrer[] = []): Table[] {
  const { table } = access;
  const row = rowOf(table);
  const rules = (['read', verb] as const).map((action) => permitted(access.access, action, row));
  const guards = guardsInForce(context, table, verb).map((guard) => conditionOf(guard, verb));
  const own = new Map<Alias, Table>([row, OLD_ROW].map((each) => [each, table]));
  return [...rules, ...guards].flatMap((condition) => tablesRead(condition, own, ties));
}

const readToSee = ({ access, table }: TableAccess): Table[] => tablesRead(permitted(access, 'read', rowOf(table)));

/** The records that lose a link to a deleted one must be visible, and pass their guards. */
function readByLostLinks(context: TransactionContext, access: TableAccess): Table[] {
  return guardedLinks(context, access).flatMap((relation) => {
    const other = access.access.known(relation.target);
    const byGuards = guardsAtOtherEnd(context, access, relation).flatMap(({ allow }) => tablesRead(allow));
    return [other.table, ...readToSee(other), ...byGuards];
  });
}

const overlap = (read: readonly Table[], changed: readonly Table[]): boolean =>
  read.some((source) => changed.some((table) => mayShowRowsOf(source, table)));

export async function updatesDependOnOrder(
  context: TransactionContext,
  access: TableAccess,
  fields: readonly Field[],
): Promise<boolean> {
  const { table } = access;
  const isSet = (field: Field): boolean => fields.includes(field);
  if (referencesTo(context.app, table).some(({ reference }) => reference.to.some(isSet))) return true;
  const targets = referencesOf(table).flatMap(({ from, target }) =>
    from.some(isSet) ? access.access.known(target) : [],
  );
  const read = [
    ...readByChecks(context, { access, verb: 'update' }),
    // A record that is pointed at must be visible.
    ...targets.flatMap((target) => (isRuled(target, 'read') ? [target.table, ...readToSee(target)] : [])),
  ];
  const hooks = await hooksOf(context, table, 'update');
  // A trigger may write to any table.
  return hooks ? hooks.needsReadBack || read.length > 0 : overlap(read, [table]);
}

/**
 * Where the cascade reaches each table in one way, each row that it changes belongs to one match. A delete and its cascade
 * are judged before any of it is written, so a check that keeps to its own match's rows gives the same in any order.
 */
export async function deletesDependOnOrder(context: TransactionContext, root: TableAccess): Promise<boolean> {
  const effects: Effect[] = [{ access: root, verb: 'delete' }];
  const changed = [root.table];
  const ties: Referrer[] = [];
  const read: Table[] = [];
  // The loop also visits what is added meanwhile.
  for (const { access, verb } of effects) {
    if (await hooksOf(context, access.table, verb)) return true;
    if (verb !== 'delete') continue;
    read.push(...readByLostLinks(context, access));
    // The database itself may refuse to remove a row that is referred to, whatever the app file says.
    for (const referrer of (deletedMark(access.table) ? referrersOf : referencesTo)(context.app, access.table)) {
      const { child } = referrer;
      const { onDelete } = referrer.reference;
      if (onDelete !== 'cascade' && onDelete !== 'set-null') {
        read.push(child);
        continue;
      }
      if (overlap([child], changed)) return true;
      effects.push({ access: root.access.on(child), verb: onDelete === 'cascade' ? 'delete' : 'update' });
      changed.push(child);
      // An adopted table's foreign key may set a default, which points at another match.
      if (onDelete === 'cascade' || child.origin === 'managed') ties.push(referrer);
    }
  }
  return overlap([...read, ...effects.flatMap((effect) => readByChecks(context, effect, ties))], changed);
}
