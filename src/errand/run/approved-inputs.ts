/** The ConfigMaps and Secrets that an approval covers, and the immutable copies of them that the run's pods read. */

import type { Task, WorkSpec } from "../../api/errand/frozen-work.js";
import {
  BY_COPY_FOR,
  BY_OUTPUT,
  COPY_LABEL,
  ERRAND_LABEL,
  type ErrandRun,
  errands,
} from "../../api/errand/resources.js";
import type { ConfigName } from "../../dialects/contract/client-adapter.js";
import { type ConfigMap, controlledBy, controllerOf, type PodSpec, type PodTemplateSpec } from "../../kube/objects.js";
import type { ApprovedInput } from "../../model/approval.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { canonicalJson } from "../../model/json.js";
import { extraction } from "../../model/memo.js";
import { childName, labelValue, shortHash } from "../../model/names.js";
import { invalid, ok, type Result } from "../../model/result.js";
import type { Run, RunState } from "../../model/run.js";
import { type Creation, create } from "../../model/write.js";
import {
  CONFIG_RESOURCES,
  contentAt,
  extractFrom,
  inputLabel,
  type Reference,
  withInputsRenamed,
} from "../../workload/inputs.js";
import { ledgerOf } from "../outputs/ledger.js";
import { VERSION_OF_LABEL } from "../outputs/versions.js";
import { ancestorsOf, tasksOf } from "./tasks.js";
import { readBy, targetOf } from "./work.js";

type Keys = ApprovedInput["keys"];
type Steps = RunState["steps"] | undefined;

function contentText(config: ConfigMap | undefined, keys: Keys): string {
  return canonicalJson(contentAt(config, keys));
}

const SOURCE = extraction("approved input", (config, { keys }: { keys: Keys }, digest) => ({
  digest: digest(contentText(config, keys)),
  resourceVersion: config.metadata.resourceVersion,
  writers: ledgerOf(config).map(({ errand }) => errand),
  versionOf: config.metadata.labels?.[VERSION_OF_LABEL],
}));

const COPY = extraction("copy", (config, _: null, digest) => ({
  digest: digest(contentText(config, undefined)),
  /** Only the operator may set the label. */
  run: config.immutable ? config.metadata.labels?.[COPY_LABEL] : undefined,
  controller: controllerOf(config)?.uid,
}));

/** What a task reads that no step before it writes in this run. A step that a resume took over writes nothing. */
function readFromOutside(work: WorkSpec, task: Task, steps: Steps): Reference[] {
  const writers = ancestorsOf(work, task).filter(({ name }) => !steps?.some((it) => it.name === name && it.resumed));
  const passed = new Set(writers.flatMap(({ outputs = [] }) => outputs.map(targetOf).map(inputLabel)));
  return readBy(task).filter((reference) => !reference.unmounted && !passed.has(inputLabel(reference)));
}

/**
 * Each ConfigMap that the work reads, and each Secret that an errand writes. Other Secrets are left out: they are
 * credentials, which may be rotated while a run waits.
 */
export function approvedInputsOf(
  work: WorkSpec,
  steps: Steps,
  namespace: string,
  cluster: ClusterReader,
): ApprovedInput[] {
  const references = tasksOf(work).flatMap((task) => readFromOutside(work, task, steps));
  return [...new Map(references.map((each) => [inputLabel(each), each]))].flatMap(
    ([label, { kind, name }]): ApprovedInput | [] => {
      const own = references.filter((each) => inputLabel(each) === label);
      const keys = own.every(({ keys }) => keys)
        ? [...new Set(own.flatMap(({ keys }) => keys ?? []))].sort()
        : undefined;
      const source = extractFrom({ kind, name }, namespace, cluster, SOURCE, { keys });
      const target = inputLabel({ kind, name: source?.versionOf ?? name });
      const writers = source?.writers.length
        ? source.writers
        : cluster.list(errands, BY_OUTPUT, `${namespace}/${target}`).map(({ metadata }) => metadata.name);
      if (kind === "Secret" && writers.length === 0 && source?.versionOf === undefined) return [];
      const digest = source?.digest ?? cluster.digest(contentText(undefined, keys));
      return { kind, name, keys, digest, resourceVersion: source?.resourceVersion, writers: writers.toSorted() };
    },
  );
}

function copyName({ metadata }: ErrandRun, input: ConfigName): string {
  return childName(metadata.name, `${shortHash(`${metadata.uid} ${inputLabel(input)}`)}-copy`);
}

function copiedFor({ state }: Run, work: WorkSpec, tasks: readonly Task[]): ApprovedInput[] {
  const { inputs = [] } = state.approval ?? {};
  if (inputs.length === 0) return [];
  const read = new Set(tasks.flatMap((task) => readFromOutside(work, task, state.steps)).map(inputLabel));
  return inputs.filter((input) => read.has(inputLabel(input)));
}

export function withCopies(
  template: PodTemplateSpec,
  object: ErrandRun,
  run: Run,
  work: WorkSpec,
  task: Task,
): PodTemplateSpec {
  const names = new Map(copiedFor(run, work, [task]).map((input) => [inputLabel(input), copyName(object, input)]));
  return template.spec && names.size > 0 ? { ...template, spec: withInputsRenamed(template.spec, names) } : template;
}

/** Undoes `withCopies`, for a pod that is made after the copies have gone with their run's end. */
export function withOriginals(spec: PodSpec, object: ErrandRun, { state }: Run): PodSpec {
  const { inputs = [] } = state.approval ?? {};
  const names = inputs.map((input) => [inputLabel({ ...input, name: copyName(object, input) }), input.name] as const);
  return withInputsRenamed(spec, new Map(names));
}

/** The copies that are yet to be made, for all steps at once. None is made of content that was not approved. */
export function missingCopies(object: ErrandRun, run: Run, work: WorkSpec, cluster: ClusterReader): Result<Creation[]> {
  const { namespace, uid } = object.metadata;
  const creations: Creation[] = [];
  for (const input of copiedFor(run, work, tasksOf(work))) {
    const copy = { kind: input.kind, name: copyName(object, input) };
    const resource = CONFIG_RESOURCES[input.kind];
    if (cluster.exists(resource, { namespace, name: copy.name })) {
      const found = extractFrom(copy, namespace, cluster, COPY, null);
      if (found?.run === uid && found.controller === uid && found.digest === input.digest) continue;
      return invalid(
        "NameTaken",
        `${inputLabel(copy)} already exists, and is not this run's copy of ${inputLabel(input)}`,
      );
    }
    const source = cluster.get(resource, { namespace, name: input.name });
    if (cluster.digest(contentText(source, input.keys)) !== input.digest)
      return invalid("InputChanged", `${inputLabel(input)} is no longer as it was approved. Ask for a new run`);
    const labels = { [ERRAND_LABEL]: labelValue(object.spec.errand), [COPY_LABEL]: uid };
    const metadata = { namespace, name: copy.name, labels, ownerReferences: [controlledBy(object)] };
    const { apiVersion, kind } = resource;
    creations.push(create(resource, { apiVersion, kind, metadata, immutable: true, ...contentAt(source, input.keys) }));
  }
  return ok(creations);
}

export function spentCopies({ metadata }: ErrandRun, { state }: Run, cluster: ClusterReader): ConfigName[] {
  if (!state.finish || !state.approval?.inputs?.length) return [];
  return (["ConfigMap", "Secret"] as const).flatMap((kind) =>
    cluster
      .list(CONFIG_RESOURCES[kind], BY_COPY_FOR, `${metadata.namespace}/${metadata.uid}`)
      .map(({ metadata: { name } }) => ({ kind, name })),
  );
}
