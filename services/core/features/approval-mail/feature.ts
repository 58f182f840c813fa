import { log } from '../../../../shared/log.js';
import { hasApprovalRules } from '../../data/policy/approval.js';
import type { Feature } from '../feature.js';
import { approvalMailSettings, type MailingCore } from './context.js';
import { startMailer } from './mailer.js';
import { createMailTables, MAIL_TABLES } from './tables.js';

export const approvalMail = {
  settings: approvalMailSettings,
  ownTables: [{ schema: 'system', tables: MAIL_TABLES, readableIn: () => false }],
  migrations: [{ name: 'approval-mail', up: createMailTables }],
  async beforeServing({ app, config }) {
    if (config.SMTP_URL && !config.SMTP_FROM && hasApprovalRules(app))
      log.warn('SMTP_FROM is not set, so approvers get no mail');
  },
  start: startMailer,
} satisfies Feature<MailingCore>;
