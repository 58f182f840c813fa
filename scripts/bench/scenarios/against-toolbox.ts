import { BASIC_WORKLOADS } from '../data/basic-workloads.js';
import type { Figures } from '../load/compare.js';
import { REVISIONS } from '../load/mcp.js';
import { gatewaySide, toolboxSide } from '../load/sides.js';
import type { Report } from '../report.js';
import { STANDARD } from '../servers/lab.js';
import { startToolbox } from '../servers/toolbox.js';
import { measure, type Scenario } from './scenario.js';

function judge(report: Report, label: string, connections: number, ours: Figures, theirs: Figures): void {
  const rate = ours.rate / theirs.rate;
  if (connections === 128) report.target('Calls/s × Toolbox, 128 connections', label, rate, { atLeast: 1 });
  if (connections === 32) {
    report.target('Calls/s × Toolbox, 32 connections', label, rate, { atLeast: 0.8 });
    report.target('p99 × Toolbox, 32 connections', label, ours.p99 / theirs.p99, { atMost: 1.5 });
  }
  if (connections === 1) report.target('p50 × Toolbox, one connection', label, ours.p50 / theirs.p50, { atMost: 4 });
}

export function againstToolbox(name: keyof typeof BASIC_WORKLOADS): Scenario {
  return async (run) => {
    const { lab, report } = run;
    const gateway = await lab.gateway();
    const data = await gateway.deployment.seeded(STANDARD);
    const served = Object.values(BASIC_WORKLOADS).map((workloadOn) => workloadOn(data));
    const toolbox = await lab.once('toolbox', () => startToolbox(lab, gateway.deployment, served));
    const workload = BASIC_WORKLOADS[name](data);
    // The busiest goes first, and warms the workload's code for the rest.
    for (const connections of lab.options.connections.toSorted((a, b) => b - a)) {
      for (const era of lab.options.eras) {
        const label = `${name}, ${REVISIONS[era]}`;
        const { Toolbox, Postern } = await measure(
          run,
          { section: 'Against MCP Toolbox', label: `${label}, ${connections} conn.`, connections },
          { Toolbox: toolboxSide(toolbox, workload, era), Postern: gatewaySide(gateway, workload, era) },
        );
        judge(report, label, connections, Postern, Toolbox);
      }
    }
  };
}
