/** What a namespace's admission asks of a pod. The containers that we write are made to fit it. */
import {
  type KubeObject,
  type LimitRangeItem,
  limitRanges,
  type Namespace,
  namespaces,
  type ResourceQuotaSpec,
  resourceQuotas,
} from "../kube/objects.js";
import type { ClusterReader, Indexes, Watch } from "../model/cluster-reader.js";

export const POD_USERS = ["namespace", "cluster", "fixed"] as const;

export interface PolicySettings {
  /** Who picks the user of our containers: the namespace's range if it has one, the cluster's admission, or we. */
  readonly podUsers?: (typeof POD_USERS)[number];
}

export interface NamespacePolicy {
  readonly limits: readonly LimitRangeItem[];
  readonly quotas: readonly ResourceQuotaSpec[];
  /** Set where admission gives each pod its user, as on OpenShift. `user` is that one, if it is known. */
  readonly assigned?: { readonly user?: number };
  /** It enforces the `restricted` Pod Security level. */
  readonly restricted?: boolean;
}

export const NO_POLICY: NamespacePolicy = { limits: [], quotas: [] };

/** Holds `first/size` or `first-last`. OpenShift gives `first` to a pod that names no user. */
const USER_RANGE_ANNOTATION = "openshift.io/sa.scc.uid-range";
const POD_SECURITY_LABEL = "pod-security.kubernetes.io/enforce";
const BY_NAMESPACE = "policyOf";

export const policyIndexes: Indexes<KubeObject> = {
  [BY_NAMESPACE]: { keysOf: ({ metadata }) => [metadata.namespace || metadata.name] },
};

export const limitWatches: readonly Watch[] = [limitRanges, resourceQuotas].map((resource) => ({
  resource,
  optional: true,
  indexes: policyIndexes,
}));

const namespaceWatch: Watch<Namespace> = {
  resource: namespaces,
  optional: true,
  indexes: policyIndexes,
  trim: (namespace) => (firstUserOf(namespace) !== undefined || isRestricted(namespace) ? namespace : undefined),
};

/** All that `policyOf` reads. */
export function policyWatches({ podUsers = "namespace" }: PolicySettings): readonly Watch[] {
  return podUsers === "namespace" ? [...limitWatches, namespaceWatch] : limitWatches;
}

export function policyOf(
  name: string,
  { podUsers = "namespace" }: PolicySettings,
  cluster: ClusterReader,
): NamespacePolicy {
  const [namespace] = podUsers === "namespace" ? cluster.list(namespaces, BY_NAMESPACE, name) : [];
  const user = namespace && firstUserOf(namespace);
  return {
    limits: cluster.list(limitRanges, BY_NAMESPACE, name).flatMap(({ spec }) => spec?.limits ?? []),
    quotas: cluster.list(resourceQuotas, BY_NAMESPACE, name).flatMap(({ spec }) => spec ?? []),
    assigned: podUsers === "cluster" || user !== undefined ? { user } : undefined,
    restricted: namespace && isRestricted(namespace),
  };
}

function firstUserOf({ metadata }: Namespace): number | undefined {
  const first = /^([1-9]\d*)[-/]\d/.exec(metadata.annotations?.[USER_RANGE_ANNOTATION] ?? "")?.[1];
  return first === undefined ? undefined : Number(first);
}

function isRestricted({ metadata }: Namespace): boolean {
  return metadata.labels?.[POD_SECURITY_LABEL] === "restricted";
}
