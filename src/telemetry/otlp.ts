/** Reads OpenTelemetry's standard variables. An exporter is loaded only if its signal has an endpoint. */
import { readFileSync } from "node:fs";
import type { Agent } from "node:http";
import type { AgentOptions } from "node:https";
import { AggregationTemporality, type PushMetricExporter } from "@opentelemetry/sdk-metrics";
import type { SpanExporter } from "@opentelemetry/sdk-trace-base";

type Signal = "METRICS" | "TRACES";
type Protocol = keyof typeof EXPORTERS;

const EXPORTERS = {
  "http/json": () => import("./otlp-json.js"),
  "http/protobuf": () => import("./otlp-protobuf.js"),
};

const DEFAULT_INTERVAL_MS = 60_000;

/** Gives the agent for an endpoint that is behind a proxy, and nothing for one that is not. */
export type ProxyAgents = (endpoint: URL, options: () => AgentOptions) => Agent | undefined;

export function protocolOf(signal: Signal, env: NodeJS.ProcessEnv): Protocol | undefined {
  const endpoint = setting(signal, "ENDPOINT", env);
  const is = (name: string, value: string): boolean => variable(name, env)?.toLowerCase() === value;
  if (!endpoint || is(`OTEL_${signal}_EXPORTER`, "none") || is("OTEL_SDK_DISABLED", "true")) return undefined;
  if (!/^https?:\/\//.test(endpoint) || !URL.canParse(endpoint)) {
    throw new Error("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL, such as http://collector:4318");
  }
  const protocol = setting(signal, "PROTOCOL", env)?.toLowerCase() ?? "http/protobuf";
  if (protocol === "http/protobuf" || protocol === "http/json") return protocol;
  throw new Error(`OTEL_EXPORTER_OTLP_PROTOCOL is ${protocol}; use http/protobuf or http/json, usually on port 4318`);
}

export async function metricsPush(
  agents: ProxyAgents,
): Promise<{ exporter: PushMetricExporter; intervalMs: number } | undefined> {
  const protocol = protocolOf("METRICS", process.env);
  if (!protocol) return undefined;
  const { OTLPMetricExporter } = await EXPORTERS[protocol]();
  const intervalMs = Number(variable("OTEL_METRIC_EXPORT_INTERVAL", process.env) ?? DEFAULT_INTERVAL_MS);
  if (!(intervalMs > 0)) throw new Error("OTEL_METRIC_EXPORT_INTERVAL must be a number of milliseconds above 0");
  // Scrapes are served from the same reader, and Prometheus needs totals.
  const temporalityPreference = AggregationTemporality.CUMULATIVE;
  return { exporter: new OTLPMetricExporter({ temporalityPreference, ...proxying("METRICS", agents) }), intervalMs };
}

export async function spanExporter(agents: ProxyAgents): Promise<SpanExporter | undefined> {
  const protocol = protocolOf("TRACES", process.env);
  if (!protocol) return undefined;
  const { OTLPTraceExporter } = await EXPORTERS[protocol]();
  return new OTLPTraceExporter(proxying("TRACES", agents));
}

/** An agent of ours replaces the exporter's, and with it the certificates that the exporter would have given that. */
function proxying(signal: Signal, agents: ProxyAgents): { httpAgentOptions?: () => Agent } {
  const endpoint = new URL(setting(signal, "ENDPOINT", process.env) ?? "");
  const agent = agents(endpoint, () => {
    const [ca, cert, key] = ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"].map((name) => {
      const file = setting(signal, name, process.env);
      return file ? readFileSync(file) : undefined;
    });
    return { keepAlive: true, ca, cert, key };
  });
  return agent ? { httpAgentOptions: () => agent } : {};
}

function setting(signal: Signal, name: string, env: NodeJS.ProcessEnv): string | undefined {
  return variable(`OTEL_EXPORTER_OTLP_${signal}_${name}`, env) ?? variable(`OTEL_EXPORTER_OTLP_${name}`, env);
}

/** An empty variable is unset, as the specification has it. */
function variable(name: string, env: NodeJS.ProcessEnv): string | undefined {
  return env[name]?.trim() || undefined;
}
