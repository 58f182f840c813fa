import { afterAll, beforeAll } from 'vitest';
import { parse } from 'yaml';
import { startStack, type Stack } from '../../../support/index.js';
import { existingDatabase, introspected } from './port.js';

/** A trigger whose function has this body. */
export const trigger = (name: string, when: string, body: string, kind = '') => `
  create function ${name}() returns trigger language plpgsql as $$ begin ${body}; end $$;
  create ${kind} trigger ${name} ${when} for each row execute function ${name}();`;

/** Lets a member write only the rows in which `field` does not hold "locked". */
export const unlessLocked = (field: string) => ({
  rowLevelPermissions: {
    read: { when: { field: 'id', operator: 'neq', value: 0 } },
    create: { when: { field, operator: 'neq', value: 'locked' } },
    write: { when: { field, operator: 'neq', value: 'locked' } },
    delete: { when: { field, operator: 'neq', value: 'locked' } },
  },
});

interface Options {
  /** Keys to add to the introspected tables, by name. */
  edits?: Record<string, object>;
  managed?: object[];
  automations?: object[];
  /** Makes Postern a user who owns no table, with these grants. `:user` stands for its name. */
  grants?: string;
}

/** One stack for the file, on all that the script makes. `sql` runs as the database's owner. */
export function serveAdopted(script: string, { edits = {}, managed = [], automations, grants }: Options = {}) {
  let stack: Stack;
  let owner: Awaited<ReturnType<typeof existingDatabase>>;
  beforeAll(async () => {
    const { url, name } = (owner = await existingDatabase(script));
    if (grants) {
      await owner.sql(`create role ${name} login; grant create on database ${name} to ${name};
        ${grants.replaceAll(':user', name)}`);
    }
    const DATABASE_URL = grants ? Object.assign(new URL(url), { username: name }).href : url;
    const file = parse((await introspected(DATABASE_URL, '--expose', 'all')).text);
    const tables = file.tables.map((table: any) => ({ ...table, aiAccess: true, ...edits[table.name] }));
    stack = await startStack({
      app: { name: 'a', tables: [...tables, ...managed], automations },
      env: { DATABASE_URL },
    });
  });
  afterAll(() => stack?.stop());
  const sql = (text: string, values?: unknown[]) => owner.sql(text, values);
  const call = (tool: string, args: object, role = 'member') => stack.call(role, `a_${tool}`, args);
  const changes = (count: number) =>
    sql(`select table_name, record_id, operation, before, after from
      (select * from system.record_changes order by id desc limit ${count}) latest order by id`);
  return {
    sql,
    call,
    changes,
    lastChange: async () => (await changes(1))[0],
    batch: (calls: [string, object][], more: object = {}) =>
      call('batch', {
        calls: calls.map(([tool, args]) => ({ tool: `a_${tool}`, arguments: args })),
        returnRecords: true,
        ...more,
      }),
    async undoLast() {
      const [last] = await sql(
        'select coalesce(caused_by[1], call_id) as id from system.record_changes order by record_changes.id desc',
      );
      const calls = await sql(
        'select call_id from system.record_changes where $1 in (call_id, caused_by[1]) group by 1 order by max(id) desc',
        [last.id],
      );
      const statuses: string[] = [];
      for (const { call_id: callId } of calls) {
        const report = await stack.trpc('admin').admin.undo.run.mutate({ callId });
        statuses.push(...report.changes.map(({ status }: any) => status));
      }
      return statuses;
    },
    /** Every row of these tables and of the change log. */
    contents: (...tables: string[]) =>
      sql(
        `${[...tables, 'system.record_changes'].map((table) => `select t::text from ${table} t`).join(' union all ')} order by 1`,
      ),
  };
}
