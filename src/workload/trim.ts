/** Trims for watches: what is left is what the engine reads. */
import { redactPod } from "../engine/observe/redact.js";
import type { ContainerWithRules, Job, KubeObject, Pod } from "../kube/objects.js";
import { own, type Strings, sameJson } from "../model/json.js";
import { GATES_ANNOTATION } from "../model/marks.js";
import { memoize } from "../model/memoize.js";

function only(keys: readonly string[], all: Strings | undefined): Strings | undefined {
  const kept = keys.flatMap((key) => {
    const value = own(all, key);
    return value === undefined ? [] : [[key, value] as const];
  });
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** Keeps only the labels and annotations with these keys. The rest may be as large as the object. */
export function withMarks<T extends KubeObject>(object: T, keys: readonly string[]): T {
  const { labels, annotations } = object.metadata;
  return {
    ...object,
    metadata: { ...object.metadata, labels: only(keys, labels), annotations: only(keys, annotations) },
  };
}

const MAX_SHARED = 1000;

/** Gives back an earlier copy of a value, if the last one under its key is equal and still in use. */
export function sharing<T extends object>(): (key: string, value: T) => T {
  const slotOf = memoize(MAX_SHARED, (_key: string): { last?: WeakRef<T> } => ({}));
  return (key, value) => {
    const slot = slotOf(key);
    const last = slot.last?.deref();
    if (last && sameJson(last, value)) return last;
    slot.last = new WeakRef(value);
    return value;
  };
}

/** `marks` are the labels and annotations that the dialect itself reads. */
export function slimPod(pod: Pod, marks: readonly string[] = []): Pod {
  const { nodeName, restartPolicy, activeDeadlineSeconds, terminationGracePeriodSeconds } = pod.spec;
  const slim = ({ name, restartPolicy, restartPolicyRules }: ContainerWithRules): ContainerWithRules => ({
    name,
    restartPolicy,
    restartPolicyRules,
  });
  const containers = { containers: pod.spec.containers.map(slim), initContainers: pod.spec.initContainers?.map(slim) };
  return {
    ...withMarks(redactPod(pod), [GATES_ANNOTATION, ...marks]),
    spec: { nodeName, restartPolicy, activeDeadlineSeconds, terminationGracePeriodSeconds, ...containers },
  };
}

/** Of its template it keeps the containers' names, and the labels among `marks`. */
export function slimJob(job: Job, marks: readonly string[] = []): Job {
  const { metadata, spec } = job.spec.template;
  const template = {
    metadata: { labels: only(marks, metadata?.labels) },
    spec: { containers: spec?.containers.map(({ name }) => ({ name })) ?? [] },
  };
  return { ...withMarks(job, [GATES_ANNOTATION, ...marks]), spec: { ...job.spec, selector: undefined, template } };
}
