/** The QuarksJob as it travels in JSON, and the labels that its users select by. */
import type { KubeObject, Resource } from "../../kube/objects.js";
import type { Phase, Run } from "../../model/run.js";
import type { StoredMemory } from "../../model/stored/memory.js";
import type { StoredRun } from "../../model/stored/run.js";
import { patch, type Write } from "../../model/write.js";
import type { QuarksWork } from "./frozen-work.js";

export const GROUP = "quarks.cloudfoundry.org";

export const MONITORED_LABEL = `${GROUP}/monitored`;
export const ACCOUNT_LABEL = `${GROUP}/qjob-service-account`;
export const NAME_LABEL = `${GROUP}/qjob-name`;
export const CONTAINER_LABEL = `${GROUP}/container-name`;
export const REMOTE_ID_LABEL = `${GROUP}/remote-id`;
export const KIND_LABEL = `${GROUP}/secret-kind`;
export const VERSION_LABEL = `${GROUP}/secret-version`;
export const SOURCE_ANNOTATION = `${GROUP}/source-description`;

export const STRATEGIES = ["manual", "now", "once", "done"] as const;
export type Strategy = (typeof STRATEGIES)[number];

/** The API server checks nothing inside the `unknown` parts. */
export interface QuarksJobSpec {
  readonly trigger?: { readonly strategy: Strategy };
  readonly template?: unknown;
  readonly updateOnConfigChange?: boolean;
  readonly output?: {
    readonly outputMap: unknown;
    readonly secretLabels?: unknown;
    readonly writeOnFailure?: boolean;
  };
}

export interface Records {
  readonly format: 1;
  readonly memory?: StoredMemory;
  readonly run?: Omit<Run, "state"> & { readonly state: StoredRun<QuarksWork> };
  /** The monitored ID of the operator that wrote last. */
  readonly monitoredId?: string;
}

export interface QuarksJobStatus {
  readonly lastReconcile?: string | null;
  readonly completed?: boolean;
  readonly phase?: Phase | "Invalid";
  readonly reason?: string;
  readonly message?: string;
  /** Absent until we first write; each part is then inferred from what quarks-job left. */
  readonly errand?: Records;
}

export interface QuarksJob extends KubeObject {
  spec?: QuarksJobSpec;
  status?: QuarksJobStatus;
}

export const quarksJobs: Resource<QuarksJob> = {
  apiVersion: `${GROUP}/v1alpha1`,
  kind: "QuarksJob",
  plural: "quarksjobs",
};

/** A QuarksJob has one `once` in its life. */
export const ONCE_KEY = "once";

export function strategyOf(object: QuarksJob): Strategy | undefined {
  return object.spec?.trigger?.strategy;
}

export function setStrategy(object: QuarksJob, strategy: Strategy): Write {
  return patch(quarksJobs, object, { spec: { trigger: { strategy } } });
}
