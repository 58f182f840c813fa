import {
  context,
  diag,
  DiagLogLevel,
  propagation,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
  TraceFlags,
  type Span,
  type SpanContext,
  type SpanOptions,
} from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import {
  BatchSpanProcessor,
  NodeTracerProvider,
  RandomIdGenerator,
  TraceIdRatioBasedSampler,
} from '@opentelemetry/sdk-trace-node';
import { log } from '../log.js';
import { VERSION } from '../version.js';
import type { CallSpan, Tracer } from './tracer.js';

const EXPORT_TIMEOUT_MS = 2000;
const ATTRIBUTE_LENGTH = 4096;

function rootOf(callId: string): SpanContext {
  const traceId = callId.replaceAll('-', '');
  return { traceId, spanId: traceId.slice(16), traceFlags: TraceFlags.SAMPLED, isRemote: true };
}

/** Only the code: an error's message can quote a caller's data. */
function markFailed(span: Span, code: string): void {
  span.setAttribute('error.type', code).setStatus({ code: SpanStatusCode.ERROR });
}

async function within<Result>(span: Span, work: () => Promise<Result>): Promise<Result> {
  try {
    return await context.with(trace.setSpan(ROOT_CONTEXT, span), work);
  } catch (error) {
    markFailed(span, (error as { code?: string }).code ?? 'failed');
    throw error;
  } finally {
    span.end();
  }
}

/** The exporter and its bounded queue read the standard `OTEL_` settings themselves. */
export function otlpTracer(serviceName: string, sampledShare: number): Tracer {
  const warn = (reason: string): void => log.warn({ reason }, 'Tracing failed');
  diag.setLogger({ error: warn, warn, info: warn, debug: warn, verbose: warn }, DiagLogLevel.WARN);

  const random = new RandomIdGenerator();
  let startingRoot: SpanContext | undefined;
  const provider = new NodeTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': serviceName, 'service.version': VERSION }))
      .merge(detectResources({ detectors: [envDetector] })),
    // It decides by trace id alone, so both services keep the same calls.
    sampler: new TraceIdRatioBasedSampler(sampledShare),
    idGenerator: {
      generateTraceId: () => startingRoot?.traceId ?? random.generateTraceId(),
      generateSpanId: () => startingRoot?.spanId ?? random.generateSpanId(),
    },
    spanLimits: { attributeValueLengthLimit: ATTRIBUTE_LENGTH },
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter({ timeoutMillis: EXPORT_TIMEOUT_MS }))],
  });
  provider.register();
  const spans = provider.getTracer('postern', VERSION);

  function startRoot({ callId, name, attributes }: CallSpan, options?: SpanOptions): Span {
    startingRoot = rootOf(callId);
    const span = spans.startSpan(name, { kind: SpanKind.SERVER, attributes, ...options }, ROOT_CONTEXT);
    startingRoot = undefined;
    return span;
  }

  return {
    callEnded(call) {
      const { startedAt: startTime, traceparent, errorCode } = call;
      const client = trace.getSpanContext(propagation.extract(ROOT_CONTEXT, { traceparent }));
      const span = startRoot(call, { startTime, links: client && [{ context: client }] });
      if (errorCode) markFailed(span, errorCode);
      span.end();
    },
    operation(call, throughGateway, work) {
      if (!throughGateway) return within(startRoot(call), work);
      const parent = trace.setSpanContext(ROOT_CONTEXT, rootOf(call.callId));
      return within(spans.startSpan(call.name, { kind: SpanKind.SERVER, attributes: call.attributes }, parent), work);
    },
    statement(sql, work) {
      if (!trace.getActiveSpan()?.isRecording()) return work();
      const attributes = { 'db.system.name': 'postgresql', 'db.query.text': sql };
      return within(spans.startSpan('postgresql', { kind: SpanKind.CLIENT, attributes }), work);
    },
    flush: () => provider.shutdown().catch((error: unknown) => warn(String(error))),
  };
}
