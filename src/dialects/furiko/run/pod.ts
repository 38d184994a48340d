import {
  type FurikoJob,
  INDEX_ANNOTATION,
  INDEX_HASH_LABEL,
  JOB_UID_LABEL,
  RETRY_INDEX_LABEL,
} from "../../../api/furiko/resources.js";
import { type Manifest, type Pod, type PodTemplateSpec, pods } from "../../../kube/objects.js";
import type { Attempt, AttemptId } from "../../../model/run.js";
import { distinctHash, type HashedIndex, indexesOf } from "./indexes.js";
import { substituteInPod, type Variables } from "./substitution.js";

export function indexAt({ spec }: FurikoJob, position: number): HashedIndex {
  const index = indexesOf(spec?.template?.parallelism)[position];
  if (!index) throw new Error(`The Job has no index ${position}: its parallelism was edited while it ran`);
  return index;
}

export function podName(job: FurikoJob, attempts: readonly Attempt[], { index, number }: AttemptId): string {
  const { hash } = indexAt(job, index);
  const nameWith = (part: string): string => `${job.metadata.name}-${part}-${number - 1}`;
  const usual = nameWith(hash);
  // Furiko may have given the name to another index with the same hash.
  const isTaken = attempts.some((other) => other.name === usual && other.index !== index);
  return isTaken ? nameWith(distinctHash(hash, index)) : usual;
}

export function podOf(job: FurikoJob, template: PodTemplateSpec, name: string, id: AttemptId): Manifest<Pod> {
  const { value, hash } = indexAt(job, id.index);
  const { labels, annotations, finalizers } = template.metadata ?? {};
  const spec = template.spec ?? { containers: [] };
  const passes = [job.spec?.substitutions ?? {}, jobVariables(job), taskVariables(job, name, id)];
  return {
    apiVersion: pods.apiVersion,
    kind: pods.kind,
    metadata: {
      labels: {
        ...labels,
        [JOB_UID_LABEL]: job.metadata.uid,
        [RETRY_INDEX_LABEL]: String(id.number - 1),
        [INDEX_HASH_LABEL]: hash,
      },
      annotations: { ...annotations, [INDEX_ANNOTATION]: JSON.stringify(value) },
      finalizers,
    },
    spec: { ...substituteInPod(spec, passes), restartPolicy: spec.restartPolicy || "Never" },
  };
}

function jobVariables({ metadata, spec }: FurikoJob): Variables {
  return {
    "job.uid": metadata.uid,
    "job.name": metadata.name,
    "job.namespace": metadata.namespace,
    "job.type": spec?.type || "Adhoc",
    "job.max_attempts": String(spec?.template?.maxAttempts ?? 1),
  };
}

function taskVariables(job: FurikoJob, name: string, { index, number }: AttemptId): Variables {
  const { indexNumber, indexKey, matrixValues = {} } = indexAt(job, index).value;
  return {
    "task.name": name,
    "task.namespace": job.metadata.namespace,
    "task.retry_index": String(number - 1),
    "task.index_num": String(indexNumber ?? ""),
    "task.index_key": indexKey ?? "",
    ...Object.fromEntries(Object.entries(matrixValues).map(([key, value]) => [`task.index_matrix.${key}`, value])),
  };
}
