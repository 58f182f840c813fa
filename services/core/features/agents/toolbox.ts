import memoize from 'memoize';
import { isPlainObject, quoted } from '../../../../shared/arguments.js';
import { tableOf } from '../../../../shared/audit-event.js';
import type { Catalog } from '../../../../shared/catalog.js';
import { invalidInput, PosternError } from '../../../../shared/errors.js';
import { MOST_TOOLS } from '../../../../shared/limits.js';
import { log } from '../../../../shared/log.js';
import { isRun, onlyReads, type Operation, type OperationResult } from '../../../../shared/operation.js';
import { compileTools, type ToolSet } from '../../../../shared/tools/compile.js';
import { BULK_ARGUMENTS } from '../../../../shared/tools/declarations.js';
import { appToolName } from '../../../../shared/tools/names.js';
import { UnknownToolError } from '../../../../shared/tools/read-call.js';
import type { Resolution } from '../../../../shared/tools/tool.js';
import { tableCatalog } from '../../data/catalog.js';
import { executeOnData } from '../../data/execute.js';
import { FROM_API, type Origin } from '../../data/origin.js';
import { accessFor } from '../../data/policy/access.js';
import { isGranted, mayWrite } from '../../data/policy/grants.js';
import { withDenial } from '../../data/policy/wording.js';
import { parseArguments, parserOf } from '../../data/records/arguments.js';
import { whyNotTableTool } from '../../data/table-tools.js';
import type { Call } from '../approvals/model.js';
import { executeApprovals } from '../approvals/own-requests.js';
import { reviewOf } from '../approvals/review.js';
import { supervise } from '../approvals/supervise.js';
import { refuseIfPaused } from '../pause/pauses.js';
import { LONGEST_CHAT_MS, type AgentContext } from './context.js';
import type { Agent } from './model.js';
import { callOutside } from './outside/call.js';
import type { OutsideTool } from './outside/catalog.js';

export interface OfferedTool {
  readonly name: string;
  readonly description?: string;
  readonly inputSchema: object;
}

type Work = (context: AgentContext, signal: AbortSignal) => Promise<OperationResult>;

/** A call that the agent may make. */
export interface PermittedCall {
  /** For the audit row. */
  readonly tool: string;
  readonly args: unknown;
  readonly table?: string;
  readonly run: Work;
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

function confirmationRequired(name: string): PosternError {
  return new PosternError('forbidden', `${name} needs a person's approval, so it was not run. Tell the user.`).deniedBy(
    'requireConfirmation in the aiAccess of a table covers it, and an agent cannot ask.',
  );
}

/** What decides whether a call needs the approval that the agent's own setting asks for. */
interface Needs {
  readonly actions: readonly unknown[];
  readonly canBeTried: boolean;
  readonly definition?: readonly string[];
}

const bulkArguments = parserOf(BULK_ARGUMENTS);
const isDryRun = (operation: Operation): boolean =>
  operation.kind === 'bulk' && parseArguments(bulkArguments, operation.args).dryRun === true;

/** A bulk change also reads, as a query does. */
function actionsOf(operation: Operation): unknown[] {
  if (operation.kind === 'bulk') return ['read', (operation.args as { operation?: unknown }).operation];
  return [onlyReads(operation) ? 'read' : operation.kind];
}

/** The tools of one chat: the tables that both the agent and its caller may use, and the allowed outside tools. */
export class Toolbox {
  readonly offered: readonly OfferedTool[];
  readonly origin: Origin;
  readonly #context: AgentContext;
  readonly #agent: Agent;
  readonly #inside: ToolSet;
  readonly #insideNames: ReadonlySet<string>;
  readonly #outside: ReadonlyMap<string, OutsideTool>;

  constructor(context: AgentContext, agent: Agent, allowed: readonly OutsideTool[]) {
    const { app, caller } = context;
    this.origin = { ...FROM_API, agent, outerSurface: context.origin.surface };
    this.#context = { ...context, origin: this.origin };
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
    const call = { kind: 'tool', name, args } as const;
    if (outside) {
      const work: Work = async (_, signal) => ({ json: await callOutside(outside, args, signal), recordIds: [] });
      const needs = { actions: [], canBeTried: false, definition: [outside.qualifiedName] };
      return { tool: name, args, run: this.#supervised(call, needs, work) };
    }
    const resolved = this.#resolve(name, args);
    if (resolved.kind === 'answer')
      return { tool: name, args, run: async () => ({ json: resolved.json, recordIds: [] }) };
    if (resolved.needsConfirmation) throw confirmationRequired(resolved.tool);
    const { operation } = resolved;
    if (isRun(operation)) throw new TypeError('An agent is offered no automation or action');
    const needs = { actions: actionsOf(operation), canBeTried: !onlyReads(operation) && !isDryRun(operation) };
    const run: Work =
      operation.kind === 'approvals'
        ? (context) => executeApprovals({ ...context, origin: this.origin }, operation)
        : this.#supervised(call, needs, (context) => executeOnData(context, operation));
    return { tool: resolved.tool, args: resolved.args, table: tableOf(operation), run };
  }

  /** A change is tried, and held with what it would do. Anything else that needs approval is held before it starts. */
  #supervised(call: Call, { actions, canBeTried, definition }: Needs, work: Work): Work {
    const { approval } = this.#agent;
    // A dry run changes nothing, so it needs approval only as a read.
    const asked = canBeTried ? actions : actions.filter((action) => action === 'read');
    const applies = approval && (approval.actions === 'all' || approval.actions.some((each) => asked.includes(each)));
    const plan = { requirements: applies ? [approval.requirement] : [], definition };
    return (context, signal) =>
      supervise({ ...context, origin: this.origin }, call, async (inner) => {
        // An outside tool, which alone has a definition, may write whatever its hints say.
        if (canBeTried || definition) await refuseIfPaused(inner);
        if (canBeTried) reviewOf(inner)!.expect(plan);
        else await reviewOf(inner)!.clearInAdvance({ ...plan, tables: [], timeoutMs: LONGEST_CHAT_MS });
        return work(inner, signal);
      });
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
}
