import { z } from 'zod';
import { readEnvironment, urlSetting, type Environment } from '../environment.js';

export interface CallSpan {
  /** Without its dashes this is the trace's id, so that gateway and core agree on it with nothing sent between them. */
  readonly callId: string;
  readonly name: string;
  readonly attributes: Readonly<Record<string, string | undefined>>;
}

export interface EndedCall extends CallSpan {
  /** On the clock of `performance.now`. */
  readonly startedAt: number;
  readonly errorCode: string | undefined;
  /** The client's own W3C `traceparent`, which becomes a link. */
  readonly traceparent: unknown;
}

export interface Tracer {
  /** The gateway's span, which is the root of its call's trace. */
  callEnded(call: EndedCall): void;
  /** The core's span. It is the root unless the call came through a gateway. */
  operation<Result>(span: CallSpan, throughGateway: boolean, work: () => Promise<Result>): Promise<Result>;
  /** A span within the operation at work, if there is one. */
  statement<Result>(sql: string, work: () => Promise<Result>): Promise<Result>;
  /** Sends what is waiting. Never rejects. */
  flush(): Promise<void>;
}

const SHARE = { error: 'must be a number from 0 to 1' };

export const tracingSettings = z.object({
  OTEL_EXPORTER_OTLP_ENDPOINT: urlSetting.optional(),
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: urlSetting.optional(),
  OTEL_TRACES_SAMPLER_ARG: z.coerce.number(SHARE).min(0, SHARE).max(1, SHARE).default(1),
});

/** Unset unless an endpoint is, and then no tracing code is even loaded. */
export let tracer: Tracer | undefined;

export async function startTracing(service: string, environment: Environment): Promise<void> {
  const settings = readEnvironment(tracingSettings, environment);
  if (!settings.OTEL_EXPORTER_OTLP_ENDPOINT && !settings.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT) return;
  const { otlpTracer } = await import('./otlp-tracer.js');
  tracer = otlpTracer(`postern-${service}`, settings.OTEL_TRACES_SAMPLER_ARG);
}
