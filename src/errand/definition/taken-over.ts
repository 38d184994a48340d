/** A CronJob stays after a takeover, and its deploy tool can go on changing it. */
import { type Errand, TAKEN_OVER_ANNOTATION, TAKEN_SPEC_ANNOTATION } from "../../api/errand/resources.js";
import { type CronJob, cronJobs, withoutLastApplied } from "../../kube/objects.js";
import type { ClusterReader, Watch } from "../../model/cluster-reader.js";
import { canonicalJson } from "../../model/json.js";
import { perObject } from "../../model/memoize.js";
import { shortHash } from "../../model/names.js";
import type { Reason } from "../../model/result.js";

const BY_NAME = "name";

export const takenOverWatch: Watch<CronJob> = {
  resource: cronJobs,
  labelSelector: TAKEN_OVER_ANNOTATION,
  optional: true,
  trim: withoutLastApplied,
  indexes: { [BY_NAME]: { keysOf: ({ metadata }) => [`${metadata.namespace}/${metadata.name}`] } },
};

const digestOf = perObject(({ spec }: CronJob) => shortHash(canonicalJson({ ...spec, suspend: undefined }), 16));

/** For the write that copies the CronJob's spec into the Errand. */
export function takenSpecAnnotation(
  cronJob: CronJob,
  { metadata: { generation = 0 } }: Errand,
): Record<string, string> {
  return { [TAKEN_SPEC_ANNOTATION]: `${digestOf(cronJob)} ${generation + 1}` };
}

/** Which of the two has been edited since that write. */
export function editsSinceTakeover(cronJob: CronJob, { metadata }: Errand): { cronJob: boolean; errand: boolean } {
  const [digest, generation] = metadata.annotations?.[TAKEN_SPEC_ANNOTATION]?.split(" ") ?? [];
  return {
    cronJob: digest !== undefined && digest !== digestOf(cronJob),
    errand: (metadata.generation ?? 0) > Number(generation),
  };
}

export function cronJobWarnings(errand: Errand, cluster: ClusterReader): Reason[] {
  const { namespace, name, annotations } = errand.metadata;
  const [cronJob] = annotations?.[TAKEN_SPEC_ANNOTATION]
    ? cluster.specs.list(cronJobs, BY_NAME, `${namespace}/${name}`)
    : [];
  if (!cronJob) return [];
  const cure = `Replace it in its source by what errand convert prints, or run errand takeover cronjob ${name} again`;
  if (!cronJob.spec.suspend && !errand.spec.triggers.suspend)
    return [{ reason: "CronJobResumed", message: `CronJob ${name} was resumed, so each slot runs twice. ${cure}` }];
  const message = `CronJob ${name} has changed since the takeover, and this Errand runs it as it was. ${cure}`;
  return editsSinceTakeover(cronJob, errand).cronJob ? [{ reason: "CronJobChanged", message }] : [];
}
