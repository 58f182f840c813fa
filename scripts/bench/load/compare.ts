import { range } from '../data/rows.js';
import { runRound, type Load, type Round, type Side } from './round.js';
import type { ProcessName } from './usage.js';

/** Medians over the rounds, but for memory, which is the highest. */
export interface Figures {
  readonly rate: number;
  readonly slowestRate: number;
  readonly fastestRate: number;
  readonly p50: number;
  readonly p99: number;
  readonly drainMs: number;
  readonly cpuMicros: ReadonlyMap<ProcessName, number>;
  /** For each call, over every process but the driver. */
  readonly serverCpuMicros: number;
  readonly megabytes: ReadonlyMap<ProcessName, number>;
}

/** V8 needs a few thousand calls before a new process runs at full speed. */
const FIRST_WARM_UP = { connections: 16, lengths: 1.5 };
const WARM_UP_LENGTHS = 1 / 3;
const warmed = new WeakSet<object>();

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

function summarise(rounds: readonly Round[]): Figures {
  const middle = (of: (round: Round) => number): number => median(rounds.map(of));
  const names = [...rounds[0]!.usage.keys()];
  const rates = rounds.map(({ calls, seconds }) => calls / seconds);
  const cpuOf = (counted: readonly ProcessName[]): number =>
    middle(({ usage, calls }) => counted.reduce((total, name) => total + usage.get(name)!.cpuMicros, 0) / calls);
  return {
    rate: median(rates),
    slowestRate: Math.min(...rates),
    fastestRate: Math.max(...rates),
    p50: middle(({ p50 }) => p50),
    p99: middle(({ p99 }) => p99),
    drainMs: middle(({ drainMs }) => drainMs),
    cpuMicros: new Map(names.map((name) => [name, cpuOf([name])])),
    serverCpuMicros: cpuOf(names.filter((name) => name !== 'driver')),
    megabytes: new Map(names.map((name) => [name, Math.max(...rounds.map(({ usage }) => usage.get(name)!.megabytes))])),
  };
}

async function warmUp(side: Side, load: Load): Promise<void> {
  const cold = Object.values(side.processes).filter((server) => !warmed.has(server));
  cold.forEach((server) => warmed.add(server));
  const connections = side.isSerial ? 1 : FIRST_WARM_UP.connections;
  if (cold.length > 0) await runRound(side, { ...load, connections, seconds: load.seconds * FIRST_WARM_UP.lengths });
  await runRound(side, { ...load, seconds: load.seconds * WARM_UP_LENGTHS });
}

/** The sides take turns, in an order that reverses each round, and within a round all get the same calls. */
export async function compare<Name extends string>(
  sides: Readonly<Record<Name, Side>>,
  load: Load,
  roundCount: number,
): Promise<Record<Name, Figures>> {
  const entries = Object.entries<Side>(sides).map(([name, side]) => ({ name, side, rounds: [] as Round[] }));
  // A plain read is listed last, and warms a new process better than a slow query does.
  for (const { side } of entries.toReversed()) await warmUp(side, load);
  for (const round of range(1, roundCount)) {
    for (const { side, rounds } of round % 2 ? entries : entries.toReversed()) {
      rounds.push(await runRound(side, { ...load, seed: load.seed + round }));
    }
  }
  return Object.fromEntries(entries.map(({ name, rounds }) => [name, summarise(rounds)])) as Record<Name, Figures>;
}
