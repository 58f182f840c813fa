import { setTimeout as sleep } from 'node:timers/promises';
import { Counter, Gauge } from 'prom-client';

/** A request takes one place, and another for each of these in its body, so the bound holds for memory too. */
const BYTES_PER_PLACE = 32 * 1024;
const IDLE_POLL_MS = 20;

let placesInUse = 0;

new Gauge({
  name: 'postern_mcp_in_flight',
  help: 'Places taken by requests in flight, out of MCP_MAX_IN_FLIGHT',
  collect() {
    this.set(placesInUse);
  },
});

const overloaded = new Counter({
  name: 'postern_overloaded_requests_total',
  help: 'Requests refused because too many were in flight, in all or for one caller',
  labelNames: ['scope'],
});

export function placesFor(bodyBytes: number): number {
  return 1 + Math.floor(bodyBytes / BYTES_PER_PLACE);
}

/** Bounds the work that a gateway holds. One caller may take half. */
export class InFlight {
  readonly #max: number;
  readonly #byCaller = new Map<string, number>();
  #total = 0;

  constructor(max: number) {
    this.#max = max;
  }

  /** Each successful `enter` needs a `leave`. */
  enter(caller: string, places: number): boolean {
    const held = this.#byCaller.get(caller) ?? 0;
    if (this.#total >= this.#max || held * 2 >= this.#max) {
      overloaded.inc({ scope: this.#total >= this.#max ? 'gateway' : 'caller' });
      return false;
    }
    this.#byCaller.set(caller, held + places);
    this.#count(places);
    return true;
  }

  leave(caller: string, places: number): void {
    const held = this.#byCaller.get(caller)! - places;
    if (held === 0) this.#byCaller.delete(caller);
    else this.#byCaller.set(caller, held);
    this.#count(-places);
  }

  /** A call whose client has gone still has to finish and be audited. */
  async untilIdle(deadline: number): Promise<void> {
    while (this.#total > 0 && Date.now() < deadline) await sleep(IDLE_POLL_MS);
  }

  #count(change: number): void {
    this.#total += change;
    placesInUse += change;
  }
}
