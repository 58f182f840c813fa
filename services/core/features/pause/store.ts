import type { OwnTableSpecs } from '../../data/own-tables/spec.js';
import type { MigrationSession } from '../../data/schema/session.js';
import type { Database, Queryable } from '../../database/database.js';

/** In place of a caller's id, which is never empty. */
export const EVERYONE = '';

export interface Pause {
  readonly callerId: string;
  readonly since: Date;
  readonly by: string;
}

export const PAUSE_TABLES: OwnTableSpecs = {
  ai_pauses: {
    description: 'The callers whose AI clients and agents may not write. An empty caller_id stands for everyone.',
    key: ['caller_id'],
    shown: { caller_id: 'text', created_at: 'timestamptz', paused_by: 'text' },
  },
};

export function createPauseTable({ query, system }: MigrationSession): Promise<unknown> {
  return query(`
    create table ${system}.ai_pauses (
      caller_id text primary key,
      created_at timestamptz not null default now(),
      paused_by text not null
    )`);
}

export async function hasPauseTable(database: Database): Promise<boolean> {
  return (
    (await database.query('select where to_regclass($1) is not null', [`${database.system}.ai_pauses`])).length > 0
  );
}

export function readPauses(database: Database, on: Queryable = database): Promise<Pause[]> {
  return on.query(
    `select caller_id as "callerId", created_at as since, paused_by as by from ${database.system}.ai_pauses order by 2`,
  );
}

/** Says whether it is new. */
export async function insertPause(database: Database, callerId: string, by: string): Promise<boolean> {
  const insert = database.systemTable('ai_pauses').insert({ caller_id: callerId, paused_by: by }, 'caller_id');
  return (await database.query(insert.onConflict().ignore())).length > 0;
}

/** Says whether there was one. */
export async function deletePause(database: Database, callerId: string): Promise<boolean> {
  return (
    (await database.query(database.systemTable('ai_pauses').where({ caller_id: callerId }).delete('caller_id')))
      .length > 0
  );
}
