import type { Agent } from '../../agents/model.js';
import type { Footprint } from '../descriptions.js';
import type { Runnable, Step } from '../model.js';

export function emptyFootprint(): Footprint {
  return {
    writes: 0,
    outbound: false,
    stepwise: false,
    agent: false,
    confirmation: false,
    requirements: [],
    mostRows: 0,
    callDepth: 0,
    definition: [],
    uses: [],
    grants: [],
    envKeys: new Set(),
    secrets: [],
  };
}

export function includeCallee(footprint: Footprint, { footprint: callee, aiAccess }: Runnable): void {
  footprint.writes += callee.writes;
  footprint.mostRows += callee.mostRows;
  footprint.outbound ||= callee.outbound;
  footprint.stepwise ||= callee.stepwise;
  footprint.agent ||= callee.agent;
  footprint.confirmation ||= callee.confirmation || aiAccess?.requireConfirmation === true;
  footprint.callDepth = Math.max(footprint.callDepth, callee.callDepth + 1);
  for (const key of callee.envKeys) footprint.envKeys.add(key);
  addMissing(footprint.definition, callee.definition);
  addMissing(footprint.requirements, callee.requirements);
  addMissing(footprint.uses, callee.uses);
  addMissing(footprint.grants, callee.grants);
  addMissing(footprint.secrets, callee.secrets);
}

export function includeAgent(footprint: Footprint, { role, trigger, tables, actions }: Agent): void {
  footprint.definition.push(JSON.stringify([role, tables, actions]));
  footprint.agent = true;
  footprint.grants.push(trigger);
  for (const table of tables) for (const action of actions) footprint.uses.push({ table, action, by: 'agent' });
}

function addMissing<Item>(list: Item[], added: readonly Item[]): void {
  list.push(...added.filter((item) => !list.includes(item)));
}

/** Each record step is all or nothing by itself, so one write needs no transaction unless a later step can fail. */
export function commitOf(steps: readonly Step[], { writes, outbound, stepwise }: Footprint): Runnable['commit'] {
  if (outbound || stepwise) return 'stepwise';
  const lastFallible = steps.findLast(({ infallible }) => !infallible);
  return writes === 0 || (writes === 1 && lastFallible?.effect === 'write') ? 'single' : 'transaction';
}
