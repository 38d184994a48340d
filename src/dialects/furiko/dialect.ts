import {
  type FurikoJob,
  INDEX_ANNOTATION,
  JOB_UID_LABEL,
  jobConfigs,
  jobs,
  RETRY_INDEX_LABEL,
} from "../../api/furiko/resources.js";
import { type Pod, pods } from "../../kube/objects.js";
import type { Watch } from "../../model/cluster-reader.js";
import type { PodSettings } from "../../workload/pod-settings.js";
import { slimPod } from "../../workload/trim.js";
import type { Dialect } from "../contract/dialect.js";
import { BY_CONFIG, configKeysOf, jobConfigDialect } from "./definition/adapter.js";
import { finishedJobUpkeep, jobDialect } from "./run/adapter.js";
import type { FurikoFlags } from "./settings.js";
import { DEFAULT_NAMESPACE, settingsIn } from "./settings.js";

const podWatch: Watch<Pod> = {
  resource: pods,
  labelSelector: JOB_UID_LABEL,
  trim: (pod) => slimPod(pod, [RETRY_INDEX_LABEL, INDEX_ANNOTATION]),
};

export function furikoDialect({ furikoNamespace = DEFAULT_NAMESPACE }: Partial<PodSettings> & FurikoFlags): Dialect {
  const settings = settingsIn(furikoNamespace);
  const jobWatch: Watch<FurikoJob> = { resource: jobs, indexes: { [BY_CONFIG]: { keysOf: configKeysOf } } };
  return {
    name: "furiko",
    watches: [{ resource: jobConfigs }, jobWatch, podWatch],
    predecessor: { name: "Furiko", lease: { namespace: furikoNamespace, name: "execution-controller" } },
    config: { alsoIn: { ConfigMap: [furikoNamespace], Secret: [furikoNamespace] } },
    definitions: jobConfigDialect(settings),
    runs: jobDialect(settings),
    upkeep: [finishedJobUpkeep],
  };
}
