import { invalidInput } from '../errors.js';
import { CALL_ARGUMENTS } from './declarations.js';
import { combinedHints } from './hints.js';
import { inputSchema } from './input-schema.js';
import { appToolName } from './names.js';
import { readCall, type EntityTools } from './read-call.js';
import { DATA_NOTICE } from './table-description.js';
import type { EntityTool, Tool } from './tool.js';

/** Compact mode's calling tools. Each carries one kind of risk, so a client can approve them separately. */
const PURPOSES = {
  read: { title: 'Read', does: `Call a read or list tool. ${DATA_NOTICE}` },
  write: { title: 'Write', does: 'Call a create or update tool.' },
  delete: { title: 'Delete', does: 'Call a delete tool.' },
  run: { title: 'Run', does: 'Call an automation or action tool.' },
  confirm: { title: 'Confirm and call', does: `Call a tool that the user must confirm. ${DATA_NOTICE}` },
} as const;

type Purpose = keyof typeof PURPOSES;

const PURPOSE_OF_VERB: Record<EntityTool['verb'], Purpose> = {
  read: 'read',
  list: 'read',
  create: 'write',
  update: 'write',
  delete: 'delete',
  run: 'run',
};

function purposeOf({ needsConfirmation, verb }: EntityTool): Purpose {
  return needsConfirmation ? 'confirm' : PURPOSE_OF_VERB[verb];
}

/** The compact tool through which `tool` is called. */
export function dispatcherName(appName: string, tool: EntityTool): string {
  return appToolName(appName, purposeOf(tool));
}

function dispatcher(appName: string, purpose: Purpose, members: readonly EntityTool[], tools: EntityTools): Tool {
  const { title, does } = PURPOSES[purpose];
  return {
    definition: {
      name: appToolName(appName, purpose),
      title,
      description: does,
      inputSchema: inputSchema(CALL_ARGUMENTS),
      annotations: combinedHints(members),
    },
    resolve: (given) => {
      const { tool, args } = readCall(tools, given);
      if (purposeOf(tool) === purpose) return tool.resolve(args);
      throw invalidInput(`Call ${tool.definition.name} through ${dispatcherName(appName, tool)}.`, 'tool');
    },
  };
}

/** Compact mode's calling tools, without those through which the audience could call nothing. */
export function dispatchers(appName: string, tools: EntityTools): Tool[] {
  return (Object.keys(PURPOSES) as Purpose[]).flatMap((purpose) => {
    const members = [...tools.values()].filter((tool) => purposeOf(tool) === purpose);
    return members.length > 0 ? [dispatcher(appName, purpose, members, tools)] : [];
  });
}
