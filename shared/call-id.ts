import { randomUUID } from 'node:crypto';

let prefixMs = 0;
let prefix = '';

/** A version 7 UUID. `randomUUID` draws on buffered entropy, where the uuid package asks the system for each id. */
export function newCallId(nowMs: number = Date.now()): string {
  if (nowMs !== prefixMs) {
    const time = nowMs.toString(16).padStart(12, '0');
    prefixMs = nowMs;
    prefix = `${time.slice(0, 8)}-${time.slice(8)}-7`;
  }
  return prefix + randomUUID().slice(15);
}
