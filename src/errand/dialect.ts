import {
  BASELINE_ANNOTATION,
  BY_CLAIM,
  BY_COPY_FOR,
  BY_ERRAND,
  BY_KEY,
  BY_OUTPUT,
  BY_VERSION_OF,
  COPY_LABEL,
  ERRAND_UID_ANNOTATION,
  type Errand,
  type ErrandRun,
  errandRuns,
  errands,
  FOLLOWERS,
  FROM_FILE_ANNOTATION,
  RESUMED_BY_ANNOTATION,
  RUN_LABEL,
  RUN_UID_ANNOTATION,
  SET_APPLIED_ANNOTATION,
  SET_RECREATED_ANNOTATION,
  SET_SUSPENDED_ANNOTATION,
  SLOTS_AFTER_ANNOTATION,
  TAKEN_SPEC_ANNOTATION,
  TRIGGER_ANNOTATION,
} from "../api/errand/resources.js";
import type { Dialect } from "../dialects/contract/dialect.js";
import { podEnded } from "../engine/observe/pod.js";
import { controllerOf, type Job, jobs, type KubeObject, type Pod, pods } from "../kube/objects.js";
import type { Watch } from "../model/cluster-reader.js";
import { LAUNCHER_ANNOTATION, TASK_ENDED_ANNOTATION } from "../model/collector.js";
import { SIGNATURE_ANNOTATION } from "../model/marks.js";
import { inputLabel } from "../workload/inputs.js";
import { policyWatches } from "../workload/namespace-policy.js";
import type { PodSettings } from "../workload/pod-settings.js";
import { slimJob, slimPod, withMarks } from "../workload/trim.js";
import { errandDefinitions, mayFollow, probesOf } from "./definition/adapter.js";
import { takenOverWatch } from "./definition/taken-over.js";
import { DEPLOY_MARKS } from "./deploy-marks.js";
import { VERSION_OF_LABEL } from "./outputs/versions.js";
import { errandPolicyDialect } from "./policy.js";
import { rolloutWatches } from "./rollouts/after-rollout.js";
import { gatedPodUpkeep, gatedPodWatch } from "./rollouts/gated-pods.js";
import { errandRunDialect } from "./run/adapter.js";
import { claimsToIndex } from "./run/pod/workspace.js";
import { slimStatus } from "./run/slim.js";
import { targetsOf } from "./run/work.js";

const RUN_MARKS = [
  RUN_UID_ANNOTATION,
  FROM_FILE_ANNOTATION,
  ERRAND_UID_ANNOTATION,
  TRIGGER_ANNOTATION,
  SIGNATURE_ANNOTATION,
  RESUMED_BY_ANNOTATION,
  "traceparent",
  ...DEPLOY_MARKS,
];

const errandWatch: Watch<Errand> = {
  resource: errands,
  // Policies select by any label.
  trim: (errand) =>
    withMarks(errand, [
      BASELINE_ANNOTATION,
      SLOTS_AFTER_ANNOTATION,
      TAKEN_SPEC_ANNOTATION,
      SET_APPLIED_ANNOTATION,
      SET_RECREATED_ANNOTATION,
      SET_SUSPENDED_ANNOTATION,
      ...Object.keys(errand.metadata.labels ?? {}),
    ]),
  indexes: {
    [FOLLOWERS]: { keysOf: (errand) => (mayFollow(errand) ? [errand.metadata.namespace] : []) },
    [BY_OUTPUT]: {
      keysOf: ({ metadata, spec }) => targetsOf(spec).map((target) => `${metadata.namespace}/${inputLabel(target)}`),
    },
  },
};

const runWatch: Watch<ErrandRun> = {
  resource: errandRuns,
  trim: (run) => ({ ...withMarks(run, RUN_MARKS), status: run.status && slimStatus(run.status) }),
  indexes: {
    [BY_ERRAND]: { keysOf: ({ metadata, spec }) => [`${metadata.namespace}/${spec.errand}`] },
    [BY_CLAIM]: { keysOf: claimsToIndex },
    [BY_KEY]: {
      keysOf: ({ metadata, spec }) => (spec.key ? [`${metadata.namespace}/${spec.errand}/${spec.key}`] : []),
    },
  },
};

const podWatch: Watch<Pod> = {
  resource: pods,
  labelSelector: RUN_LABEL,
  // A pod whose result is recorded stays only for its logs.
  trim: (pod) =>
    podEnded(pod) && !pod.metadata.finalizers?.length && controllerOf(pod)?.kind !== jobs.kind
      ? undefined
      : slimPod(pod, [LAUNCHER_ANNOTATION, TASK_ENDED_ANNOTATION]),
};

const jobWatch: Watch<Job> = { resource: jobs, labelSelector: RUN_LABEL, trim: slimJob };

function byLabel(label: string): { keysOf(object: KubeObject): string[] } {
  return {
    keysOf({ metadata }) {
      const value = metadata.labels?.[label];
      return value === undefined ? [] : [`${metadata.namespace}/${value}`];
    },
  };
}

/** The operator's flags that switch a watch off. */
export interface RolloutSettings {
  readonly schedulingGates?: "on" | "off";
  readonly afterRollout?: "on" | "off";
}

export function errandDialect(settings: PodSettings & RolloutSettings): Dialect {
  const releasesPods = settings.schedulingGates !== "off";
  const forRollouts = [
    ...(releasesPods ? [gatedPodWatch] : []),
    ...(settings.afterRollout === "off" ? [] : rolloutWatches),
  ];
  return {
    name: "errand",
    watches: [errandWatch, runWatch, podWatch, jobWatch, takenOverWatch, ...policyWatches(settings), ...forRollouts],
    upkeep: releasesPods ? [gatedPodUpkeep] : [],
    config: { indexes: { [BY_VERSION_OF]: byLabel(VERSION_OF_LABEL), [BY_COPY_FOR]: byLabel(COPY_LABEL) } },
    definitions: {
      ...errandDefinitions,
      trialWorkloads: (errand: Errand, cluster) => probesOf(errand, settings, cluster),
    },
    runs: errandRunDialect(settings),
    policies: errandPolicyDialect,
  };
}
