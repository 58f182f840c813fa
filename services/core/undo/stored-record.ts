import type { Field } from '../app/model.js';
import { liveSql } from '../policy/rule-sql.js';
import type { TableAccess } from '../policy/table-access.js';
import { columnSql } from '../records/columns.js';
import { scan } from '../records/query.js';
import type { Key } from '../records/record-id.js';
import { imageSql } from '../records/record-sql.js';
import type { Scope } from '../records/scope.js';
import type { TransactionContext } from '../records/writes/in-transaction.js';
import { storedLinks } from '../records/writes/links.js';
import { imageTextSql } from './change-log.js';
import type { Image } from './model.js';

export interface StoredRecord {
  readonly live: boolean;
  readonly image: Image;
}

export function hasKeySql({ access, alias, statement }: Scope, key: Key): string {
  const test = (field: Field, index: number): string =>
    `${columnSql(alias, field)} = ${statement.value(key[index] as string, field.type.castType)}`;
  return access.table.key.map(test).join(' and ');
}

/** Locks a record, deleted or not, and reads it as the change log would, with those of its links that `logged` holds. */
export async function lockRecord(
  context: TransactionContext,
  access: TableAccess,
  key: Key,
  logged: Image,
): Promise<StoredRecord | undefined> {
  const [row] = await scan<StoredRecord>(context, access, (scope) => {
    const image = imageTextSql(imageSql(access.table, scope.alias));
    return `select ${liveSql(access, scope.alias)} as live, ${image} as image
      from ${scope.from} where ${hasKeySql(scope, key)} for update of ${scope.alias}`;
  });
  if (!row) return undefined;
  const image = { ...row.image };
  for (const relation of access.table.relations.values()) {
    if (relation.kind !== 'many-to-many' || !Object.hasOwn(logged, relation.name)) continue;
    const ids = await storedLinks(context, access, relation, key[0] as string);
    // Spaced as `jsonb` prints an array.
    image[relation.name] = `[${ids.map((id) => JSON.stringify(id)).join(', ')}]`;
  }
  return { live: row.live, image };
}
