import { mainApp } from '../data/app.js';
import { create, update } from '../data/basic-workloads.js';
import { batch } from '../data/query-workloads.js';
import { gatewaySide } from '../load/sides.js';
import { deploy } from '../servers/deployment.js';
import { STANDARD } from '../servers/lab.js';
import { BUSY, measure, type Scenario } from './scenario.js';

const NAME = 'approvals';
const SECTION = 'Writes that match no approval rule';

/** No call of the workloads matches one. */
const APPROVAL = [
  { operations: ['create', 'update'], when: 'new.total > 1e9 or new.quantity < 0', by: ['admin'] },
  { operations: ['update'], when: 'new.status is distinct from old.status', by: ['admin'] },
  { operations: ['create', 'update'], overRows: 100, by: ['admin'] },
  { operations: ['delete'], by: ['caller'] },
];
const LIMITS = [{ operations: ['delete'], rows: 20, per: '1h' }];

export const approvals: Scenario = async (run) => {
  const { lab, report, era } = run;
  const overseen = { ...STANDARD, orders: 'overseen_orders', customers: 'overseen_customers' };
  const app = mainApp([STANDARD, overseen]);
  const tables = app.tables.map((table) =>
    'name' in table && table.name === overseen.orders
      ? { ...table, aiAccess: { approval: APPROVAL, limits: LIMITS } }
      : table,
  );
  const gateway = await (await deploy(lab, { ...app, name: NAME, tables })).startGateway();
  for (const data of [STANDARD, overseen]) await gateway.deployment.seeded(data);
  for (const workloadOn of [create, update, batch]) {
    for (const connections of [1, BUSY]) {
      const label = `approvals, ${workloadOn.name}, ${connections} at once`;
      const figures = await measure(
        run,
        { section: SECTION, label, connections },
        {
          'no rule': gatewaySide(gateway, workloadOn(STANDARD, NAME), era),
          'four rules': gatewaySide(gateway, workloadOn(overseen, NAME), era),
        },
      );
      const ratio = figures['no rule'].rate / figures['four rules'].rate;
      report.target('Time under approval rules × a table without', label, ratio, { atMost: 1.15 });
    }
  }
};
