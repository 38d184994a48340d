/** The shapes of Kubernetes objects as they travel in JSON, and the built-in resources. No I/O. */
import type * as apps from "kubernetes-types/apps/v1.js";
import type * as batch from "kubernetes-types/batch/v1.js";
import type * as coordination from "kubernetes-types/coordination/v1.js";
import type * as core from "kubernetes-types/core/v1.js";
import type { LabelSelector, ObjectMeta, OwnerReference } from "kubernetes-types/meta/v1.js";

export type { JobSpec } from "kubernetes-types/batch/v1.js";
export type {
  Container,
  ContainerStatus,
  EnvVar,
  LimitRangeItem,
  PodTemplateSpec,
  ResourceQuotaSpec,
  ResourceRequirements as Resources,
  SecurityContext,
  Volume,
  VolumeMount,
} from "kubernetes-types/core/v1.js";
export type { LabelSelector, ObjectMeta, OwnerReference };

/** `resources` is newer than the declarations. */
export type PodSpec = core.PodSpec & { resources?: core.ResourceRequirements };

export interface StoredMeta extends ObjectMeta {
  name: string;
  /** Empty for a cluster-scoped object. */
  namespace: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
}

/** An object read from the API server. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: StoredMeta;
  status?: unknown;
}

/** An object about to be created. */
export type Manifest<T extends KubeObject = KubeObject> = Omit<T, "metadata" | "status"> & { metadata: ObjectMeta };

type Stored<T> = Omit<T, "apiVersion" | "kind" | "metadata"> & Omit<KubeObject, "status">;

export type Pod = Stored<core.Pod> & { spec: core.PodSpec };
export type Job = Stored<batch.Job> & { spec: batch.JobSpec };
export type CronJob = Stored<batch.CronJob> & { spec: batch.CronJobSpec };
export type Deployment = Stored<apps.Deployment>;
export type StatefulSet = Stored<apps.StatefulSet>;
export type DaemonSet = Stored<apps.DaemonSet>;
export type Secret = Stored<core.Secret>;
export type ConfigMap = Stored<core.ConfigMap>;
export type PersistentVolumeClaim = Stored<core.PersistentVolumeClaim>;
export type Namespace = Stored<core.Namespace>;
export type LimitRange = Stored<core.LimitRange>;
export type ResourceQuota = Stored<core.ResourceQuota>;
export type KubeEvent = Stored<core.Event>;
export type Lease = Stored<coordination.Lease>;

/** Where objects of type `T` live in the API. */
export interface Resource<T extends KubeObject = KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly clusterScoped?: true;
  /** Tells a second watch of the same objects from the first. */
  readonly alias?: string;
  /** Never set: it only carries `T` to the type checker. */
  readonly shape?: T;
}

/** A verb on a resource. Without a name it is for every object, and without a namespace for all namespaces. */
export interface Right {
  readonly verb: string;
  readonly resource: Resource;
  readonly subresource?: string;
  readonly at: Partial<Address>;
}

export const pods: Resource<Pod> = { apiVersion: "v1", kind: "Pod", plural: "pods" };
export const jobs: Resource<Job> = { apiVersion: "batch/v1", kind: "Job", plural: "jobs" };
export const cronJobs: Resource<CronJob> = { apiVersion: "batch/v1", kind: "CronJob", plural: "cronjobs" };
export const deployments: Resource<Deployment> = { apiVersion: "apps/v1", kind: "Deployment", plural: "deployments" };
export const statefulSets: Resource<StatefulSet> = {
  apiVersion: "apps/v1",
  kind: "StatefulSet",
  plural: "statefulsets",
};
export const daemonSets: Resource<DaemonSet> = { apiVersion: "apps/v1", kind: "DaemonSet", plural: "daemonsets" };
export const secrets: Resource<Secret> = { apiVersion: "v1", kind: "Secret", plural: "secrets" };
export const configMaps: Resource<ConfigMap> = { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps" };
export const persistentVolumeClaims: Resource<PersistentVolumeClaim> = {
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  plural: "persistentvolumeclaims",
};
export const limitRanges: Resource<LimitRange> = { apiVersion: "v1", kind: "LimitRange", plural: "limitranges" };
export const resourceQuotas: Resource<ResourceQuota> = {
  apiVersion: "v1",
  kind: "ResourceQuota",
  plural: "resourcequotas",
};
export const events: Resource<KubeEvent> = { apiVersion: "v1", kind: "Event", plural: "events" };
export const leases: Resource<Lease> = { apiVersion: "coordination.k8s.io/v1", kind: "Lease", plural: "leases" };
export const namespaces: Resource<Namespace> = {
  apiVersion: "v1",
  kind: "Namespace",
  plural: "namespaces",
  clusterScoped: true,
};

export interface Address {
  readonly namespace: string;
  readonly name: string;
}

export function controllerOf(object: { metadata: ObjectMeta }): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

/** The least that a cache can keep of an object. */
export function identityOf({ apiVersion, kind, metadata }: KubeObject): Omit<KubeObject, "status"> {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = metadata;
  return { apiVersion, kind, metadata: { name, namespace, uid, resourceVersion, creationTimestamp } };
}

export function controlledBy(owner: KubeObject): OwnerReference {
  const { name, uid } = owner.metadata;
  return { apiVersion: owner.apiVersion, kind: owner.kind, name, uid, controller: true, blockOwnerDeletion: true };
}

export function isA<T extends KubeObject>(resource: Resource<T>, object: KubeObject | undefined): object is T {
  return object?.kind === resource.kind && object.apiVersion === resource.apiVersion;
}

/** A field selector for the pods that have not ended. */
export const LIVE_PODS = "status.phase!=Failed,status.phase!=Succeeded";

export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

export function withoutLastApplied<T extends KubeObject>(object: T): T {
  if (object.metadata.annotations?.[LAST_APPLIED] === undefined) return object;
  const { [LAST_APPLIED]: _, ...annotations } = object.metadata.annotations;
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** Since 1.34. The first rule that matches an exit code decides. */
export interface RestartRule {
  /** `Restart` or, since 1.35, `RestartAllContainers`. */
  readonly action: string;
  readonly exitCodes?: { readonly operator: "In" | "NotIn"; readonly values?: readonly number[] };
}

export interface ContainerWithRules extends core.Container {
  restartPolicyRules?: readonly RestartRule[];
}

/**
 * Compares `resourceVersion`s: decimal integers that may be too large for a number, with the empty string below them all.
 * Both must be of one resource, since another may live in another etcd.
 */
export function isOlder(version: string, than: string): boolean {
  return version.length === than.length ? version < than : version.length < than.length;
}

export function newest(a: string, b: string): string {
  return isOlder(a, b) ? b : a;
}

export function hasFinalPhase({ status }: Pod): boolean {
  return status?.phase === "Succeeded" || status?.phase === "Failed";
}
