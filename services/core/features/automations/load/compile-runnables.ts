import memoize from 'memoize';
import { z } from 'zod';
import { readRunApproval } from '../../../model/app-file/approval.js';
import type { Principals } from '../../../model/app-file/grants.js';
import { slugName } from '../../../model/app-file/names.js';
import type { Section } from '../../../model/app-file/section.js';
import { having, listOf, named, when } from '../../../model/app-file/shapes.js';
import type { TableUse } from '../descriptions.js';
import type { Runnable, Runnables } from '../model.js';
import { actionShape, compileAction } from './compile-action.js';
import { automationShape, compileAutomation } from './compile-automation.js';
import type { Library } from './compile-steps.js';
import { connectionShape, readConnections, readEnv, variableShape } from './connections.js';

const SERVED_TRIGGERS = ['manual', 'automation-call'];
const UNSERVED_TRIGGERS = ['record', 'cron', 'webhook', 'automation-failure', 'auth', 'form', 'comment'];
const triggerType = z.enum([...SERVED_TRIGGERS, ...UNSERVED_TRIGGERS]);

const included = having({ $ref: z.string() });
/** The loader leaves an automation that never runs unchecked. */
const mayNeverRun = z.union([
  having({ trigger: included.or(having({ type: included.or(z.enum(UNSERVED_TRIGGERS)) })) }),
  having({ enabled: included.or(z.literal(false)) }),
]);
const listedShape = having({ name: slugName, trigger: having({ type: triggerType }) });

export const runnableKeys = {
  automations: listOf(named('automation', listedShape.and(when(mayNeverRun, z.unknown(), automationShape)))).describe(
    'Lists of steps that run as one call.',
  ),
  actions: listOf(named('action', actionShape)).describe(
    'Steps with variables, which automations refer to and clients may call.',
  ),
  env: listOf(variableShape).describe('The environment variables that steps may read as $env.KEY.'),
  connections: listOf(connectionShape).describe('Credentials for the HTTP requests of steps.'),
};

const byName = (list: Section): Map<string, Section> =>
  new Map(list.namedItems().map((item) => [item.at('name').parse(slugName) ?? '', item]));
const triggerOf = (automation: Section): unknown => automation.at('trigger', 'type').value;
const isEnabled = (automation: Section): boolean => automation.at('enabled').value !== false;

/** Compiles `automations`, `actions`, `env` and `connections`. Automations that never run here are only listed. */
export function compileRunnables(
  root: Section,
  app: Pick<Library, 'tables' | 'attributes' | 'agents'>,
  principals: Principals,
): { runnables: Runnables; stepUsesWithAi: TableUse[] } {
  const env = readEnv(root.at('env'));
  const declared = byName(root.at('automations'));
  const compiled = new Map<string, Runnable>();
  const calling: string[] = [];

  function compile(name: string, section: Section): Runnable {
    calling.push(name);
    const runnable = compiled.get(name) ?? compileAutomation(section, library, principals);
    compiled.set(name, runnable);
    calling.pop();
    return runnable;
  }

  function callee(reference: Section): Runnable | undefined {
    const section = reference.lookUp(declared, 'declared automation');
    const name = String(reference.value);
    if (!section) return undefined;
    if (calling.includes(name)) {
      return void reference.error(`makes a cycle: ${[...calling.slice(calling.indexOf(name)), name].join(' -> ')}`);
    }
    if (!SERVED_TRIGGERS.includes(String(triggerOf(section)))) {
      return void reference.error(`"${name}" cannot be called: its trigger is not manual or automation-call`);
    }
    return isEnabled(section) ? compile(name, section) : void reference.error(`"${name}" has enabled: false`);
  }

  const connections = readConnections(root.at('connections'), env);
  const approvalOf = memoize((runnable: Section) => readRunApproval(runnable, principals));
  const library: Library = { ...app, env, connections, actions: byName(root.at('actions')), approvalOf, callee };
  const manual = [...declared].filter(([, section]) => section.at('trigger', 'type').parse(triggerType) === 'manual');
  const enabled = manual.filter(([, section]) => isEnabled(section));
  const automation = new Map(enabled.map(([name, section]) => [name, compile(name, section)]));
  const action = new Map(
    [...library.actions].map(([name, section]) => [name, compileAction(section, library, principals)]),
  );

  for (const [name, section] of declared) {
    if (triggerOf(section) === 'manual') continue;
    if (section.at('aiAccess').value) section.at('aiAccess').error('needs a manual trigger');
    if (!compiled.has(name)) section.skip(`automation ${name} (${String(triggerOf(section))} trigger)`);
  }
  const stepUsesWithAi = [...automation.values(), ...action.values()]
    .filter(({ aiAccess, footprint }) => aiAccess || footprint.agent)
    .flatMap(({ footprint }) => footprint.uses.filter(({ by }) => by !== 'agent'));
  return { runnables: { automation, action, env }, stepUsesWithAi };
}
