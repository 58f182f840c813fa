import { list, read } from '../data/basic-workloads.js';
import { gatewaySide } from '../load/sides.js';
import { startOAuthGateway } from '../servers/issuer.js';
import { RULED, STANDARD } from '../servers/lab.js';
import { BUSY, measure, type Scenario } from './scenario.js';

const SECTION = `Callers and row rules, ${BUSY} connections`;

export const rowRules: Scenario = async (run) => {
  const gateway = await run.lab.gateway();
  for (const data of [STANDARD, RULED]) await gateway.deployment.seeded(data);
  for (const workloadOn of [read, list]) {
    await measure(
      run,
      { section: SECTION, label: `row-rules, ${workloadOn.name}`, connections: BUSY },
      {
        'no rule': gatewaySide(gateway, workloadOn(STANDARD), run.era),
        'row rule': gatewaySide(gateway, workloadOn(RULED), run.era),
      },
    );
  }
};

export const oauth: Scenario = async (run) => {
  const { lab, report, era } = run;
  const gateway = await lab.gateway();
  for (const data of [STANDARD, RULED]) await gateway.deployment.seeded(data);
  const many = await lab.once('oauth', () => startOAuthGateway(lab, gateway.deployment));
  const one = { ...many, callers: many.callers.slice(0, 1) };
  for (const workloadOn of [read, list]) {
    const label = `oauth, ${workloadOn.name}`;
    const figures = await measure(
      run,
      { section: SECTION, label, connections: BUSY },
      {
        'static token, no rule': gatewaySide(gateway, workloadOn(STANDARD), era),
        'one OAuth caller, row rule': gatewaySide(one, workloadOn(RULED), era),
        '1,000 OAuth callers, row rule': gatewaySide(many, workloadOn(RULED), era),
      },
    );
    const ratio = figures['one OAuth caller, row rule'].rate / figures['static token, no rule'].rate;
    report.target('Calls/s, OAuth with a row rule × a static token', label, ratio, { atLeast: 0.85 });
  }
};
