/** For the dialect whose API has policies. They apply to the runs of every dialect. */
import type { KubeObject, Resource } from "../../kube/objects.js";
import type { Policy } from "../../model/policy.js";
import type { Instant } from "../../model/time.js";

export interface PolicyDialect<O extends KubeObject = KubeObject> {
  /** Cluster-scoped. */
  readonly resource: Resource<O>;
  read(object: O): Policy;
  /** The object's whole status, with the entries of other installs as they are. */
  render(object: O, usage: PolicyUsage, now: Instant): unknown;
}

export interface PolicyUsage {
  /** The system namespace of the install that counts. */
  readonly install: string;
  readonly active: number;
  readonly queued: number;
}
