import type { Environment } from '../../../shared/environment.js';
import { POSTERN_CLI } from '../../servers/postern.js';
import { create, list, read, update } from '../data/basic-workloads.js';
import type { Row } from '../data/rows.js';
import type { Workload } from '../data/workload.js';
import { CLIENT_INFO, mcpMessage, REVISIONS } from '../load/mcp.js';
import { gatewaySide, stdioSide, trpcSide } from '../load/sides.js';
import { openStdio, type StdioServer } from '../load/stdio-channel.js';
import { MCP_TOKEN } from '../servers/deployment.js';
import { STANDARD } from '../servers/lab.js';
import { BUSY, measure, type Run, type Scenario } from './scenario.js';

const SECTION = 'Other ways in, against the table tool over HTTP';
const COMPLETED = { runId: /^[\da-f-]{36}$/, status: 'completed' };

/** The same calls through the automation `name`, whose output is the record and what `rest` gives. */
function automated(direct: Workload, name: string, rest: (records: readonly Row[]) => object): Workload {
  return {
    ...direct,
    tool: `automation_${name}-order`,
    call(draw, serial) {
      const call = direct.call(draw, serial);
      const outputOf = (records: readonly Row[]): object => ({ record: records[0], ...rest(records) });
      return { ...call, expected: (user) => [{ ...COMPLETED, output: outputOf(call.expected(user)) }] };
    },
  };
}

export const trpc: Scenario = async (run) => {
  const gateway = await run.lab.gateway();
  const data = await gateway.deployment.seeded(STANDARD);
  for (const workloadOn of [read, list, create]) {
    await measure(
      run,
      { section: SECTION, label: `trpc, ${workloadOn.name}, ${BUSY} conn.`, connections: BUSY },
      { tool: gatewaySide(gateway, workloadOn(data), run.era), tRPC: trpcSide(gateway.deployment, workloadOn(data)) },
    );
  }
};

export const automations: Scenario = async (run) => {
  const gateway = await run.lab.gateway();
  const data = await gateway.deployment.seeded(STANDARD);
  const steps = [
    [read, (records: readonly Row[]) => ({ records })],
    [create, () => ({})],
    [update, () => ({ updatedCount: 1 })],
  ] as const;
  for (const [workloadOn, rest] of steps) {
    const direct = workloadOn(data);
    const oneStep = automated(direct, workloadOn.name, rest);
    const label = `automations, ${workloadOn.name}, ${BUSY} conn.`;
    const { tool, automation } = await measure(
      run,
      { section: SECTION, label, connections: BUSY },
      { tool: gatewaySide(gateway, direct, run.era), automation: gatewaySide(gateway, oneStep, run.era) },
    );
    run.report.target('Time per call, one-step automation × its tool', label, tool.rate / automation.rate, {
      atMost: 3,
    });
  }
};

async function launch({ lab, era }: Run, label: string, args: string[], env: Environment): Promise<StdioServer> {
  const server = openStdio([...lab.node(label), POSTERN_CLI, ...args], env, lab.folder);
  lab.onClose(server.close);
  // The answer shows that it has started, which must not fall into the warm-up.
  const params = { protocolVersion: REVISIONS.legacy, capabilities: {}, clientInfo: CLIENT_INFO };
  await server.send(
    era === 'legacy' ? JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'initialize', params }) : mcpMessage(era, 0),
  );
  return server;
}

export const stdio: Scenario = async (run) => {
  const gateway = await run.lab.gateway();
  const { deployment } = gateway;
  const workload = read(await deployment.seeded(STANDARD));
  const direct = await launch(run, 'stdio-gateway', ['gateway'], { ...deployment.gatewayEnv, MCP_TRANSPORT: 'stdio' });
  const bridge = await launch(run, 'bridge', ['connect', gateway.url.href], { MCP_TOKEN });
  await measure(
    run,
    { section: SECTION, label: 'stdio, read, 1 conn.', connections: 1 },
    {
      tool: gatewaySide(gateway, workload, run.era),
      'stdio gateway': stdioSide(deployment, direct, { gateway: direct }, workload, run.era),
      'postern connect': stdioSide(deployment, bridge, { gateway: gateway.process, bridge }, workload, run.era),
    },
  );
};
