import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { register } from 'prom-client';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { findOrInstall } from '../../scripts/servers/binaries.js';
import { examplesIn } from '../docs/pages.js';
import { freshFolder, startStack, type Stack } from '../support/index.js';

const ALERTS = resolve('infra/prometheus/alerts.yml');
const rules: { alert: string; expr: string }[] = parse(readFileSync(ALERTS, 'utf8')).groups[0].rules;
const queries: string[] = JSON.parse(readFileSync('infra/grafana/dashboard.json', 'utf8'))
  .panels.flatMap(({ targets = [] }) => targets)
  .map(({ expr }: any) => expr.replaceAll('$__rate_interval', '1m'));
const manual = readFileSync('docs/operations.md', 'utf8');
const metricsIn = (text: string) => text.match(/\b(postern|nodejs|process)_\w+/g) ?? [];

describe('metrics', () => {
  let stack: Stack;
  let exported: string[];
  const scrape = async (url: string) => (await fetch(`${url}/metrics`)).text();
  beforeAll(async () => {
    stack = await startStack({ app: 'examples/helpdesk/app.yaml' });
    // A core loads sign-in and the agent loop, with their metrics, on first use.
    await (await fetch(`${stack.coreUrl}/auth/sign-in`)).text();
    await import('../../services/core/features/agents/loop.js');
    const ofAgents = (await register.metrics()).match(/^# TYPE postern_agent_.*\n/gm)!.join('');
    const text = (await scrape(stack.coreUrl)) + (await scrape(stack.gatewayUrl)) + ofAgents;
    exported = [...text.matchAll(/^# TYPE (\w+)/gm)].map(([, name]) => name!);
  });
  afterAll(() => stack?.stop());

  test('all that the dashboard, the alerts and the manual name are exported', () => {
    const named = metricsIn([...queries, ...rules.map(({ expr }) => expr), manual].join('\n'));
    expect(named.length).toBeGreaterThan(50);
    expect(named.filter((name) => !exported.includes(name.replace(/_bucket$/, '')))).toEqual([]);
  });

  test("the manual lists each of Postern's own, and each alert", () => {
    const names = [...exported.filter((name) => name.startsWith('postern_')), ...rules.map(({ alert }) => alert)];
    expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
  });

  test('callers cannot add series by inventing tool names', async () => {
    await Promise.all(Array.from({ length: 20 }, (_, index) => stack.call('member', `invented_${index}`)));
    expect((await scrape(stack.gatewayUrl)).match(/^postern_tool_calls_total.*/gm)).toEqual([
      'postern_tool_calls_total{tool="unknown",role="member",outcome="denied"} 20',
    ]);
  });
});

const folder = findOrInstall({ programs: ['promtool'], debian: 'prometheus', homebrew: 'prometheus' });

describe.skipIf(!folder)('promtool', () => {
  function expectToPass(...args: string[]) {
    const { status, stdout, stderr } = spawnSync(join(folder!, 'promtool'), args, { encoding: 'utf8' });
    expect(status, stdout + stderr).toBe(0);
  }
  function fileWith(content: object) {
    const path = join(freshFolder(), 'input.yml');
    writeFileSync(path, stringify(content));
    return path;
  }

  test("accepts the configuration, the alerts and the dashboard's queries", () => {
    expectToPass('check', 'config', 'infra/prometheus/prometheus.yml');
    const forKubernetes = examplesIn('docs/deployment.md').find(({ text }) => text.startsWith('scrape_configs'))!;
    // Debian builds Prometheus without Kubernetes discovery.
    expectToPass('check', 'config', fileWith(parse(forKubernetes.text.replace(/.*kubernetes_sd_configs.*/, ''))));
    const asRules = queries.map((expr, index) => ({ record: `query${index}`, expr }));
    expectToPass('check', 'rules', fileWith({ groups: [{ name: 'dashboard', rules: asRules }] }));
  });

  test('each alert fires on its trouble, and not without it', () => {
    const [ZERO, ONE, RISING, HIGH] = ['0+0x30', '1+0x30', '0+1x30', '100+0x30'];
    type Series = [series: string, troubled: string, healthy: string];
    const slow = (name: string, bound: string, next: string): Series[] => [
      [`${name}_bucket{le="${bound}"}`, ZERO, RISING],
      [`${name}_bucket{le="${next}"}`, RISING, RISING],
      [`${name}_bucket{le="+Inf"}`, RISING, RISING],
    ];
    const troubles: Record<string, Series[]> = {
      PosternReplicaDown: [['up{job="postern-core"}', ZERO, ONE]],
      PosternNoGateway: [['up{job="postern-gateway"}', ZERO, ONE]],
      PosternCoreUnreachable: [['postern_core_up', ZERO, ONE]],
      PosternDatabaseDown: [['postern_database_up', ZERO, ONE]],
      PosternRedisDown: [['postern_redis_up', ZERO, ONE]],
      PosternFallbackInUse: [
        ['postern_fallback_active{purpose="audit"}', ONE, ONE],
        ['postern_fallback_uses_total{purpose="audit"}', RISING, ONE],
      ],
      PosternAuditBacklog: [['postern_audit_backlog_age_seconds', HIGH, ONE]],
      PosternUnauditedCalls: [['postern_unaudited_calls_total', RISING, ONE]],
      PosternAuditEventsRejected: [['postern_audit_events_rejected_total', RISING, ONE]],
      PosternWritesInDoubt: [['postern_core_call_failures_total{result="outcome_unknown"}', RISING, ONE]],
      PosternOverloaded: [['postern_overloaded_requests_total{scope="gateway"}', RISING, ONE]],
      PosternSlowCalls: slow('postern_tool_call_duration_seconds', '1', '2.5'),
      PosternPoolWaits: slow('postern_database_pool_wait_seconds', '0.5', '1'),
      PosternEventLoopLag: [['nodejs_eventloop_lag_p99_seconds{job="postern-core"}', ONE, ZERO]],
      PosternReloadFailed: [['postern_app_reloads_total{outcome="failed"}', RISING, ONE]],
      PosternApprovalsLate: [['postern_approvals_late', ONE, ZERO]],
      PosternApprovalMailFails: [['postern_approval_mails_total{outcome="failed"}', RISING, ONE]],
      PosternHousekeepingFails: [['postern_housekeeping_failures_total', RISING, ONE]],
    };
    const tests = rules.flatMap(({ alert }) =>
      [true, false].map((fires) => ({
        interval: '1m',
        input_series: troubles[alert]!.map(([series, bad, good]) => ({ series, values: fires ? bad : good })),
        promql_expr_test: [
          {
            expr: `count(ALERTS{alertname="${alert}",alertstate="firing"})`,
            eval_time: '30m',
            exp_samples: fires ? [{ labels: '{}', value: 1 }] : [],
          },
        ],
      })),
    );
    expectToPass('test', 'rules', fileWith({ rule_files: [ALERTS], tests }));
  });
});
