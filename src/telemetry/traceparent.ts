/** W3C trace context: the IDs of a run's spans, and passing them to its pods. */
import type { Manifest } from "../kube/objects.js";
import { isRecord } from "../model/json.js";
import { shortHash } from "../model/names.js";

/** It follows from the run alone, so every process and every restart agrees on it. */
export interface SpanContext {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId?: string;
  readonly sampled: boolean;
}

const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(?:-|$)/;

/** Continues the W3C `traceparent` if it is valid, and else begins a trace. */
export function runContext(uid: string, traceparent: string | undefined): SpanContext {
  const [, traceId, parentSpanId, flags = "01"] = TRACEPARENT.exec(traceparent ?? "") ?? [];
  return {
    traceId: traceId ?? shortHash(`trace/${uid}`, 32),
    spanId: shortHash(`span/${uid}`, 16),
    parentSpanId,
    sampled: Number.parseInt(flags, 16) % 2 === 1,
  };
}

export function childContext(parent: SpanContext, name: string): SpanContext {
  return { ...parent, spanId: shortHash(`${parent.spanId}/${name}`, 16), parentSpanId: parent.spanId };
}

export function formatTraceparent({ traceId, spanId, sampled }: SpanContext): string {
  return `00-${traceId}-${spanId}-${sampled ? "01" : "00"}`;
}

const VARIABLE = "TRACEPARENT";

/** A pod or a Job whose task containers end their environment with `TRACEPARENT`, unless they set it themselves. */
export function withTraceparent(workload: Manifest, taskContainers: readonly string[], value: string): Manifest {
  const inContainer = (container: unknown): unknown => {
    if (!isRecord(container) || !taskContainers.some((name) => name === container.name)) return container;
    const env: unknown[] = Array.isArray(container.env) ? container.env : [];
    const isSet = env.some((variable) => isRecord(variable) && variable.name === VARIABLE);
    return isSet ? container : { ...container, env: [...env, { name: VARIABLE, value }] };
  };
  const inHolder = <T extends object>(holder: T): T => {
    const spec = "spec" in holder ? holder.spec : undefined;
    if (!isRecord(spec)) return holder;
    const { template, containers } = spec;
    if (Array.isArray(containers)) return { ...holder, spec: { ...spec, containers: containers.map(inContainer) } };
    return isRecord(template) ? { ...holder, spec: { ...spec, template: inHolder(template) } } : holder;
  };
  return inHolder(workload);
}
