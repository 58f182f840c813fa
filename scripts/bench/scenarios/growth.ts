import { list, read } from '../data/basic-workloads.js';
import type { Figures } from '../load/compare.js';
import { readHttp } from '../load/http-channel.js';
import { mcpPost, mcpResult } from '../load/mcp.js';
import type { Side } from '../load/round.js';
import { gatewaySide } from '../load/sides.js';
import { MCP_TOKEN, runCli, type Gateway } from '../servers/deployment.js';
import { LARGE, SMALL, STANDARD } from '../servers/lab.js';
import { BUSY, measure, type Run, type Scenario } from './scenario.js';

const SECTION = 'More rows and more tables';

function judge({ report }: Run, label: string, tenfold: Figures, base: Figures): void {
  report.target('CPU per call at ten times the size', label, tenfold.serverCpuMicros / base.serverCpuMicros, {
    atMost: 1.2,
  });
}

export const moreRows: Scenario = async (run) => {
  const gateway = await run.lab.gateway();
  for (const data of [SMALL, STANDARD, LARGE]) await gateway.deployment.seeded(data);
  for (const workloadOn of [read, list]) {
    const label = `rows, ${workloadOn.name}, ${BUSY} conn.`;
    const figures = await measure(
      run,
      { section: SECTION, label, connections: BUSY },
      {
        '100,000 rows': gatewaySide(gateway, workloadOn(STANDARD), run.era),
        '1,000,000 rows': gatewaySide(gateway, workloadOn(LARGE), run.era),
        '1,000 rows': gatewaySide(gateway, workloadOn(SMALL), run.era),
      },
    );
    judge(run, label, figures['1,000,000 rows'], figures['100,000 rows']);
  }
};

/** Must give the tools that `postern tools` prints. */
async function toolsListSide({ lab, era }: Run, gateway: Gateway): Promise<Side<string, Buffer>> {
  const { stdout } = await runCli(lab, ['tools', gateway.deployment.appPath, '--role', 'member', '--json']);
  const tools = (JSON.parse(stdout) as { roles: [{ tools: { name: string }[] }] }).roles[0].tools.map(({ name }) => ({
    name,
  }));
  const call = { args: {}, values: [], expected: () => tools };
  return {
    ...gatewaySide(gateway, { ...read(SMALL), call: () => call }, era),
    trail: 'none',
    isSerial: true,
    request: (_call, serial) => mcpPost(gateway.url, era, MCP_TOKEN, serial),
    rowsOf: (reply, serial) => mcpResult(readHttp(reply).body, era, serial).tools?.map(({ name }) => ({ name })),
  };
}

export const moreTables: Scenario = async (run) => {
  const [few, many] = [await run.lab.wideGateway(20), await run.lab.wideGateway(200)];
  for (const { deployment } of [few, many]) await deployment.seeded(SMALL);
  const label = `tables, read, ${BUSY} conn.`;
  const figures = await measure(
    run,
    { section: SECTION, label, connections: BUSY },
    { '20 tables': gatewaySide(few, read(SMALL), run.era), '200 tables': gatewaySide(many, read(SMALL), run.era) },
  );
  judge(run, label, figures['200 tables'], figures['20 tables']);
  await measure(
    run,
    { section: SECTION, label: 'tables, tools/list, 1 conn.', connections: 1 },
    { '20 tables': await toolsListSide(run, few), '200 tables': await toolsListSide(run, many) },
  );
};
