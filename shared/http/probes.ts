import type { ServerResponse } from 'node:http';
import { register } from 'prom-client';
import { log } from '../log.js';
import { sendJson } from './send-json.js';

/** Says why the service cannot take calls, or nothing when it can. */
export type ReadinessCheck = () => string | undefined | Promise<string | undefined>;

type Probe = (response: ServerResponse, whyNotReady: ReadinessCheck) => void | Promise<void>;

const PROBES = new Map<string | undefined, Probe>([
  ['/healthz', (response) => sendJson(response, 200, '{"status":"alive"}')],
  [
    '/readyz',
    async (response, whyNotReady) => {
      const reason = await whyNotReady();
      if (reason === undefined) sendJson(response, 200, '{"status":"ready"}');
      else sendJson(response, 503, JSON.stringify({ status: 'not ready', reason }));
    },
  ],
  [
    '/metrics',
    async (response) => {
      const text = await register.metrics();
      response.writeHead(200, { 'content-type': register.contentType }).end(text);
    },
  ],
]);

/** Answers the request if it is a probe, and says whether it was. */
export function answerProbe(url: string, response: ServerResponse, whyNotReady: ReadinessCheck): boolean {
  const probe = PROBES.get(url.split('?', 1)[0]);
  if (!probe) return false;
  Promise.resolve(probe(response, whyNotReady)).catch((error: unknown) => {
    log.error({ err: error, url }, 'A probe failed');
    sendJson(response, 500, '{"status":"failed"}');
  });
  return true;
}
