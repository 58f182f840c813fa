import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { commandOnce } from '../servers/redis.js';
import { queryOnce } from '../servers/postgres.js';
import * as queries from './data/query-workloads.js';
import { readOptions } from './options.js';
import { Report } from './report.js';
import { againstBaseline } from './scenarios/against-baseline.js';
import { againstRowSecurity, questions } from './scenarios/against-row-security.js';
import { againstSql, lastPage } from './scenarios/against-sql.js';
import { againstToolbox } from './scenarios/against-toolbox.js';
import { approvals } from './scenarios/approvals.js';
import { bulk } from './scenarios/bulk.js';
import { oauth, rowRules } from './scenarios/callers.js';
import { cli, startUp } from './scenarios/commands.js';
import { moreRows, moreTables } from './scenarios/growth.js';
import { automations, stdio, trpc } from './scenarios/other-paths.js';
import type { Scenario } from './scenarios/scenario.js';
import { Lab } from './servers/lab.js';
import { TOOLBOX_VERSION } from './servers/toolbox.js';

const QUERIES = {
  aggregate: queries.aggregate,
  'aggregate-scan': queries.aggregateScan,
  search: queries.search,
  expand: queries.expand,
  'filter-to-one': queries.filterToOne,
  'filter-to-many': queries.filterToMany,
  batch: queries.batch,
};

const SCENARIOS: Readonly<Record<string, Scenario>> = {
  read: againstToolbox('read'),
  list: againstToolbox('list'),
  create: againstToolbox('create'),
  update: againstToolbox('update'),
  baseline: againstBaseline,
  'row-rules': rowRules,
  membership: againstRowSecurity('membership', 'invoices'),
  follow: againstRowSecurity('follow', 'lines'),
  query: questions,
  oauth,
  trpc,
  automations,
  stdio,
  ...Object.fromEntries(Object.entries(QUERIES).map(([name, workloadOn]) => [name, againstSql(name, workloadOn)])),
  'last-page': lastPage,
  bulk,
  approvals,
  rows: moreRows,
  tables: moreTables,
  'start-up': startUp,
  cli,
};

async function conditions(lab: Lab): Promise<string> {
  const { node, rounds, seconds, seed, profile } = lab.options;
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, load average ${loadavg()[0]!.toFixed(1)} at the start`;
  const { postgres, redis } = await lab.stores();
  const [row] = await queryOnce<{ server_version: string }>(postgres.url, 'show server_version');
  const versions = [
    `Node ${execFileSync(node, ['-p', 'process.versions.node'], { encoding: 'utf8' }).trim()}`,
    `PostgreSQL ${row?.server_version.split(' ')[0]}`,
    `Redis ${/redis_version:(\S+)/.exec(String(await commandOnce(redis.url, 'info', 'server')))?.[1]}`,
    `MCP Toolbox ${TOOLBOX_VERSION}`,
  ];
  return `${machine}. ${versions.join(', ')}. Rounds: ${rounds} of ${seconds} s, seed ${seed}${profile ? ', profiler on' : ''}.\n`;
}

const options = readOptions(Object.keys(SCENARIOS));
if (process.platform !== 'linux')
  throw new Error('The benchmark reads CPU time and memory from /proc, so it needs Linux.');
const lab = new Lab(options);
const report = new Report();
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => void lab.close().finally(() => process.exit(130)));

try {
  console.log(await conditions(lab));
  for (const name of options.scenarios) await SCENARIOS[name]!({ lab, report, era: options.eras[0] });
} catch (error) {
  console.error(lab.logs(), '\nThe run stopped early.', error);
  process.exitCode = 1;
}
console.log(report.toString());
await lab.close();
// A failed round leaves its connections open.
process.exit();
