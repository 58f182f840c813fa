import memoize from 'memoize';
import { isPlainObject, quoted } from '../../../../shared/arguments.js';
import { tableOf } from '../../../../shared/audit-event.js';
import type { Catalog } from '../../../../shared/catalog.js';
import { invalidInput, PosternError } from '../../../../shared/errors.js';
import { MOST_TOOLS } from '../../../../shared/limits.js';
import { log } from '../../../../shared/log.js';
import { isRun, onlyReads, type Operation, type OperationResult } from '../../../../shared/operation.js';
import { compileTools, type ToolSet } from '../../../../shared/tools/compile.js';
import { appToolName } from '../../../../shared/tools/names.js';
import { UnknownToolError } from '../../../../shared/tools/read-call.js';
import type { Resolution } from '../../../../shared/tools/tool.js';
import { tableCatalog } from '../../data/catalog.js';
import { causedCall } from '../../data/context.js';
import { executeOnData } from '../../data/execute.js';
import { FROM_API } from '../../data/origin.js';
import { accessFor } from '../../data/policy/access.js';
import { isGranted, mayWrite } from '../../data/policy/grants.js';
import { withDenial } from '../../data/policy/wording.js';
import { whyNotTableTool } from '../../data/table-tools.js';
import type { AgentContext } from './context.js';
import type { Agent } from './model.js';
import { callOutside } from './outside/call.js';
import type { OutsideTool } from './outside/catalog.js';

export interface OfferedTool {
  readonly name: string;
  readonly description?: string;
  readonly inputSchema: object;
}

/** A call that the agent may make. */
export interface PermittedCall {
  /** For the audit row. */
  readonly tool: string;
  readonly args: unknown;
  readonly table?: string;
  run(callId: string, signal: AbortSignal): Promise<OperationResult>;
}

const toolsIn = (mode: 'full' | 'compact'): ((catalog: Catalog) => ToolSet) =>
  memoize((catalog) => compileTools(catalog, { mode, confirmDestructive: true, exposeInternals: false }), {
    cache: new WeakMap(),
  });
const fullTools = toolsIn('full');
const compactTools = toolsIn('compact');

/** Providers refuse a whole request over a union at the top of one schema. The server still checks its arguments. */
function offer(name: string, { tool }: OutsideTool): OfferedTool {
  const { $schema: _dialect, anyOf: _anyOf, oneOf: _oneOf, allOf: _allOf, ...schema } = tool.inputSchema;
  return { name, description: tool.description, inputSchema: { properties: {}, ...schema } };
}

const BY_APPROVAL = "The agent's approval setting covers it, and an agent cannot ask.";
const BY_CONFIRMATION = 'requireConfirmation in the aiAccess of a table covers it, and an agent cannot ask.';

function approvalRequired(name: string, rule: string): PosternError {
  const message = `${name} needs a person's approval, so it was not run. Tell the user.`;
  return new PosternError('forbidden', message).deniedBy(rule);
}

/** A bulk change also reads, as a query does. */
function actionsOf(operation: Operation): unknown[] {
  if (operation.kind === 'bulk') return ['read', (operation.args as { operation?: unknown }).operation];
  return [onlyReads(operation) ? 'read' : operation.kind];
}

/** The tools of one chat: the tables that both the agent and its caller may use, and the allowed outside tools. */
export class Toolbox {
  readonly offered: readonly OfferedTool[];
  readonly #context: AgentContext;
  readonly #agent: Agent;
  readonly #inside: ToolSet;
  readonly #insideNames: ReadonlySet<string>;
  readonly #outside: ReadonlyMap<string, OutsideTool>;

  constructor(context: AgentContext, agent: Agent, allowed: readonly OutsideTool[]) {
    const { app, caller } = context;
    this.#context = { ...context, origin: { ...FROM_API, agent, outerSurface: context.origin.surface } };
    const access = accessFor(this.#context);
    // An outside server sees only the operator's credential, so it cannot tell that the caller is a viewer.
    const writes = access.principals.every(mayWrite);
    const granted = isGranted(agent.outsideFor, caller) ? allowed : [];
    const outside = granted.filter(({ tool }) => writes || tool.annotations?.readOnlyHint === true);
    const catalog = tableCatalog(access);
    const full = fullTools(catalog);
    this.#agent = agent;
    this.#inside = full.definitions.length + outside.length > MOST_TOOLS ? compactTools(catalog) : full;
    // Each action is counted, approved and audited alone.
    const withheld = ['batch', ...(context.core.config.MCP_QUERY_ENABLED ? [] : ['query'])];
    const inside = this.#inside.definitions.filter(
      ({ name }) => !withheld.some((each) => name === appToolName(app.name, each)),
    );
    this.#insideNames = new Set(inside.map(({ name }) => name));
    const fitting = outside.slice(0, MOST_TOOLS - inside.length);
    if (fitting.length < outside.length) {
      const left = outside.length - fitting.length;
      log.warn({ agent: agent.name, left }, `A model takes ${MOST_TOOLS} tools at most. Narrow mcp.allowedTools`);
    }
    this.#outside = new Map(
      fitting.map((tool) => [this.#insideNames.has(tool.name) ? tool.qualifiedName : tool.name, tool]),
    );
    this.offered = [...inside, ...[...this.#outside].map(([name, tool]) => offer(name, tool))];
  }

  /** Throws a `PosternError` for whatever the agent may not call, whether or not the model was offered it. */
  permit(name: string, args: unknown): PermittedCall {
    const outside = this.#outside.get(name);
    if (!outside && !this.#insideNames.has(name)) {
      const error = new PosternError('forbidden', `${quoted(name)} is not one of your tools, so nothing was done.`);
      error.because("Neither the agent's tools nor its mcp setting give this caller a tool of that name.");
      throw this.#explained(error, name);
    }
    if (!isPlainObject(args)) throw invalidInput('The arguments must be a JSON object.');
    if (outside) {
      if (this.#agent.needsApproval === 'all') throw approvalRequired(name, BY_APPROVAL);
      const run: PermittedCall['run'] = async (_, signal) => ({
        json: await callOutside(outside, args, signal),
        recordIds: [],
      });
      return { tool: name, args, run };
    }
    const resolved = this.#resolve(name, args);
    if (resolved.kind === 'answer')
      return { tool: name, args, run: async () => ({ json: resolved.json, recordIds: [] }) };
    const { operation } = resolved;
    if (isRun(operation)) throw new TypeError('An agent is offered no automation or action');
    if (resolved.needsConfirmation) throw approvalRequired(resolved.tool, BY_CONFIRMATION);
    if (this.#needsApproval(operation)) throw approvalRequired(resolved.tool, BY_APPROVAL);
    return {
      tool: resolved.tool,
      args: resolved.args,
      table: tableOf(operation),
      run: (callId) => executeOnData(causedCall(this.#context, callId), operation),
    };
  }

  /** A compact tool names a table's tool in its arguments. */
  #resolve(name: string, args: object): Resolution {
    try {
      return this.#inside.resolve(name, args)!;
    } catch (error) {
      throw error instanceof UnknownToolError ? this.#explained(error, error.tool) : error;
    }
  }

  #explained(error: PosternError, missingTool: string): PosternError {
    return withDenial(error, whyNotTableTool(accessFor(this.#context), missingTool));
  }

  #needsApproval(operation: Operation): boolean {
    const { needsApproval } = this.#agent;
    return needsApproval === 'all' || needsApproval.some((action) => actionsOf(operation).includes(action));
  }
}
