import { setFlagsFromString } from 'node:v8';
import { loadModule, parseSync } from 'libpg-query';

/**
 * Node 24 would take over 500 MB to optimise the grammar's WebAssembly. V8 settles whether a function may be optimised
 * when it first runs, so one early parse exempts the grammar and leaves other modules, such as PGlite, alone.
 */
export async function loadParser(): Promise<void> {
  await loadModule();
  setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');
  parseSync('select 1');
  setFlagsFromString('--wasm-dynamic-tiering --wasm-tier-up');
}
