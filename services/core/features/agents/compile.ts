import { z } from 'zod';
import { checkRole, grantShape, readGrant, type Principals } from '../../model/app-file/grants.js';
import type { Action, Table } from '../../model/app.js';
import { descriptionText, slugName } from '../../model/app-file/names.js';
import type { Section } from '../../model/app-file/section.js';
import { mapping } from '../../model/app-file/shapes.js';
import type { Agent } from './model.js';

const SERVED_ACTIONS: ReadonlyMap<string, Action> = new Map(
  (['read', 'create', 'update', 'delete'] as const).map((action) => [`record.${action}`, action]),
);
const UNSERVED_ACTIONS = Object.entries({
  state: ['get', 'set', 'increment', 'delete', 'list'],
  ai: ['generate', 'classify', 'extract'],
  auth: ['createUser', 'assignRole', 'banUser', 'unbanUser'],
  file: ['upload', 'download', 'delete', 'list', 'getMetadata'],
  http: ['request'],
  code: ['runTypescript'],
  email: ['send'],
}).flatMap(([type, operators]) => operators.map((operator) => `${type}.${operator}`));
const UNSERVED_KEYS = ['memory', 'knowledge', 'schedule'];

const text = z.string().trim().min(1);
const count = z.int().min(1).max(1_000_000_000);
const actionList = z.array(z.enum([...SERVED_ACTIONS.keys(), ...UNSERVED_ACTIONS])).min(1);

const toolsShape = mapping(
  { tables: z.array(z.string()).min(1), actions: actionList },
  { needs: ['tables', 'actions'] },
);
const approvalShape = mapping({
  mode: z.enum(['none', 'all', 'selective']),
  required: actionList,
  timeout: count,
  escalation: z.strictObject({ after: count, to: z.string() }),
});
// `emailDomain` only names the agent's own user row, and agents have none here.
const permissionsShape = mapping({ type: z.literal('agent'), emailDomain: z.string(), trigger: grantShape });

const agentKeys = {
  name: slugName,
  description: descriptionText,
  role: z.string().describe('The role whose permissions the agent has.'),
  systemPrompt: text,
  instructions: z.array(text),
  enabled: z.boolean(),
  model: text,
  temperature: z.number().min(0).max(1),
  maxTokens: count,
  limits: z.strictObject({ maxActionsPerMinute: count, maxTokensPerDay: count, maxConcurrentTasks: count }).partial(),
  mcp: z.strictObject({ allowedTools: z.array(text).optional() }),
  tools: toolsShape.describe('The tables that the agent may use, and what it may do there.'),
  approval: approvalShape,
  permissions: permissionsShape,
};

export const agentShape = mapping(agentKeys, { needs: ['name', 'role', 'systemPrompt'], ignored: UNSERVED_KEYS });

function served(actions: readonly string[]): Action[] {
  return actions.flatMap((name) => SERVED_ACTIONS.get(name) ?? []);
}

function readTools(section: Section, known: ReadonlyMap<string, Table>): { tables: string[]; actions: string[] } {
  const { tables = [], actions = [] } = section.read(toolsShape);
  tables.forEach((_, index) => section.at('tables', index).lookUp(known, 'table'));
  for (const action of actions) if (!SERVED_ACTIONS.has(action)) section.skip(`agent action ${action}`);
  return { tables, actions };
}

function readApproval(section: Section, actions: readonly string[], principals: Principals): Agent['approval'] {
  const { mode = 'none', required = [], timeout = 3600, escalation } = section.read(approvalShape);
  const list = section.at('required');
  if (mode === 'selective' && !list.exists) list.error('is required when mode is selective');
  if (list.exists && !section.at('mode').exists) list.error('has no effect without mode: selective');
  required.forEach((action, index) => {
    if (!actions.includes(action)) list.at(index).error(`"${action}" is not among the agent's tools.actions`);
  });
  if (escalation) {
    checkRole(section.at('escalation', 'to'), escalation.to, principals);
    if (escalation.after >= timeout) section.at('escalation', 'after').error(`must be below timeout, ${timeout}`);
  }
  if (mode === 'none') return undefined;
  const requirement = {
    source: section.path,
    by: ['admin'],
    expiresMs: timeout * 1000,
    escalation: escalation && { afterMs: escalation.after * 1000, to: escalation.to },
  };
  return { actions: mode === 'all' ? mode : served(required), requirement };
}

function readAgent(section: Section, tables: ReadonlyMap<string, Table>, principals: Principals): Agent {
  const given = section.read(agentShape);
  const { name = '', role = '', systemPrompt, instructions = [], enabled = true, limits } = given;
  if (role && !principals.roles.has(role)) section.at('role').unknown(role, principals.roles, 'role of this app');
  for (const key of UNSERVED_KEYS) section.at(key).skip(`agent ${key}`);
  const tools = readTools(section.at('tools'), tables);
  const permissions = section.at('permissions');
  permissions.read(permissionsShape);
  return {
    name,
    role,
    tables: tools.tables,
    actions: served(tools.actions),
    enabled,
    trigger: readGrant(permissions.at('trigger'), principals) ?? 'authenticated',
    prompt: [systemPrompt, ...instructions.map((instruction) => `- ${instruction}`)].join('\n'),
    model: given.model,
    temperature: given.temperature,
    maxTokens: given.maxTokens,
    limits: { maxActionsPerMinute: 30, maxTokensPerDay: 200_000, maxConcurrentTasks: 5, ...limits },
    approval: readApproval(section.at('approval'), tools.actions, principals),
    outsideFor: given.mcp ? 'authenticated' : [],
    allowedTools: given.mcp?.allowedTools,
  };
}

/** Reads the app file's `agents`. */
export function compileAgents(
  section: Section,
  tables: ReadonlyMap<string, Table>,
  principals: Principals,
): ReadonlyMap<string, Agent> {
  const agents = section.namedItems().map((item) => readAgent(item, tables, principals));
  return new Map(agents.map((agent) => [agent.name, agent]));
}
