import type { Dialect } from "../dialects/contract/dialect.js";
import type { KubeObject } from "../kube/objects.js";
import type { Measurement } from "../model/measurement.js";
import type { AttemptId, Run } from "../model/run.js";

export interface Transition {
  readonly dialect: Dialect;
  /** As stored. */
  readonly object: KubeObject;
  readonly before: Run;
  readonly after: Run;
}

/** Hears of what has been stored, and so of each change once. It must neither throw nor wait. */
export interface Observer {
  runChanged(transition: Transition): void;
  measured(measurements: readonly Measurement[]): void;
  /** For an attempt's `TRACEPARENT`. Undefined while nothing is traced. */
  traceparent(dialect: Dialect, object: KubeObject, run: Run, attempt: AttemptId): string | undefined;
}
