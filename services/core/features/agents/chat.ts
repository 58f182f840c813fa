import { z } from 'zod';
import { quoted } from '../../../../shared/arguments.js';
import { deadline } from '../../../../shared/deadline.js';
import { invalidInput, PosternError } from '../../../../shared/errors.js';
import { isGranted } from '../../data/policy/grants.js';
import { withDenial } from '../../data/policy/wording.js';
import { LONGEST_CHAT_MS, type AgentContext } from './context.js';
import { NoModelError, TooLongError } from './errors.js';
import type { Agent } from './model.js';
import { NO_MODEL, NO_PROVIDER } from './provider.js';
import { withTaskSlot } from './task-slots.js';
import type { ToolCallReport } from './tool-call.js';

export const DEFAULT_STEPS = 10;
/** A whole history may be as long as this many messages. */
const HISTORY_IN_MESSAGES = 4;

const messageText = z.string('must be text').regex(/\S/, 'must not be empty');

/** The client types are made from this too. */
export const chatInput = z.strictObject({
  message: messageText,
  history: z
    .array(z.strictObject({ role: z.enum(['user', 'assistant']), content: messageText }))
    .max(200)
    .default([]),
});

export interface ChatRequest extends z.output<typeof chatInput> {
  /** Requests to the model. The last may call no tools. */
  readonly maxSteps: number;
}

export interface ChatReply {
  readonly reply: string;
  readonly toolCalls: readonly ToolCallReport[];
}

export function readChatInput(input: unknown): z.output<typeof chatInput> {
  const { data, error } = chatInput.safeParse(input);
  if (data) return data;
  const { path, message } = error.issues[0]!;
  const field = path.join('.');
  throw field ? invalidInput(`"${field}": ${message}`, field) : invalidInput(message.slice(0, 200));
}

function checkLength({ message, history }: ChatRequest, longestMessage: number): void {
  function check(field: string, length: number, longest: number): void {
    if (length <= longest) return;
    throw new TooLongError(`The ${field} has ${length} characters, and may have at most ${longest}.`, field);
  }
  const historyLength = history.reduce((sum, { content }) => sum + content.length, 0);
  check('message', message.length, longestMessage);
  check('history', historyLength, longestMessage * HISTORY_IN_MESSAGES);
}

/** The agent, if this caller may talk to it. */
export function agentFor({ app, caller }: AgentContext, name: string): Agent {
  const agent = app.agents.get(name);
  if (!agent) throw new PosternError('not_found', `There is no agent ${quoted(name)}.`);
  if (!isGranted(agent.trigger, caller)) {
    const error = new PosternError('forbidden', `You may not use the agent ${name}.`);
    throw withDenial(error, { rule: 'trigger', grant: agent.trigger });
  }
  if (!agent.enabled)
    throw new PosternError('forbidden', `The agent ${name} is disabled.`).deniedBy('It has enabled: false.');
  return agent;
}

/** Answers one message. Aborting `callerSignal` stops the agent before its next action. */
export async function chat(
  context: AgentContext,
  agent: Agent,
  request: ChatRequest,
  callerSignal: AbortSignal | undefined,
): Promise<ChatReply> {
  const { config, agents } = context.core;
  checkLength(request, config.AI_MAX_MESSAGE_LENGTH);
  if (!agents?.ai) throw new NoModelError(NO_PROVIDER);
  const { provider, budgets } = agents.ai;
  const modelName = agent.model ?? provider.defaultModel;
  if (!modelName) throw new NoModelError(NO_MODEL);
  // The model and MCP libraries are large, so a core pays for them only once an agent is used.
  const [{ runLoop }, { Toolbox }] = await Promise.all([import('./loop.js'), import('./toolbox.js')]);
  return withTaskSlot(context, agent, async () => {
    const signal = deadline(LONGEST_CHAT_MS, callerSignal);
    const toolbox = new Toolbox(context, agent, await agents.outside.allowedFor(agent));
    try {
      return await runLoop({ context, agent, provider, modelName, toolbox, budgets, signal }, request);
    } catch (error) {
      if (!signal.aborted) throw error;
      const cause = (signal.reason as Error).name === 'TimeoutError' ? 'ran out of time' : 'was stopped';
      throw new PosternError('failed', `The agent ${cause}. The audit log has the tool calls that it made.`);
    }
  });
}
