import { Counter, Histogram } from 'prom-client';
import type { AuditEvent } from '../../../shared/audit-event.js';

const calls = new Counter({
  name: 'postern_tool_calls_total',
  help: 'Tool calls, with names that the caller has no tool for counted as "unknown"',
  labelNames: ['tool', 'role', 'outcome'],
});

const duration = new Histogram({
  name: 'postern_tool_call_duration_seconds',
  help: 'Time from a call’s arrival to its result',
  labelNames: ['tool', 'role'],
  buckets: [0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60],
});

export function countCall(tool: string, { caller_role: role, outcome }: AuditEvent, seconds: number): void {
  calls.inc({ tool, role, outcome });
  duration.observe({ tool, role }, seconds);
}
