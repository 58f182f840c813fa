import type { Core } from '../../data/context.js';
import { hasApprovalRules } from '../../data/policy/approval.js';
import { olderThanDays, sweep } from '../../database/sweep.js';
import type { AuditSettings } from '../audit/context.js';
import type { Feature } from '../feature.js';
import { sweepSpends } from './budgets.js';
import { approvalSettings } from './context.js';
import { exportApprovalMetrics } from './metrics.js';
import { closeOverdue } from './store.js';
import { APPROVAL_TABLES, BUDGET_TABLES, createApprovalTables } from './tables.js';

export const approvals = {
  settings: approvalSettings,
  ownTables: [
    { schema: 'system', tables: APPROVAL_TABLES, readableIn: hasApprovalRules },
    { schema: 'system', tables: BUDGET_TABLES, readableIn: () => false },
  ],
  migrations: [{ name: 'approvals', up: createApprovalTables }],
  housekeeping: [
    { name: 'overdue-approvals', run: (transaction, { database }) => closeOverdue(transaction, database) },
    {
      name: 'approval_requests',
      run: async (transaction, { config: { AUDIT_RETENTION_DAYS: days }, database }) =>
        days !== undefined &&
        sweep(
          transaction,
          `${database.system}.approval_requests`,
          `status <> 'pending' and ${olderThanDays(days)}`,
          10,
        ),
    },
    { name: 'budget_spends', run: sweepSpends },
  ],
  start: ({ database }) => exportApprovalMetrics(database),
} satisfies Feature<Core<AuditSettings>>;
