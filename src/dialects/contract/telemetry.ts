/** Metrics and trace attributes that an API's users expect, on top of those that every run has. */
import type { Attributes, Measurement } from "../../model/measurement.js";
import type { Run } from "../../model/run.js";
import type { Instant } from "../../model/time.js";

export interface RunTelemetry<O, Work> {
  /** Recorded once, when the process starts. */
  readonly atStartup?: readonly Measurement[];
  /** Counters and histograms, for a change of state that has been stored. */
  measure?(object: O, before: Run<Work>, after: Run<Work>, now: Instant): readonly Measurement[];
  /** Called at each scrape. Values with equal attributes are added up. */
  gauges?(object: O): readonly Measurement[];
  /** More attributes for the run's span, and a W3C `traceparent` to use in place of the annotation of that name. */
  traceContext?(object: O): { readonly parent?: string; readonly attributes: Attributes };
}
