import memoize from 'memoize';
import type { Table } from '../../model/app.js';
import type { Members } from '../../model/expressions/scope.js';
import type { Visible } from '../../model/queries/compile.js';
import type { Access } from '../policy/access.js';
import { isRuled } from '../policy/follow.js';
import type { TableAccess } from '../policy/table-access.js';

/** A query cannot ask for confirmation, so it leaves out the tables that need it. */
function isQueryable({ verbs, table, access }: TableAccess): boolean {
  return verbs.includes('list') && !(access.causedByAi && table.aiAccess?.requireConfirmation);
}

/** The tables that the audience may list, each with the fields and relations that exist for it. */
export const visibleTo: (access: Access) => Visible = memoize(
  (access: Access): Visible => {
    const tables = new Map(
      access
        .usable()
        .filter(isQueryable)
        .map(({ table }) => [table.name, table]),
    );
    function membersOf(table: Table): Members {
      const { readable, relations } = access.on(table);
      const followed = [...relations].filter(([, { target }]) => tables.has(target));
      return { name: table.name, key: table.key, fields: readable, computed: new Map(), relations: new Map(followed) };
    }
    const hidesRows = (table: Table): boolean => isRuled(access.on(table), 'read');
    return { tables, membersOf: memoize(membersOf, { cache: new WeakMap() }), hidesRows };
  },
  { cache: new WeakMap() },
);

/** No relation leads from an app's table to one of Postern's own, so only the tables change. */
export const withoutInternals: (visible: Visible) => Visible = memoize(
  (visible: Visible): Visible => ({
    ...visible,
    tables: new Map([...visible.tables].filter(([, { origin }]) => origin !== 'internal')),
  }),
  { cache: new WeakMap() },
);
