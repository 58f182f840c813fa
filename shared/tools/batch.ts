import { parseJsonText } from '../arguments.js';
import { invalidInput } from '../errors.js';
import type { TableOperation } from '../operation.js';
import { BATCH_TOOL_ARGUMENTS } from './declarations.js';
import { combinedHints } from './hints.js';
import { inputSchema } from './input-schema.js';
import { appToolName } from './names.js';
import { readCall, readObject, type EntityTools } from './read-call.js';
import { APPROVAL_NOTICE } from './table-description.js';
import type { EntityTool, ResolvedOperation, Tool } from './tool.js';

function writesTable({ verb }: EntityTool): boolean {
  return verb === 'create' || verb === 'update' || verb === 'delete';
}

function resolveMember(tools: EntityTools, given: unknown, path: string): ResolvedOperation {
  const { tool, args } = readCall(tools, given, path);
  const { name } = tool.definition;
  if (!writesTable(tool)) {
    throw invalidInput(`${name} is not a create, update or delete. Call it by itself.`, `${path}.tool`);
  }
  if (tool.needsConfirmation) {
    throw invalidInput(`${name} needs confirmation and cannot be batched. Call it by itself.`, `${path}.tool`);
  }
  return tool.resolve(args);
}

function readFlag(given: unknown, name: string): boolean {
  if (typeof given !== 'boolean') throw invalidInput(`"${name}" must be true or false.`, name);
  return given;
}

function resolveBatch(name: string, tools: EntityTools, args: unknown): ResolvedOperation {
  const given = readObject(args, BATCH_TOOL_ARGUMENTS);
  const calls = parseJsonText(given.calls, 'calls');
  const { max } = BATCH_TOOL_ARGUMENTS.calls;
  if (!Array.isArray(calls) || calls.length === 0 || calls.length > max) {
    throw invalidInput(`"calls" must be a list of 1 to ${max} calls.`, 'calls');
  }
  const dryRun = readFlag(given.dryRun ?? false, 'dryRun');
  // A dry run is made to see what it would store.
  const idsOnly = !readFlag(given.returnRecords ?? dryRun, 'returnRecords');
  const members = calls.map((call, index) => resolveMember(tools, call, `calls[${index}]`));
  return {
    kind: 'operation',
    tool: name,
    args,
    operation: { kind: 'batch', calls: members.map((member) => member.operation as TableOperation), dryRun, idsOnly },
    needsConfirmation: false,
    calls: members.map((member) => ({ tool: member.tool, args: member.args })),
  };
}

/** The batch tool, or no tool if the audience has nothing to batch. */
export function batchTools(
  appName: string,
  tools: EntityTools,
  { isCompact }: { readonly isCompact: boolean },
): Tool[] {
  const batchable = [...tools.values()].filter((tool) => writesTable(tool) && !tool.needsConfirmation);
  if (batchable.length === 0) return [];
  const name = appToolName(appName, 'batch');
  const mayWait = batchable.some(
    ({ entity, verb }) => 'verbs' in entity && entity.approvalVerbs?.some((each) => each === verb),
  );
  const definition = {
    name,
    title: 'Write several records',
    description:
      'Run create, update and delete tools in one transaction, all or none. ' +
      '{"$result": 0} stands for the id from call 0.' +
      (mayWait && !isCompact ? ` ${APPROVAL_NOTICE}` : ''),
    inputSchema: inputSchema(BATCH_TOOL_ARGUMENTS),
    annotations: { ...combinedHints(batchable), idempotentHint: false },
  };
  return [{ definition, resolve: (args) => resolveBatch(name, tools, args) }];
}
