import type { KubeObject, Resource } from "../../kube/objects.js";
import type { PolicySpec, PolicyStatus } from "./errand-policy.js";
import type { SetSpec, SetStatus } from "./errand-set.js";
import type { ErrandRunSpec } from "./run-spec.js";
import type { ErrandSpec } from "./spec.js";
import type { ErrandStatus, RunStatus } from "./status.js";

export interface Errand extends KubeObject {
  spec: ErrandSpec;
  status?: ErrandStatus;
}

export interface ErrandRun extends KubeObject {
  spec: ErrandRunSpec;
  status?: RunStatus;
}

export interface ErrandPolicy extends KubeObject {
  spec: PolicySpec;
  status?: PolicyStatus;
}

export interface ErrandSet extends KubeObject {
  spec: SetSpec;
  status?: SetStatus;
}

const apiVersion = "errand.dev/v1";
export const errands: Resource<Errand> = { apiVersion, kind: "Errand", plural: "errands" };
export const errandRuns: Resource<ErrandRun> = { apiVersion, kind: "ErrandRun", plural: "errandruns" };
export const errandPolicies: Resource<ErrandPolicy> = {
  apiVersion,
  kind: "ErrandPolicy",
  plural: "errandpolicies",
  clusterScoped: true,
};
export const errandSets: Resource<ErrandSet> = {
  apiVersion,
  kind: "ErrandSet",
  plural: "errandsets",
  clusterScoped: true,
};

/** On a member of an ErrandSet, with the set's name. Only the owner reference makes it a member. */
export const SET_LABEL = "errand.dev/set";
/** On a member: what the set last wrote, so that it can take back what leaves its template. */
export const SET_APPLIED_ANNOTATION = "errand.dev/set-applied";
/** On a member that the set, and no person, has suspended: why. */
export const SET_SUSPENDED_ANNOTATION = "errand.dev/suspended-by-set";
/** On a member that replaces a deleted one: digests of the `once` key and the `onChange` work that may have run. */
export const SET_RECREATED_ANNOTATION = "errand.dev/recreated-by-set";
export const ERRAND_LABEL = "errand.dev/errand";
export const RUN_LABEL = "errand.dev/run";
export const STEP_LABEL = "errand.dev/step";
/** On the pods that mount a workspace, with the name of its claim. */
export const WORKSPACE_LABEL = "errand.dev/workspace";
/** On the copy of an approved input, with the UID of the run that reads it. */
export const COPY_LABEL = "errand.dev/copy-for";
export const BASELINE_ANNOTATION = "errand.dev/baseline";
/** Ties a run to one Errand, so that a successor of the same name neither counts it nor starts it. */
export const ERRAND_UID_ANNOTATION = "errand.dev/errand-uid";
/** On a request that the operator has adopted: its own UID, which a copy of it does not have. */
export const RUN_UID_ANNOTATION = "errand.dev/run-uid";
/** On a run that `errand run -f` asked for: the file's name. */
export const FROM_FILE_ANNOTATION = "errand.dev/from-file";
/** On an Errand that takes a schedule over: the newest slot that has been run elsewhere. */
export const SLOTS_AFTER_ANNOTATION = "errand.dev/slots-after";
/** On a CronJob, while an Errand runs its schedule. It is a label too, by which the operator watches. */
export const TAKEN_OVER_ANNOTATION = "errand.dev/taken-over";
/** On that Errand: a digest of the CronJob's spec as it was copied, and the Errand's generation after the copy. */
export const TAKEN_SPEC_ANNOTATION = "errand.dev/taken-spec";
export const TRIGGER_ANNOTATION = "errand.dev/trigger";
/** On a run: the name and UID of the one run that may resume it. */
export const RESUMED_BY_ANNOTATION = "errand.dev/resumed-by";

/** Runs by `namespace/errand`. */
export const BY_ERRAND = "errand";
/** Runs by `namespace/errand/key`. */
export const BY_KEY = "key";
/** Some runs by `namespace/` and the name of their workspace's claim. */
export const BY_CLAIM = "claim";
/** Errands by `namespace/` and the label of each target they write. */
export const BY_OUTPUT = "output";
/** The Errands that may have upstreams, by namespace. */
export const FOLLOWERS = "followers";
/** Copies of approved inputs by `namespace/` and their run's UID. */
export const BY_COPY_FOR = "errand-copy-for";
/** Versions of outputs by `namespace/` and their label. */
export const BY_VERSION_OF = "errand-version-of";

export function hasTriggers({ once, onChange, schedule, after, afterRollout }: ErrandSpec["triggers"]): boolean {
  return Boolean(once || onChange || schedule || after?.length || afterRollout);
}
