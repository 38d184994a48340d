import type { Dialect } from "../dialects/contract/dialect.js";
import type { Api } from "../kube/api.js";
import type { KubeObject } from "../kube/objects.js";
import type { Run } from "../model/run.js";

export interface FinishedRun {
  readonly dialect: Dialect;
  /** As cached, and so without most of its status. */
  readonly object: KubeObject;
  readonly run: Run;
}

/** Keeps finished runs outside the cluster. Neither method may throw or wait. */
export interface Archive {
  /** Called at each reconcile of a finished run, after a restart too. */
  offer(finished: FinishedRun, client: Api): void;
  /** Whether our own pruning must wait for the run to be stored. If so, `wake` is called once it need not. */
  awaits(finished: FinishedRun, client: Api, wake: () => void): boolean;
}
