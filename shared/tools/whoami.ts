import { WHOAMI_ARGUMENTS } from './declarations.js';
import { READ_HINTS } from './hints.js';
import { inputSchema } from './input-schema.js';
import { appToolName } from './names.js';
import type { Tool } from './tool.js';

export function whoamiTool(appName: string): Tool {
  const name = appToolName(appName, 'whoami');
  return {
    definition: {
      name,
      title: 'Who am I',
      description: 'Your id, role, groups, attributes, time zone and time: for "my" and "today".',
      inputSchema: inputSchema(WHOAMI_ARGUMENTS),
      annotations: READ_HINTS,
    },
    resolve: (args) => ({
      kind: 'operation',
      tool: name,
      args,
      operation: { kind: 'whoami', args },
      needsConfirmation: false,
    }),
  };
}
