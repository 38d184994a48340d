/** The pod or Job of an attempt. */
import {
  type Container,
  jobs,
  type ObjectMeta,
  type PodSpec,
  type PodTemplateSpec,
  pods,
} from "../../../kube/objects.js";
import { labelValue } from "../../../model/names.js";
import type { AttemptId, Run } from "../../../model/run.js";
import { formatTime } from "../../../model/time.js";
import { type Creation, create } from "../../../model/write.js";
import type { ClusterReader } from "../../contract/cluster-reader.js";
import { withCollector } from "../../shared/pod/collector.js";
import { literal } from "../../shared/pod/env.js";
import { policyOf } from "../../shared/pod/namespace-policy.js";
import { collectorSettings, type PodSettings } from "../../shared/pod/pod-settings.js";
import { withScriptResources } from "../../shared/pod/resources.js";
import { ERRAND_LABEL, type ErrandRun, RUN_LABEL } from "../api.js";
import { collectorOptionsFor } from "../outputs/files.js";
import { indexEnv } from "./parallel.js";
import { scriptTemplate } from "./script.js";
import { targetOf, templateOf } from "./work.js";
import type { ErrandWork } from "./work-types.js";

type Source = Pick<ErrandWork, "template" | "jobTemplate" | "script" | "outputs">;
type Strings = Readonly<Record<string, string>>;

/** As the user wrote it, so that the API server's complaints name the user's fields. */
export function bareWorkload(
  source: Source,
  namespace: string,
  settings: PodSettings,
  cluster: ClusterReader,
): Creation {
  const identity = { namespace, name: undefined, generateName: "errand-dry-run-" };
  return workloadOf(source, templateIn(namespace, source, settings, cluster), identity, {}, (spec) => spec);
}

export function attemptWorkload(
  object: ErrandRun,
  run: Run<ErrandWork>,
  work: ErrandWork,
  id: AttemptId,
  settings: PodSettings,
  cluster: ClusterReader,
): Creation {
  const { cause, slot = run.trigger.repeats } = run.trigger;
  const env = {
    ERRAND_NAME: object.spec.errand,
    ERRAND_RUN: run.name,
    ERRAND_CAUSE: cause.type,
    ERRAND_ATTEMPT: String(id.number),
    ...(slot !== undefined && { ERRAND_SCHEDULED_AT: formatTime(slot) }),
    ...indexEnv(work.parallel, id.index),
    ...object.spec.parameters,
    ...work.defaults,
  };
  const labels = { [ERRAND_LABEL]: labelValue(object.spec.errand), [RUN_LABEL]: labelValue(run.name) };
  const { namespace } = object.metadata;
  return workloadOf(work, templateIn(namespace, work, settings, cluster), {}, labels, (bare) => {
    const spec = {
      ...bare,
      initContainers: bare.initContainers?.map((container) => withEnv(container, env)),
      containers: bare.containers.map((container) => withEnv(container, env)),
    };
    if (!work.outputs?.length) return spec;
    const collector = collectorSettings(settings, policyOf(namespace, settings, cluster), cluster);
    return withCollector(spec, collector, collectorOptionsFor(spec, work.outputs.map(targetOf)));
  });
}

/** A script is fitted to its namespace at each attempt, so that neither is part of a revision or of the frozen work. */
function templateIn(namespace: string, source: Source, settings: PodSettings, cluster: ClusterReader): PodTemplateSpec {
  if (!source.script) return templateOf(source);
  const policy = policyOf(namespace, settings, cluster);
  const { spec, ...template } = scriptTemplate(source.script, policy, settings.imageMirror);
  const collector = source.outputs?.length ? (settings.collectorResources ?? {}) : undefined;
  return { ...template, spec: spec && withScriptResources(spec, policy, collector) };
}

function workloadOf(
  { jobTemplate }: Source,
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
function withEnv(container: Container, env: Strings): Container {
  const ours = Object.entries(env).map(([name, value]) => ({ name, value: literal(value) }));
  return { ...container, env: [...ours, ...(container.env ?? []).filter(({ name }) => !Object.hasOwn(env, name))] };
}
