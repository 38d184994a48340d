/** What `errand takeover` must know of an old operator. All of it is pure. */
import type { Deployment, KubeObject, Namespace, Pod, Resource } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";

export interface Danger {
  /** What could go wrong, and what to do about it. */
  readonly message: string;
  /** `--apply` changes nothing unless it is forced. */
  readonly blocks?: boolean;
}

export type Retirement =
  | { readonly kind: "stop"; readonly matches: (deployment: Deployment) => boolean }
  /** They refuse requests once their server has stopped. */
  | { readonly kind: "removeWebhooks"; readonly mutating: string; readonly validating: string };

export interface ClusterSurvey {
  readonly cluster: ClusterReader;
  readonly namespaces: readonly Namespace[];
  readonly pendingPods: readonly Pod[];
  /** Of a resource that the dialect watches. */
  all<T extends KubeObject>(resource: Resource<T>): T[];
}

export interface Handover {
  /** In order. The first `stop` is the operator itself. */
  readonly retirement: readonly Retirement[];
  dangers(survey: ClusterSurvey): Danger[];
}

/** By the last part of an image's repository, so that a mirror matches too. */
export function runsImage(name: string): (deployment: Deployment) => boolean {
  return ({ spec }) =>
    spec?.template.spec?.containers.some(({ image }) => image?.split("/").at(-1)?.split(/[:@]/)[0] === name) ?? false;
}
