import type { RequestListener } from "node:http";
import { hostname } from "node:os";
import { DiagLogLevel, diag } from "@opentelemetry/api";
import { detectResources, envDetector, type Resource, resourceFromAttributes } from "@opentelemetry/resources";
import type { Logger } from "pino";
import type { Observer, Transition } from "../controllers/context.js";
import type { Dialect } from "../dialects/contract/dialect.js";
import { agentFor, followProxyVariables } from "../kube/client/proxy-agent.js";
import { proxyFor } from "../kube/client/proxy-rules.js";
import { messageOf } from "../kube/errors.js";
import type { KubeObject } from "../kube/objects.js";
import type { Measurement } from "../model/measurement.js";
import { type AttemptId, peopleOf, type Run } from "../model/run.js";
import { notificationsEnded, processGauges, reconcilesFailed, runChanged } from "../telemetry/instruments.js";
import { Metrics, type MetricsOptions } from "../telemetry/metrics.js";
import { metricsPush, type ProxyAgents, spanExporter } from "../telemetry/otlp.js";
import { attemptTraceparent, spansOf } from "../telemetry/spans.js";
import type { Tracer } from "../telemetry/tracer.js";

const proxyAgents: ProxyAgents = (endpoint, options) => {
  const proxy = proxyFor(endpoint, process.env);
  return proxy && agentFor(endpoint.protocol, proxy, options());
};

/** Tells the log, the metrics and the traces of what has been stored. */
export class Telemetry implements Observer {
  readonly #log: Logger;
  readonly #metrics: Metrics;
  readonly #tracer: Tracer | undefined;
  /** Set while this process leads. A standby has no caches, and so nothing to say about the cluster. */
  #gaugesOfCluster: (() => Iterable<Measurement>) | undefined;

  private constructor(log: Logger, resource: Resource, push: MetricsOptions["push"], tracer: Tracer | undefined) {
    this.#log = log;
    this.#metrics = new Metrics({ resource, push, gauges: () => this.#gauges() });
    this.#tracer = tracer;
  }

  static async start(dialects: readonly Dialect[], log: Logger): Promise<Telemetry> {
    const error = (message: string): void => log.warn({ error: message.slice(0, 300) }, "cannot export telemetry");
    diag.setLogger({ error, warn: error, info: error, debug: error, verbose: error }, DiagLogLevel.ERROR);
    const ours = resourceFromAttributes({ "service.name": "errand", "service.instance.id": hostname() });
    const resource = ours.merge(detectResources({ detectors: [envDetector] }));
    // Notifications go out by Node's default agents.
    followProxyVariables(process.env);
    const exporter = await spanExporter(proxyAgents);
    const tracer = exporter && new (await import("../telemetry/tracer.js")).Tracer(resource, exporter);
    const telemetry = new Telemetry(log, resource, await metricsPush(proxyAgents), tracer);
    // An alert can see a counter rise only if it has seen it at zero.
    telemetry.measured([
      notificationsEnded("delivered", 0),
      notificationsEnded("delayed", 0),
      notificationsEnded("dropped", 0),
      ...dialects.flatMap(({ name, runs }) => [reconcilesFailed(name, 0), ...(runs.telemetry?.atStartup ?? [])]),
    ]);
    return telemetry;
  }

  readonly scrape: RequestListener = (_request, response) =>
    this.#metrics.scrape().then(
      (text) => response.writeHead(200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" }).end(text),
      (error: unknown) => response.writeHead(500).end(`${messageOf(error)}\n`),
    );

  lead(gaugesOfCluster: () => Iterable<Measurement>): void {
    this.#gaugesOfCluster = gaugesOfCluster;
  }

  /** Sends what is still buffered. */
  async close(): Promise<void> {
    this.#gaugesOfCluster = undefined;
    await Promise.allSettled([this.#metrics.close(), this.#tracer?.close()]);
  }

  measured(measurements: readonly Measurement[]): void {
    this.#metrics.record(measurements);
  }

  traceparent(dialect: Dialect, object: KubeObject, run: Run, attempt: AttemptId): string | undefined {
    return (
      this.#tracer &&
      attemptTraceparent({ object, run, context: dialect.runs.telemetry?.traceContext?.(object) }, attempt)
    );
  }

  runChanged({ dialect, object, before, after }: Transition): void {
    this.measured([
      ...runChanged(object, before, after),
      ...(dialect.runs.telemetry?.measure?.(object, before, after, Date.now()) ?? []),
    ]);
    const { trigger, state } = after;
    if (!state.finish) return;
    const { namespace, name } = object.metadata;
    const outcome = { cause: trigger.cause.type, ...peopleOf(after), outcome: state.phase, reason: state.why?.reason };
    this.#log.info({ kind: object.kind, namespace, name, ...outcome }, "run finished");
    if (!this.#tracer) return;
    const context = dialect.runs.telemetry?.traceContext?.(object);
    for (const span of spansOf({ object, run: after, context })) this.#tracer.emit(span);
  }

  *#gauges(): Iterable<Measurement> {
    yield* processGauges(this.#gaugesOfCluster !== undefined, process.memoryUsage.rss());
    yield* this.#gaugesOfCluster?.() ?? [];
  }
}
