import type { OwnTableSpecs } from '../../data/own-tables/spec.js';
import type { MigrationSession } from '../../data/schema/session.js';

export const APPROVAL_TABLES: OwnTableSpecs = {
  approval_requests: {
    description:
      "One row for each call that was held for approval, under that call's id. status is pending, applied, rejected, expired, stale or failed.",
    key: ['id'],
    shown: {
      id: 'uuid',
      created_at: 'timestamptz',
      expires_at: 'timestamptz',
      started_at: 'timestamptz?',
      decided_at: 'timestamptz?',
      status: 'text',
      approves: 'text',
      tool_name: 'text',
      caller_id: 'text',
      client_id: 'text?',
      surface: 'text',
      agent: 'text?',
      caused_by: 'uuid[]?',
      requirements: 'jsonb',
      deciders: 'text[]',
      decisions: 'jsonb',
      decision_call_id: 'uuid?',
      tables: 'jsonb',
      definition: 'text?',
    },
    payload: {
      call: 'text?',
      fingerprint: 'text?',
      records: 'jsonb?',
      reason: 'text?',
      error: 'text?',
      result: 'text?',
    },
    secret: ['caller'],
  },
  approval_changes: {
    description: 'The changes that each held call would make, in order.',
    key: ['request_id', 'position'],
    shown: {
      request_id: 'uuid',
      position: 'integer',
      created_at: 'timestamptz',
      table_name: 'text',
      record_id: 'text',
      operation: 'text',
      indirect: 'boolean',
      fields: 'text[]',
    },
    payload: { before: 'jsonb?', after: 'jsonb?' },
  },
};

export const BUDGET_TABLES: OwnTableSpecs = {
  budget_spends: {
    description: "The rows that each caller's AI clients and agents changed under a limit.",
    key: ['caller_id', 'table_name', 'operation', 'created_at'],
    shown: {
      caller_id: 'text',
      table_name: 'text',
      operation: 'text',
      created_at: 'timestamptz',
      rows: 'integer',
      total: 'bigint',
    },
  },
};

export function createApprovalTables({ query, system }: MigrationSession): Promise<unknown> {
  return query(`
    create table ${system}.approval_requests (
      id uuid primary key,
      created_at timestamptz not null default now(),
      expires_at timestamptz not null,
      started_at timestamptz,
      decided_at timestamptz,
      status text not null default 'pending',
      approves text not null,
      tool_name text not null,
      caller_id text not null,
      client_id text,
      surface text not null,
      agent text,
      caused_by uuid[],
      requirements jsonb not null,
      deciders text[] not null,
      decisions jsonb not null default '[]',
      decision_call_id uuid,
      tables jsonb not null,
      definition text,
      caller text not null,
      call text,
      fingerprint text,
      records jsonb,
      reason text,
      error text,
      result text
    );
    create index on ${system}.approval_requests (caller_id, id);
    create index on ${system}.approval_requests (caller_id) where status = 'pending';
    create index on ${system}.approval_requests (status, id);
    create index on ${system}.approval_requests (created_at);

    create table ${system}.approval_changes (
      request_id uuid references ${system}.approval_requests on delete cascade,
      position integer,
      created_at timestamptz not null default now(),
      table_name text not null,
      record_id text not null,
      operation text not null,
      indirect boolean not null,
      fields text[] not null,
      before jsonb,
      after jsonb,
      primary key (request_id, position)
    );

    create table ${system}.budget_spends (
      caller_id text collate "C",
      table_name text collate "C",
      operation text collate "C",
      created_at timestamptz,
      rows integer not null,
      total bigint not null,
      primary key (caller_id, table_name, operation, created_at)
    );
    create index on ${system}.budget_spends (created_at);
  `);
}
