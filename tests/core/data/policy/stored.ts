import type pg from 'pg';
import { KINDS, POINTERS, type World } from './worlds.js';

/** A trigger that does nothing must change nothing, although a write then takes its other form. */
export async function addIdleTriggers(database: pg.Client, worlds: World[]) {
  const hooked = worlds
    .filter(({ index }) => index % 3 === 0)
    .flatMap(({ index }) => KINDS.map((kind) => kind + index));
  await database.query(`create function idle() returns trigger language plpgsql as 'begin return null; end'`);
  for (const table of hooked) {
    await database.query(`create constraint trigger idle after insert or update on ${table} initially deferred
      for each row execute function idle()`);
  }
}

/** Every row and link of a world as PostgreSQL has them, deleted ones too. */
export async function storedRows(database: pg.Client, { index }: World) {
  const links = `array(select tags${index}_id::text from items${index}_tags link where items${index}_id = t.id order by link.tags${index}_id)`;
  const more = { teams: '', items: `, team::text, ${links} as tags`, tags: ', origin::text' };
  const tables = KINDS.map(
    (kind) => `(select json_agg(stored) from (
      select id::text, name, size, owner, deleted_at is not null as deleted ${more[kind]}
      from ${kind}${index} t order by t.id) stored) as ${kind}`,
  );
  return (await database.query(`select ${tables.join()}`)).rows[0];
}

export function predictedRows({ rows }: World) {
  const items = rows.items!.map((row) => ({ ...row, tags: row.tags.toSorted((a: any, b: any) => a - b) }));
  return { ...rows, items };
}

/** Makes the stored records the world's again. Links are left as they are. */
export async function restoreRows(database: pg.Client, { index, rows }: World) {
  for (const kind of KINDS) {
    const columns = ['name', 'size', 'owner', ...(POINTERS[kind] ? [POINTERS[kind].name] : [])];
    await database.query(
      `update ${kind}${index} t set ${columns.map((name) => `${name} = given.${name}`)}, deleted_at = case when deleted then now() end
       from json_to_recordset($1) given(id int, name text, size int, owner text, team int, origin int, deleted boolean)
       where t.id = given.id`,
      [JSON.stringify(rows[kind])],
    );
  }
}

let lastChange = 0;

export async function newChanges(database: pg.Client) {
  const image = (name: string) => `${name} - '{created_at,updated_at,deleted_at}'::text[] as ${name}`;
  const { rows } = await database.query(
    `select id::int as place, table_name as table, record_id as id, operation, caller_id as caller, ${image('before')}, ${image('after')}
     from system.record_changes logged where logged.id > $1 order by place`,
    [lastChange],
  );
  lastChange = rows.at(-1)?.place ?? lastChange;
  return rows.map(({ place: _place, ...change }) => change);
}

/** Each record's changes are in order. The order among records is not promised. */
export const byRecord = (changes: any[]) => changes.toSorted((a, b) => a.table.localeCompare(b.table) || a.id - b.id);
