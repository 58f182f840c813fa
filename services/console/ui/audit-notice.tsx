import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { admin } from '../api.js';

export function AuditNotice(): ReactNode {
  const gateway = useQuery(admin.gateway.queryOptions());
  if (gateway.data?.audited !== false) return null;
  return (
    <p className="notice warn">
      MCP_AUDIT_ENABLED is false on the gateway, so its calls are not recorded. Changes to records still are.
    </p>
  );
}
