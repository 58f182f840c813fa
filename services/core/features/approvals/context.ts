import type { z } from 'zod';
import { integerSetting } from '../../../../shared/environment.js';
import type { CallContext, Core } from '../../data/context.js';

export const approvalSettings = {
  /** For each caller, over all its clients and agents. */
  APPROVAL_MAX_PENDING: integerSetting(1, 10_000).default(20),
};

export type ApprovalSettings = z.output<z.ZodObject<typeof approvalSettings>>;
export type ApprovalContext = CallContext<Core<ApprovalSettings>>;
