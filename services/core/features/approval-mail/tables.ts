import type { OwnTableSpecs } from '../../data/own-tables/spec.js';
import type { MigrationSession } from '../../data/schema/session.js';

export const MAIL_TABLES: OwnTableSpecs = {
  approval_notices: {
    description: 'The requests that need no further mail to an approver: one was sent, or none may be.',
    key: ['request_id', 'user_id'],
    shown: { request_id: 'uuid', user_id: 'text' },
  },
  approval_mail_turns: {
    description: 'When each approver may next be mailed.',
    key: ['user_id'],
    shown: { user_id: 'text', next_at: 'timestamptz' },
  },
};

export function createMailTables({ query, system }: MigrationSession): Promise<unknown> {
  return query(`
    create table ${system}.approval_notices (
      request_id uuid references ${system}.approval_requests on delete cascade,
      user_id text,
      primary key (request_id, user_id)
    );
    create table ${system}.approval_mail_turns (user_id text primary key, next_at timestamptz not null);
  `);
}
