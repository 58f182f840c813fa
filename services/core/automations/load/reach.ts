import type { Reach, Runnable, Step } from '../model.js';

export function emptyReach(): Reach {
  return {
    writes: 0,
    outbound: false,
    stepwise: false,
    elevated: false,
    callDepth: 0,
    needs: [],
    grants: [],
    envKeys: new Set(),
    secrets: [],
  };
}

export function includeCallee(reach: Reach, callee: Readonly<Reach>): void {
  reach.writes += callee.writes;
  reach.outbound ||= callee.outbound;
  reach.stepwise ||= callee.stepwise;
  reach.elevated ||= callee.elevated;
  reach.callDepth = Math.max(reach.callDepth, callee.callDepth + 1);
  for (const key of callee.envKeys) reach.envKeys.add(key);
  addMissing(reach.needs, callee.needs);
  addMissing(reach.grants, callee.grants);
  addMissing(reach.secrets, callee.secrets);
}

function addMissing<Item>(list: Item[], added: readonly Item[]): void {
  list.push(...added.filter((item) => !list.includes(item)));
}

/** Each record step is all or nothing by itself, so a lone write that nothing can fail after needs no transaction. */
export function commitOf(steps: readonly Step[], { writes, outbound, stepwise }: Reach): Runnable['commit'] {
  if (outbound || stepwise) return 'stepwise';
  const lastFallible = steps.findLast(({ infallible }) => !infallible);
  return writes === 0 || (writes === 1 && lastFallible?.effect === 'write') ? 'single' : 'transaction';
}
