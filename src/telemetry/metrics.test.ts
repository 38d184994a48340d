import { emptyResource } from "@opentelemetry/resources";
import { expect, test } from "vitest";
import { valuesOf } from "../../test/support/metrics.js";
import { measurement } from "../model/measurement.js";
import { Metrics } from "./metrics.js";
import { protocolOf } from "./otlp.js";

const gauge = { name: "a.level", kind: "gauge", description: "Level" };

test("a gauge adds up equal series, and drops those that are no longer there", async () => {
  let names = ["x", "x", 'y"\n'];
  const gauges = () => names.map((name) => measurement(gauge, 1, { name }));
  const metrics = new Metrics({ resource: emptyResource(), gauges });
  expect(await metrics.scrape()).toContain('a_level{name="x"} 2\na_level{name="y\\"\\n"} 1\n');
  names = ["x"];
  expect(valuesOf(await metrics.scrape(), "a_level")).toEqual([1]);
});

test("a histogram has its unit in its name, and its own buckets", async () => {
  const metrics = new Metrics({ resource: emptyResource(), gauges: () => [] });
  const instrument = { name: "a.time", kind: "histogram", unit: "s", description: "Time", buckets: [1, 5] };
  metrics.record([measurement(instrument, 2), measurement(instrument, 9)]);
  expect(valuesOf(await metrics.scrape(), "a_time_seconds_bucket")).toEqual([0, 1, 2]);
});

test("a counter has at most 2,000 series, and loses no count", async () => {
  const metrics = new Metrics({ resource: emptyResource(), gauges: () => [] });
  const instrument = { name: "a.things", kind: "counter", description: "Things" };
  for (const round of [0, 1]) {
    metrics.record(Array.from({ length: 1500 }, (_, i) => measurement(instrument, 1, { name: `${round}-${i}` })));
    await metrics.scrape();
  }
  const values = valuesOf(await metrics.scrape(), "a_things_total");
  expect(values.length).toBeLessThanOrEqual(2000);
  expect(values.reduce((sum, value) => sum + value)).toBe(3000);
});

const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:4318" };

test.each([
  ["is off without an endpoint", {}, undefined],
  ["uses protobuf by default", endpoint, "http/protobuf"],
  ["takes a signal's own protocol", { ...endpoint, OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: "http/json" }, "http/json"],
  ["ignores another signal's endpoint", { OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: "http://127.0.0.1" }, undefined],
  ["takes an empty protocol as unset", { ...endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: "" }, "http/protobuf"],
  ["takes a blank endpoint as unset", { OTEL_EXPORTER_OTLP_ENDPOINT: " " }, undefined],
  [
    "falls back from a signal's empty variable",
    { ...endpoint, OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: " ", OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" },
    "http/json",
  ],
  ["can be switched off in capitals", { ...endpoint, OTEL_SDK_DISABLED: "TRUE" }, undefined],
  ["can be switched off for a signal", { ...endpoint, OTEL_TRACES_EXPORTER: "none" }, undefined],
])("OTLP %s", (_name, env, want) => {
  expect(protocolOf("TRACES", env)).toBe(want);
});

test.each([
  [{ ...endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, "use http/protobuf or http/json"],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "collector:4317" }, "must be a URL"],
])("OTLP refuses %j", (env, message) => {
  expect(() => protocolOf("TRACES", env)).toThrow(message);
});
