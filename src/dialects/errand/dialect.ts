import { podEnded } from "../../engine/observe/pod.js";
import { controllerOf, type Job, jobs, type KubeObject, type Pod, pods } from "../../kube/objects.js";
import type { Watch } from "../contract/cluster-reader.js";
import type { Dialect } from "../contract/dialect.js";
import { inputLabel } from "../shared/inputs.js";
import { policyWatches } from "../shared/namespace-policy.js";
import type { PodSettings } from "../shared/pod-settings.js";
import { slimJob, slimPod, withoutLastApplied } from "../shared/slim.js";
import {
  BY_ERRAND,
  BY_OUTPUT,
  BY_VERSION_OF,
  type Errand,
  type ErrandRun,
  errandRuns,
  errands,
  FOLLOWERS,
  RUN_LABEL,
} from "./api.js";
import { errandDefinitions, mayFollow, probeOf } from "./definition/adapter.js";
import { VERSION_OF_LABEL } from "./outputs/versions.js";
import { errandRunDialect } from "./run/adapter.js";
import { targetOf } from "./run/work.js";

const errandWatch: Watch<Errand> = {
  resource: errands,
  trim: withoutLastApplied,
  indexes: {
    [FOLLOWERS]: { keysOf: (errand) => (mayFollow(errand) ? [errand.metadata.namespace] : []) },
    [BY_OUTPUT]: {
      keysOf: ({ metadata, spec }) =>
        spec.outputs?.map((output) => `${metadata.namespace}/${inputLabel(targetOf(output))}`) ?? [],
    },
  },
};

const runWatch: Watch<ErrandRun> = {
  resource: errandRuns,
  trim: (run) => (run.status?.finishTime ? history(run, run.status) : withoutLastApplied(run)),
  indexes: { [BY_ERRAND]: { keysOf: ({ metadata, spec }) => [`${metadata.namespace}/${spec.errand}`] } },
};

const podWatch: Watch<Pod> = {
  resource: pods,
  labelSelector: RUN_LABEL,
  // A pod whose result is recorded stays only for its logs.
  trim: (pod) =>
    podEnded(pod) && !pod.metadata.finalizers?.length && controllerOf(pod)?.kind !== jobs.kind
      ? undefined
      : slimPod(pod),
};

const jobWatch: Watch<Job> = { resource: jobs, labelSelector: RUN_LABEL, trim: slimJob };

/** Finished runs are most of the cache. Their status is never written again, so most of it can go. */
function history(run: ErrandRun, status: NonNullable<ErrandRun["status"]>): ErrandRun {
  const attempts = status.attempts?.filter(({ result }) => result === "Stopped");
  return { ...withoutLastApplied(run), status: { ...status, attempts, conditions: undefined, work: undefined } };
}

function versionKeys({ metadata }: KubeObject): string[] {
  const target = metadata.labels?.[VERSION_OF_LABEL];
  return target === undefined ? [] : [`${metadata.namespace}/${target}`];
}

export function errandDialect(settings: PodSettings): Dialect {
  return {
    name: "errand",
    watches: [errandWatch, runWatch, podWatch, jobWatch, ...policyWatches(settings)],
    config: { indexes: { [BY_VERSION_OF]: { keysOf: versionKeys } } },
    definitions: {
      ...errandDefinitions,
      dryRun: { probe: (errand: Errand, cluster) => probeOf(errand, settings, cluster) },
    },
    runs: errandRunDialect(settings),
  };
}
