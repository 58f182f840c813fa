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
    const shares = await Promise.all(gateways.map((gateway) => readMetric(gateway.url, 'postern_tool_calls_total{')));
    report(
      `A limit of ${LIMIT} across three gateways: of ${SENT} calls, ${count(200)} passed and ${count(429)} got 429`,
      count(200) === LIMIT && count(429) === SENT - LIMIT ? [] : [`The gateways audited ${shares.join(', ')} calls`],
    );
  });
}
