import { Pool } from 'undici';
import { readMetric } from '../servers/metrics.js';
import { CALLERS } from './app.js';
import { post } from './calls.js';
import { withDeployment } from './deployment.js';
import { report } from './report.js';

const LIMIT = 1000;
const SENT = 3000;

export function checkSharedLimit(): Promise<void> {
  const env = { MCP_RATE_LIMIT_PER_MINUTE: String(LIMIT) };
  return withDeployment({ gateways: 3, cores: 1, seededNotes: 10, env }, async ({ url, gateways }) => {
    const pool = new Pool(url, { connections: 48 });
    const params = { name: 'chaos_notes_list', arguments: {} };
    const replies = await Promise.all(Array.from({ length: SENT }, (_, id) => post(pool, CALLERS[0], id, params)));
    await pool.close();
    const count = (wanted: number): number => replies.filter(({ status }) => status === wanted).length;
    const successes = `postern_tool_calls_total{tool="${params.name}",role="${CALLERS[0]}",outcome="success"}`;
    // This throws for a gateway that admitted no call.
    const shares = await Promise.all(gateways.map((gateway) => readMetric(gateway.url, successes)));
    const passed = `${count(200)} passed (${shares.join(' + ')})`;
    report(
      `A limit of ${LIMIT} across three gateways: of ${SENT} calls, ${passed} and ${count(429)} got 429`,
      count(200) === LIMIT && count(429) === SENT - LIMIT ? [] : ['The limit was not kept'],
    );
  });
}
