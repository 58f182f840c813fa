import { Counter, Gauge } from 'prom-client';
import { log } from '../../shared/log.js';

const active = new Gauge({
  name: 'postern_fallback_active',
  help: '1 while the last attempt to use Redis for this purpose failed',
  labelNames: ['purpose'],
});

const uses = new Counter({
  name: 'postern_fallback_uses_total',
  help: 'Groups of calls that did without Redis because it failed',
  labelNames: ['purpose'],
});

export interface Fallback {
  use(this: void, error: unknown): void;
  end(): void;
}

/** Reports doing without Redis: in metrics each time, and in the log only when it begins and ends. */
export function fallback(purpose: 'limits' | 'audit', consequence: string): Fallback {
  let inUse = false;
  active.set({ purpose }, 0);
  return {
    use(error) {
      uses.inc({ purpose });
      if (inUse) return;
      inUse = true;
      active.set({ purpose }, 1);
      log.warn({ reason: (error as Error).message }, `Redis failed. ${consequence}`);
    },
    end() {
      if (!inUse) return;
      inUse = false;
      active.set({ purpose }, 0);
      log.info({ purpose }, 'Redis is in use again');
    },
  };
}
