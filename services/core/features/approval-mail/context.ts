import type { z } from 'zod';
import { integerSetting } from '../../../../shared/environment.js';
import type { Core } from '../../data/context.js';
import type { IdentityCore } from '../identity/context.js';

export const approvalMailSettings = {
  /** The least time between two mails to one approver, however many requests are made. */
  APPROVAL_MAIL_INTERVAL_SECONDS: integerSetting(1, 86_400).default(300),
};

export type MailingCore = IdentityCore & Core<z.output<z.ZodObject<typeof approvalMailSettings>>>;
