/** What the API server knows of each kind. */
import type { Json } from "../../support/cluster.js";

/** Any object, owner reference or resource names its kind. */
export interface Kind {
  readonly apiVersion: string;
  readonly kind: string;
}

export interface Resource extends Kind {
  /** Has a status subresource and a generation. */
  readonly hasStatus?: boolean;
  readonly clusterScoped?: boolean;
  readonly schema?: Json;
  /** Fills in what the API server gives a new object. */
  readonly prepare?: (object: Json) => Json;
}

export const PODS: Kind = { apiVersion: "v1", kind: "Pod" };
export const JOBS: Kind = { apiVersion: "batch/v1", kind: "Job" };
export const SECRETS: Kind = { apiVersion: "v1", kind: "Secret" };
export const CONFIG_MAPS: Kind = { apiVersion: "v1", kind: "ConfigMap" };
export const NAMESPACES: Kind = { apiVersion: "v1", kind: "Namespace" };
export const DEPLOYMENTS: Kind = { apiVersion: "apps/v1", kind: "Deployment" };
export const LEASES: Kind = { apiVersion: "coordination.k8s.io/v1", kind: "Lease" };

export function isA(kind: Kind, object: Kind | undefined): boolean {
  return object?.kind === kind.kind && object.apiVersion === kind.apiVersion;
}

export function resourcesWith(crds: readonly Json[]): Resource[] {
  return [
    { ...PODS, hasStatus: true, prepare: preparePod },
    { ...JOBS, hasStatus: true, prepare: prepareJob },
    { ...SECRETS, prepare: (secret) => ({ ...secret, type: secret.type ?? "Opaque" }) },
    { apiVersion: "batch/v1", kind: "CronJob", hasStatus: true },
    CONFIG_MAPS,
    { ...NAMESPACES, clusterScoped: true },
    LEASES,
    ...["Deployment", "StatefulSet", "DaemonSet"].map((kind) => ({ apiVersion: "apps/v1", kind, hasStatus: true })),
    ...["Event", "LimitRange", "PersistentVolumeClaim", "ResourceQuota"].map((kind) => ({ apiVersion: "v1", kind })),
    ...crds.flatMap(({ spec }) =>
      spec.versions.map(({ name, schema: { openAPIV3Schema: schema }, subresources }: Json) => ({
        apiVersion: `${spec.group}/${name}`,
        kind: spec.names.kind,
        clusterScoped: spec.scope === "Cluster",
        hasStatus: subresources?.status !== undefined,
        schema: { ...schema, properties: { ...schema.properties, apiVersion: {}, kind: {}, metadata: {} } },
      })),
    ),
  ];
}

function preparePod(pod: Json): Json {
  const { restartPolicy = "Always", terminationGracePeriodSeconds = 30 } = pod.spec;
  return { ...pod, spec: { ...pod.spec, restartPolicy, terminationGracePeriodSeconds }, status: { phase: "Pending" } };
}

function prepareJob({ metadata, spec, ...job }: Json): Json {
  const labels = {
    ...spec.template.metadata?.labels,
    "batch.kubernetes.io/controller-uid": metadata.uid,
    "batch.kubernetes.io/job-name": metadata.name,
    "controller-uid": metadata.uid,
    "job-name": metadata.name,
  };
  const template = { ...spec.template, metadata: { ...spec.template.metadata, labels } };
  return {
    ...job,
    metadata: { ...metadata, labels: metadata.labels ?? labels },
    spec: { ...spec, completions: 1, parallelism: 1, backoffLimit: spec.backoffLimit ?? 6, template },
    status: {},
  };
}
