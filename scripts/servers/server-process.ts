import { spawn, spawnSync, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { eventually } from './eventually.js';

export interface ProcessSpec {
  readonly command: string;
  readonly args: readonly string[];
  readonly options?: SpawnOptions;
  /** The signal that asks it to stop. */
  readonly stopSignal?: NodeJS.Signals;
  /** Throws or gives `false` until the server answers. */
  isReady(): unknown;
}

const START_MS = 90_000;
const STOP_MS = 30_000;
const KEPT_OUTPUT = 8_000_000;
const running = new Set<ServerProcess>();

process.on('exit', () => running.forEach((server) => server.signal('SIGKILL')));

/** A server that can be stopped, killed, frozen and started again with the same settings. */
export class ServerProcess {
  /** What it wrote to stdout and stderr, over all of its runs. */
  output = '';
  readonly #spec: ProcessSpec;
  #child: ChildProcess | undefined;
  #exited: Promise<number | null> = Promise.resolve(null);

  constructor(spec: ProcessSpec) {
    this.#spec = spec;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** The exit code of the latest run, or null if a signal ended it. */
  get exited(): Promise<number | null> {
    return this.#exited;
  }

  /** Resolves once it answers. Rejects with its output if it exits first. */
  async start(): Promise<this> {
    const { command, args, options, isReady } = this.#spec;
    const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
    const keep = (text: string): void => {
      this.output += text;
      if (this.output.length > 2 * KEPT_OUTPUT) this.output = this.output.slice(-KEPT_OUTPUT);
    };
    child.stdout?.setEncoding('utf8').on('data', keep);
    child.stderr?.setEncoding('utf8').on('data', keep);
    child.on('error', (error) => keep(error.message));
    this.#child = child;
    running.add(this);
    this.#exited = new Promise((resolve) =>
      child.once('close', (code) => {
        this.#child = undefined;
        running.delete(this);
        resolve(code);
      }),
    );
    const failure = await eventually(async () => !this.#child || (await isReady()), START_MS).then(
      () => (this.#child ? undefined : 'exited'),
      () => 'did not become ready',
    );
    if (!failure) return this;
    await this.kill();
    throw new Error(`${[command, ...args].join(' ')} ${failure}:\n${this.output}`);
  }

  signal(signal: NodeJS.Signals): void {
    this.#child?.kill(signal);
  }

  /** Asks it to stop, and gives its exit code. */
  async stop(): Promise<number | null> {
    this.thaw();
    this.signal(this.#spec.stopSignal ?? 'SIGTERM');
    const deadline = setTimeout(() => void this.kill(), STOP_MS);
    return this.#exited.finally(() => clearTimeout(deadline));
  }

  /** Ends it and its children with no chance to clean up. */
  async kill(): Promise<void> {
    this.#signalFamily('SIGKILL');
    await this.#exited;
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** Its connections stay open and nothing answers. */
  freeze(): void {
    this.#signalFamily('SIGSTOP');
  }

  thaw(): void {
    this.#signalFamily('SIGCONT');
  }

  /** PostgreSQL's backends each lead their own process group, so they are found by parent. */
  #signalFamily(signal: NodeJS.Signals): void {
    if (this.pid === undefined) return;
    const listed = spawnSync('pgrep', ['-P', String(this.pid)], { encoding: 'utf8' }).stdout ?? '';
    this.signal(signal);
    for (const pid of listed.split('\n').filter(Boolean)) {
      try {
        process.kill(Number(pid), signal);
      } catch {
        // It ended in the meantime.
      }
    }
  }
}
