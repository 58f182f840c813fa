import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

export const PROCESS_NAMES = ['gateway', 'core', 'Redis', 'PostgreSQL', 'Toolbox', 'bridge', 'driver'] as const;
export type ProcessName = (typeof PROCESS_NAMES)[number];
export type Processes = Partial<Record<ProcessName, { readonly pid: number | undefined }>>;

export interface Usage {
  readonly cpuMicros: number;
  readonly megabytes: number;
}

const MICROS_PER_TICK = 1e6 / Number(execFileSync('getconf', ['CLK_TCK'], { encoding: 'utf8' }));

/** Empty for a process that has just ended. */
function procFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const family = (pid: number): number[] => [
  pid,
  ...procFile(pid, `task/${pid}/children`).split(' ').filter(Boolean).map(Number),
];
const kilobytes = (text: string, key: string): number =>
  Number(new RegExp(`^${key}:\\s+(\\d+)`, 'm').exec(text)?.[1] ?? 0);

/** The time of its threads, which the scheduler counts in nanoseconds, and that of its ended children, in ticks. */
function cpuMicros(pid: number, threads: readonly (string | number)[]): number {
  const nanos = threads.map((thread) => Number(procFile(pid, `task/${thread}/schedstat`).split(' ')[0]));
  const fields = procFile(pid, 'stat')
    .replace(/^.*\) /, '')
    .split(' ');
  return sum(nanos) / 1000 + sum(fields.slice(13, 15).map(Number)) * MICROS_PER_TICK;
}

function watch(name: ProcessName, pid: number): () => Usage {
  // PostgreSQL is many processes that share their buffers, so its memory is the sum of their shares at the end.
  const isFamily = name === 'PostgreSQL';
  const cpu = (): number =>
    isFamily
      ? sum(family(pid).map((member) => cpuMicros(member, [member])))
      : cpuMicros(pid, readdirSync(`/proc/${pid}/task`));
  const memory = (): number =>
    isFamily
      ? sum(family(pid).map((member) => kilobytes(procFile(member, 'smaps_rollup'), 'Pss')))
      : kilobytes(procFile(pid, 'status'), 'VmHWM');
  // Resets the peak.
  if (!isFamily) writeFileSync(`/proc/${pid}/clear_refs`, '5');
  const before = cpu();
  return () => ({ cpuMicros: cpu() - before, megabytes: memory() / 1024 });
}

/** The function that it returns says what each process, and this one, has used since. */
export function watchUsage(processes: Processes): () => Map<ProcessName, Usage> {
  const all: Processes = { ...processes, driver: process };
  const watchers = PROCESS_NAMES.flatMap((name) =>
    all[name]?.pid ? [[name, watch(name, all[name].pid)] as const] : [],
  );
  // The driver goes first, so that reading the others is not counted against it.
  return () => new Map(watchers.toReversed().map(([name, used]) => [name, used()]));
}
