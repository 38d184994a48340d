/** The ConfigMaps and Secrets that an approval covers, and the immutable copies of them that the run's pods read. */

import type { ErrandWork, Task, WorkSpec } from "../../../api/errand/frozen-work.js";
import {
  BY_COPY_FOR,
  BY_OUTPUT,
  COPY_LABEL,
  ERRAND_LABEL,
  type Errand,
  type ErrandRun,
  errands,
} from "../../../api/errand/resources.js";
import type { ConfigName } from "../../../dialects/contract/client-adapter.js";
import {
  type ConfigMap,
  controlledBy,
  controllerOf,
  type PodSpec,
  type PodTemplateSpec,
} from "../../../kube/objects.js";
import type { ApprovedInput } from "../../../model/approval.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { extraction } from "../../../model/cluster-reader.js";
import { canonicalJson, own } from "../../../model/json.js";
import { perObject } from "../../../model/memoize.js";
import { childName, labelValue, shortHash } from "../../../model/names.js";
import { isHandler } from "../../../model/pipeline.js";
import { invalid, ok, type Result } from "../../../model/result.js";
import type { Run, RunState } from "../../../model/run.js";
import { mayHaveCopies } from "../../../model/run.js";
import { type Creation, create } from "../../../model/write.js";
import {
  CONFIG_RESOURCES,
  contentAt,
  extractFrom,
  inputLabel,
  type Reference,
  withInputsRenamed,
} from "../../../workload/inputs.js";
import { labelsForPods } from "../../labels.js";
import { ledgerOf } from "../../outputs/ledger.js";
import { VERSION_OF_LABEL } from "../../outputs/versions.js";
import { calleesOf, type Lookup } from "../children/calls.js";
import { ancestorsOf, hasPods, tasksOf } from "../tasks.js";
import { readBy, targetOf } from "../work.js";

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

type Work = WorkSpec & Pick<ErrandWork, "childOutputs" | "approved">;

/** The labels of what these tasks, or their children, write. */
function writtenBy(work: Work, tasks: readonly Task[]): Set<string> {
  return new Set(
    tasks.flatMap(({ name = "", outputs = [] }) => [
      ...outputs.map(targetOf).map(inputLabel),
      ...(own(work.childOutputs, name) ?? []),
    ]),
  );
}

/** What reaches a task from the steps before it, or from among its children. A step that a resume took over writes nothing. */
function passedTo(work: Work, task: Task, steps: Steps): Set<string> {
  const writers = ancestorsOf(work, task).filter(({ name }) => !steps?.some((it) => it.name === name && it.resumed));
  return writtenBy(work, task.errand ? [...writers, task] : writers);
}

/** What a task's pods read, or those of the Errands below it. */
function readsOf(task: Task, lookup?: Lookup): Reference[] {
  const tasks = [task, ...(lookup ? calleesOf([task], lookup) : []).flatMap(({ spec }) => tasksOf(spec))];
  return tasks.flatMap(readBy).filter(({ unmounted }) => !unmounted);
}

/** What a run reads that none of its steps writes for it. Without `lookup`, children are left out. */
export function readsOfRun(work: Work, steps?: Steps, lookup?: Lookup): Reference[] {
  return tasksOf(work).flatMap((task) => {
    const passed = passedTo(work, task, steps);
    return readsOf(task, lookup).filter((reference) => !passed.has(inputLabel(reference)));
  });
}

/** What a step reads, and what the steps that it needs have written. Each is taken whole, since followers read it too. */
export function readsOfStep({ state }: Run, work: Work, task: Task, lookup: Lookup): Reference[] {
  const succeeded = ancestorsOf(work, task).filter(({ name }) =>
    state.steps.some((it) => it.name === name && it.phase === "Succeeded"),
  );
  const written = [
    ...succeeded.map(({ outputs }) => ({ outputs })),
    ...calleesOf(succeeded, lookup).flatMap(({ spec }) => tasksOf(spec)),
  ];
  const amongChildren = writtenBy(work, task.errand ? [task] : []);
  return [...readsOf(task, lookup), ...written.flatMap(({ outputs = [] }) => outputs.map(targetOf))]
    .filter((each) => !amongChildren.has(inputLabel(each)))
    .map(({ kind, name }) => ({ kind, name, optional: true }));
}

const workText = perObject((errand: Errand) => canonicalJson([errand.metadata.uid, calledWorkOf(errand)]));

/** What an approval covers of an Errand that is called. */
export function calledWorkOf(errand: Errand): object {
  const { template, jobTemplate, script, restart, steps, workspace, parallel } = errand.spec;
  const { parameters, outputs, results, retry, timeouts } = errand.spec;
  const tasks = { template, jobTemplate, script, restart, steps, workspace, parallel };
  return { labels: labelsForPods(errand), parameters, ...tasks, outputs, results, retry, timeouts };
}

export function calleeDigest(callee: Errand, cluster: ClusterReader): string {
  return cluster.digest(workText(callee));
}

/**
 * Each ConfigMap that the work reads, and each Secret that an errand writes. Other Secrets are left out: they are
 * credentials, which may be rotated while a run waits.
 */
export function approvedInputsOf(
  references: readonly Reference[],
  namespace: string,
  cluster: ClusterReader,
): ApprovedInput[] {
  return [...new Map(references.map((each) => [inputLabel(each), each]))].flatMap(
    ([label, { kind, name }]): ApprovedInput | [] => {
      const same = references.filter((each) => inputLabel(each) === label);
      const keys = same.every(({ keys }) => keys)
        ? [...new Set(same.flatMap(({ keys }) => keys ?? []))].sort()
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

/** An input as one approval has fixed it. */
interface Pin {
  readonly input: ApprovedInput;
  /** Whose approval that is. Empty for the run's own. */
  readonly by: string;
}

function copyName({ metadata }: ErrandRun, { input, by }: Pin): string {
  return childName(metadata.name, `${shortHash(`${metadata.uid} ${inputLabel(input)}${by}`)}-copy`);
}

/** From the approvals above the run, and its own. */
function pinsOfRun({ state }: Run, work: Work, task: Task): Pin[] {
  const pins = [
    ...(work.approved?.inputs ?? []).map((input, place) => ({ input, by: ` above ${place}` })),
    ...(state.approval?.inputs ?? []).map((input) => ({ input, by: "" })),
  ];
  if (pins.length === 0) return [];
  const passed = passedTo(work, task, state.steps);
  return pins.filter(({ input }) => !passed.has(inputLabel(input)) && mayRead(task, input));
}

/** From the last approved step, among the task and those that it needs, that has seen each input as it now should be. */
function pinsOfSteps({ state }: Run, work: Work, task: Task): Pin[] {
  if (isHandler(task) || !state.steps.some(({ approval }) => approval)) return [];
  const ancestors = ancestorsOf(work, task);
  const pins = new Map<string, Pin>();
  for (const step of [...ancestors.toReversed(), task]) {
    const inputs = state.steps.find(({ name }) => name === step.name)?.approval?.inputs ?? [];
    const before = inputs.length > 0 ? ancestorsOf(work, step) : [];
    const since = writtenBy(work, [
      ...ancestors.filter((each) => !before.includes(each)),
      ...(task.errand ? [task] : []),
    ]);
    for (const input of inputs)
      if (!since.has(inputLabel(input)) && mayRead(task, input))
        pins.set(inputLabel(input), { input, by: ` step ${step.name}` });
  }
  return [...pins.values()];
}

/** What a child reads is for the child to say. */
function mayRead(task: Task, input: ConfigName): boolean {
  return task.errand !== undefined || readsOf(task).some((reference) => inputLabel(reference) === inputLabel(input));
}

/** Outermost first. */
function pinsOf(run: Run, work: Work, task: Task): Pin[] {
  return [...pinsOfRun(run, work, task), ...pinsOfSteps(run, work, task)];
}

/** What the approvals so far have fixed for the children of a step. Undefined if nothing. */
export function approvedFor(run: Run, work: Work, task: Task): ErrandWork["approved"] {
  const ofStep = run.state.steps.find(({ name }) => name === task.name)?.approval;
  const calls = new Map(Object.entries(work.approved?.calls ?? {}));
  for (const [name, { digest }] of [run.state.approval, ofStep].flatMap((approval) =>
    Object.entries(approval?.calls ?? {}),
  )) {
    // No work can be what two approvals saw differently.
    calls.set(name, (calls.get(name) ?? digest) === digest ? digest : "");
  }
  const inputs = pinsOf(run, work, task).map(({ input }) => input);
  return calls.size + inputs.length > 0 ? { calls: Object.fromEntries(calls), inputs } : undefined;
}

export function withCopies(
  template: PodTemplateSpec,
  object: ErrandRun,
  run: Run,
  work: Work,
  task: Task,
): PodTemplateSpec {
  const names = new Map(pinsOf(run, work, task).map((pin) => [inputLabel(pin.input), copyName(object, pin)]));
  return template.spec && names.size > 0 ? { ...template, spec: withInputsRenamed(template.spec, names) } : template;
}

/** Undoes `withCopies`, for a pod that is made after the copies have gone with their run's end. */
export function withOriginals(spec: PodSpec, object: ErrandRun, run: Run<ErrandWork>): PodSpec {
  const { work } = run.state;
  const pins = work ? tasksOf(work).flatMap((task) => pinsOf(run, work, task)) : [];
  const names = pins.map((pin) => [inputLabel({ ...pin.input, name: copyName(object, pin) }), pin.input.name] as const);
  return withInputsRenamed(spec, new Map(names));
}

/** The copies that are yet to be made, for all steps at once, and those that only `step` has approved. None is made of content that was not approved. */
export function missingCopies(
  object: ErrandRun,
  run: Run,
  work: Work,
  cluster: ClusterReader,
  step?: string,
): Result<Creation[]> {
  const { namespace, uid } = object.metadata;
  const creations: Creation[] = [];
  const pins = tasksOf(work)
    .filter(hasPods)
    .flatMap((task) => (task.name === step ? pinsOf : pinsOfRun)(run, work, task));
  for (const [name, { input }] of new Map(pins.map((pin) => [copyName(object, pin), pin]))) {
    const copy = { kind: input.kind, name };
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
    // It must be what each approval saw, or a later one would override an earlier.
    const seen = pins.map((pin) => pin.input).filter((each) => inputLabel(each) === inputLabel(input));
    if (seen.some(({ keys, digest }) => cluster.digest(contentText(source, keys)) !== digest))
      return invalid("InputChanged", `${inputLabel(input)} is no longer as it was approved. Ask for a new run`);
    const labels = { [ERRAND_LABEL]: labelValue(object.spec.errand), [COPY_LABEL]: uid };
    const metadata = { namespace, name: copy.name, labels, ownerReferences: [controlledBy(object)] };
    const { apiVersion, kind } = resource;
    creations.push(create(resource, { apiVersion, kind, metadata, immutable: true, ...contentAt(source, input.keys) }));
  }
  return ok(creations);
}

export function spentCopies({ metadata }: ErrandRun, run: Run, cluster: ClusterReader): ConfigName[] {
  if (!run.state.finish || !mayHaveCopies(run)) return [];
  return (["ConfigMap", "Secret"] as const).flatMap((kind) =>
    cluster
      .list(CONFIG_RESOURCES[kind], BY_COPY_FOR, `${metadata.namespace}/${metadata.uid}`)
      .map(({ metadata: { name } }) => ({ kind, name })),
  );
}
