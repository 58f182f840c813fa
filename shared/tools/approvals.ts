import { APPROVALS_ARGUMENTS } from './declarations.js';
import { READ_HINTS } from './hints.js';
import { inputSchema } from './input-schema.js';
import { appToolName } from './names.js';
import type { Tool } from './tool.js';

export function approvalsTool(appName: string): Tool {
  const name = appToolName(appName, 'approvals');
  return {
    definition: {
      name,
      title: 'Approvals',
      description: 'Status and result of calls that gave approval_pending.',
      inputSchema: inputSchema(APPROVALS_ARGUMENTS),
      annotations: READ_HINTS,
    },
    resolve: (args) => ({
      kind: 'operation',
      tool: name,
      args,
      operation: { kind: 'approvals', args },
      needsConfirmation: false,
    }),
  };
}
