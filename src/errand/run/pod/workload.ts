/** The pod or Job of an attempt. */

import type { ErrandWork, Task } from "../../../api/errand/frozen-work.js";
import { ERRAND_LABEL, type ErrandRun, RUN_LABEL, STEP_LABEL } from "../../../api/errand/resources.js";
import {
  type Container,
  type EnvVar,
  jobs,
  type ObjectMeta,
  type PodSpec,
  type PodTemplateSpec,
  pods,
} from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { LAUNCHER_ANNOTATION, TASK_ENDED_ANNOTATION } from "../../../model/collector.js";
import type { Strings } from "../../../model/json.js";
import { labelValue } from "../../../model/names.js";
import type { AttemptId, Run } from "../../../model/run.js";
import { type Creation, create } from "../../../model/write.js";
import { withCollector } from "../../../workload/collector.js";
import { literal } from "../../../workload/container.js";
import { withMoreMemory } from "../../../workload/memory.js";
import { type NamespacePolicy, policyOf } from "../../../workload/namespace-policy.js";
import { collectorSettings, type PodSettings } from "../../../workload/pod-settings.js";
import { amountOf } from "../../../workload/quantity.js";
import { withScriptResources } from "../../../workload/resources.js";
import { SCRIPT_CONTAINER } from "../../../workload/script.js";
import { withVolumeGroup } from "../../../workload/security-context.js";
import { collectorOptionsFor, OUTPUT_VOLUME } from "../../outputs/files.js";
import { RESULTS_FOLDER } from "../../outputs/results.js";
import { withCopies } from "../approval/inputs.js";
import { indexEnv, withKeys } from "../parallel.js";
import { secretEnv } from "../parameters/secret.js";
import { scheduledTimeOf } from "../status.js";
import { hasOldRules, taskNamed } from "../tasks.js";
import { withPlaceholders, withValues } from "../variables/fields.js";
import { valuesFor } from "../variables/step-values.js";
import { targetOf, templateOf } from "../work.js";
import { placementOf } from "./collector.js";
import { scriptTemplate } from "./script.js";
import { claimName, withWorkspace } from "./workspace.js";

const MEMORY_FACTOR = 2;

/** As the user wrote it, so that the API server's complaints name the user's fields. */
export function bareWorkload(
  written: Task,
  namespace: string,
  settings: PodSettings,
  cluster: ClusterReader,
): Creation {
  const task = withPlaceholders(written);
  const identity = { namespace, name: undefined, generateName: "errand-dry-run-" };
  return workloadOf(task, templateIn(namespace, task, settings, cluster), identity, {}, (spec) => spec);
}

export function attemptWorkload(
  object: ErrandRun,
  run: Run<ErrandWork>,
  work: ErrandWork,
  id: AttemptId,
  settings: PodSettings,
  cluster: ClusterReader,
): Creation {
  const task = taskNamed(work, id.step);
  const { workspace } = work;
  const values = envOf(object, run, work, task, id);
  const chosen = withValues(task, values);
  if (chosen.kind === "invalid") throw new Error(`a step was let through with a bad value: ${chosen.why.message}`);
  const env = [
    ...Object.entries(values).map(([name, value]) => ({ name, value: literal(value) })),
    ...secretEnv(object, work),
  ];
  const labels = {
    ...work.labels,
    [ERRAND_LABEL]: labelValue(object.spec.errand),
    [RUN_LABEL]: labelValue(run.name),
    ...(id.step !== undefined && { [STEP_LABEL]: id.step }),
  };
  const { namespace } = object.metadata;
  const policy = (): NamespacePolicy => policyOf(namespace, settings, cluster);
  const own = withCopies(
    templateIn(namespace, chosen.value, settings, cluster, !hasOldRules(work)),
    object,
    run,
    work,
    task,
  );
  const template = workspace ? withWorkspace(own, claimName(object, work), workspace) : own;
  return workloadOf(task, template, {}, labels, (written) => {
    const bare = afterRunningOut(written, run, task, id, policy);
    const spec = {
      ...(workspace && task.script ? withVolumeGroup(bare, policy()) : bare),
      initContainers: bare.initContainers?.map((container) => withEnv(container, env)),
      containers: bare.containers.map((container) => withEnv(container, env)),
    };
    if (!isCollected(task)) return spec;
    const options = collectorOptionsFor(spec, task.outputs?.map(targetOf) ?? [], task.results !== undefined);
    return withCollector(spec, collectorSettings(settings, policy(), cluster), {
      ...options,
      placement: placementOf(work, task),
    });
  });
}

/** With the memory that `retry.outOfMemory` gives it, after the earlier attempts of its index. */
function afterRunningOut(spec: PodSpec, run: Run, task: Task, id: AttemptId, policy: () => NamespacePolicy): PodSpec {
  const { factor = MEMORY_FACTOR, max } = task.retry.outOfMemory ?? {};
  const maxBytes = amountOf("memory", max);
  if (maxBytes === undefined || id.number === 1) return spec;
  const { attempts = [] } = run.state.steps.find(({ name }) => name === id.step) ?? {};
  const ranOut = attempts.flatMap(({ index, outOfMemory = [] }) => (index === id.index ? outOfMemory : []));
  return withMoreMemory(spec, ranOut, { factor, maxBytes }, policy());
}

function envOf(object: ErrandRun, run: Run<ErrandWork>, work: ErrandWork, task: Task, id: AttemptId): Strings {
  const scheduledAt = scheduledTimeOf(run);
  const values = valuesFor(object, run.state, work, task);
  return {
    ERRAND_NAME: object.spec.errand,
    ERRAND_RUN: run.name,
    ERRAND_CAUSE: run.trigger.cause.type,
    ERRAND_ATTEMPT: String(id.number),
    ...(scheduledAt !== undefined && { ERRAND_SCHEDULED_AT: scheduledAt }),
    ...(id.step !== undefined && { ERRAND_STEP: id.step }),
    ...(task.results && { ERRAND_RESULT: `${OUTPUT_VOLUME.mountPath}/${RESULTS_FOLDER}` }),
    ...indexEnv(withKeys(work, task, values), id.index),
    ...values,
  };
}

function isCollected({ outputs = [], results = [] }: Task): boolean {
  return outputs.length + results.length > 0;
}

/** A script is fitted to its namespace at each attempt, so that neither is part of a revision or of the frozen work. */
function templateIn(
  namespace: string,
  task: Task,
  settings: PodSettings,
  cluster: ClusterReader,
  hasLauncher = true,
): PodTemplateSpec {
  if (!task.script) return withMarks(templateOf(task));
  const policy = policyOf(namespace, settings, cluster);
  const { spec, ...template } = scriptTemplate(task.script, policy, settings.imageMirror, {
    hasLauncher,
    hasCollector: hasLauncher && isCollected(task),
  });
  const collector = isCollected(task) ? (settings.collectorResources ?? {}) : undefined;
  const fitted = { ...template, spec: spec && withScriptResources(spec, policy, collector) };
  return withMarks(fitted, hasLauncher ? SCRIPT_CONTAINER : undefined);
}

/** Verdicts rest on these annotations, so a template that was copied from one of our pods must not bring them along. */
function withMarks(template: PodTemplateSpec, launcher?: string): PodTemplateSpec {
  const given = template.metadata?.annotations;
  if (!given && !launcher) return template;
  const { [LAUNCHER_ANNOTATION]: _launcher, [TASK_ENDED_ANNOTATION]: _ended, ...own } = given ?? {};
  const annotations = launcher ? { ...own, [LAUNCHER_ANNOTATION]: launcher } : own;
  return { ...template, metadata: { ...template.metadata, annotations } };
}

function workloadOf(
  { jobTemplate }: Task,
  { metadata, spec = { containers: [] }, ...unknown }: PodTemplateSpec,
  identity: ObjectMeta,
  labels: Strings,
  finish: (spec: PodSpec) => PodSpec,
): Creation {
  const labelled = (metadata: ObjectMeta | undefined): ObjectMeta => ({
    ...metadata,
    labels: { ...metadata?.labels, ...labels },
  });
  if (!jobTemplate) {
    const pod = {
      ...unknown,
      metadata: { ...labelled(metadata), ...identity },
      spec: finish({ ...spec, restartPolicy: "Never" }),
    };
    return create(pods, { ...pod, apiVersion: pods.apiVersion, kind: pods.kind });
  }
  const template: PodTemplateSpec = {
    ...unknown,
    metadata: labelled(metadata),
    spec: finish({ restartPolicy: "Never", ...spec }),
  };
  const job = {
    ...jobTemplate,
    metadata: { ...labelled(jobTemplate.metadata), ...identity },
    spec: { ...jobTemplate.spec, template },
  };
  return create(jobs, { ...job, apiVersion: jobs.apiVersion, kind: jobs.kind });
}

/** Ours come first, so that the container's own variables can refer to them, and replace any of the same name. */
function withEnv(container: Container, ours: readonly EnvVar[]): Container {
  const names = new Set(ours.map(({ name }) => name));
  return { ...container, env: [...ours, ...(container.env ?? []).filter(({ name }) => !names.has(name))] };
}
