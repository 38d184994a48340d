import { type Attributes, type HrTime, ValueType } from "@opentelemetry/api";
import { PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import type { Resource } from "@opentelemetry/resources";
import {
  AggregationTemporality,
  DataPointType,
  type GaugeMetricData,
  MeterProvider,
  type MetricData,
  type MetricProducer,
  MetricReader,
  PeriodicExportingMetricReader,
  type PushMetricExporter,
  type ScopeMetrics,
} from "@opentelemetry/sdk-metrics";
import type { Instrument, Measurement } from "../model/measurement.js";

export interface MetricsOptions {
  readonly resource: Resource;
  /** Every gauge's present value. Asked at each collection, so a series ends with the object that it describes. */
  readonly gauges: () => Iterable<Measurement>;
  readonly push?: { readonly exporter: PushMetricExporter; readonly intervalMs: number } | undefined;
}

type RecordValue = (value: number, attributes: Attributes) => void;

const DEFAULT_METER = "errand";
export const MAX_SERIES = 2000;

class ScrapeReader extends MetricReader {
  protected override async onForceFlush(): Promise<void> {}
  protected override async onShutdown(): Promise<void> {}
}

/** Turns measurements into OpenTelemetry metrics, for Prometheus and for OTLP. */
export class Metrics {
  readonly #provider: MeterProvider;
  readonly #reader: MetricReader;
  readonly #recorders = new Map<string, RecordValue>();

  constructor({ resource, gauges, push }: MetricsOptions) {
    // The SDK's own gauges would repeat a series for ever once it has been observed.
    const snapshot: MetricProducer = {
      collect: async () => ({ resourceMetrics: { resource, scopeMetrics: gaugeScopes(gauges()) }, errors: [] }),
    };
    const metricProducers = [snapshot];
    // Only one reader: the SDK keeps every change for a second until it collects, which a scraper may never do.
    this.#reader = push
      ? new PeriodicExportingMetricReader({
          exporter: push.exporter,
          exportIntervalMillis: push.intervalMs,
          metricProducers,
        })
      : new ScrapeReader({ metricProducers });
    this.#provider = new MeterProvider({ resource, readers: [this.#reader] });
  }

  record(measurements: Iterable<Measurement>): void {
    for (const { instrument, value, attributes } of measurements) {
      const recorder = this.#recorders.get(instrument.name) ?? bounded(this.#recorder(instrument));
      this.#recorders.set(instrument.name, recorder);
      recorder(value, attributes);
    }
  }

  /** In Prometheus' text format. */
  async scrape(): Promise<string> {
    const { resource, scopeMetrics } = (await this.#reader.collect()).resourceMetrics;
    const named = scopeMetrics.map(({ scope, metrics }) => ({ scope, metrics: metrics.map(withUnitInName) }));
    return new PrometheusSerializer(undefined, false, undefined, false, true).serialize({
      resource,
      scopeMetrics: named,
    });
  }

  /** Pushes what is left. */
  close(): Promise<void> {
    return this.#provider.shutdown();
  }

  #recorder({ name, kind, description, unit, buckets, meter }: Instrument): RecordValue {
    const scope = this.#provider.getMeter(meter ?? DEFAULT_METER);
    if (kind === "histogram") {
      const advice = buckets && { explicitBucketBoundaries: [...buckets] };
      const histogram = scope.createHistogram(name, { description, unit, advice });
      return (value, attributes) => histogram.record(value, attributes);
    }
    const counter = scope.createCounter(name, { description, unit });
    return (value, attributes) => counter.add(value, attributes);
  }
}

/** The SDK's own limit starts afresh at each collection. */
function bounded(record: RecordValue): RecordValue {
  const known = new Set<string>();
  return (value, attributes) => {
    const key = JSON.stringify(attributes);
    if (known.size < MAX_SERIES - 1) known.add(key);
    record(value, known.has(key) ? attributes : { "otel.metric.overflow": true });
  };
}

/** The JavaScript serializer leaves out the suffix that the specification, and Go's exporter, add. */
function withUnitInName(metric: MetricData): MetricData {
  const { name, unit } = metric.descriptor;
  return { ...metric, descriptor: { ...metric.descriptor, name: unit === "s" ? `${name}_seconds` : name, unit: "" } };
}

function gaugeScopes(measurements: Iterable<Measurement>): ScopeMetrics[] {
  const series = new Map<Instrument, Map<string, Measurement>>();
  for (const one of measurements) {
    const values = series.get(one.instrument) ?? new Map<string, Measurement>();
    const key = JSON.stringify(one.attributes);
    series.set(one.instrument, values.set(key, { ...one, value: one.value + (values.get(key)?.value ?? 0) }));
  }
  const scopes = new Map<string, GaugeMetricData[]>();
  for (const [instrument, values] of series) {
    const meter = instrument.meter ?? DEFAULT_METER;
    scopes.set(meter, [...(scopes.get(meter) ?? []), gaugeData(instrument, [...values.values()])]);
  }
  return [...scopes].map(([name, metrics]) => ({ scope: { name }, metrics }));
}

function gaugeData({ name, description, unit }: Instrument, values: readonly Measurement[]): GaugeMetricData {
  const now: HrTime = [Math.floor(Date.now() / 1000), 0];
  return {
    descriptor: { name, description, unit: unit ?? "", valueType: ValueType.DOUBLE },
    aggregationTemporality: AggregationTemporality.CUMULATIVE,
    dataPointType: DataPointType.GAUGE,
    dataPoints: values.map(({ value, attributes }) => ({ value, attributes, startTime: now, endTime: now })),
  };
}
