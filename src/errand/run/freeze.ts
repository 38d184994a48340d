/** Whether a queued ErrandRun could start now, and with what work. */

import type { ErrandWork, Task } from "../../api/errand/frozen-work.js";
import { BY_KEY, type Errand, type ErrandRun, errandRuns, errands } from "../../api/errand/resources.js";
import { COPY_OF_RUN } from "../../engine/triggers/cursors.js";
import { whyDuplicate } from "../../engine/triggers/request-keys.js";
import { startedOn } from "../../engine/triggers/resume-record.js";
import { slotOf } from "../../engine/triggers/slot-record.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { extraction } from "../../model/cluster-reader.js";
import type { Freeze, Frozen } from "../../model/freeze.js";
import { own } from "../../model/json.js";
import { perObject } from "../../model/memoize.js";
import { shortHash } from "../../model/names.js";
import { invalid, ok, type Reason } from "../../model/result.js";
import type { Results, Run } from "../../model/run.js";
import { storedMemoryOf } from "../../model/stored/status.js";
import { MINUTE } from "../../model/time.js";
import { extractFrom, inputLabel, missingInput } from "../../workload/inputs.js";
import { sharing } from "../../workload/trim.js";
import { belongsTo, problemOf, WORK_PART, workDigest } from "../definition/adapter.js";
import { exceptedDays, whyExcepted } from "../definition/except.js";
import { STEP_FIELDS, textOf } from "../definition/hashed-fields.js";
import { labelsForPods } from "../labels.js";
import type { Output } from "../outputs/data.js";
import { ledgerOf } from "../outputs/ledger.js";
import { refusal } from "../outputs/target.js";
import { proposed } from "./approval/demand.js";
import { readsOfRun } from "./approval/inputs.js";
import { childOutputsOf, lookupIn } from "./children/calls.js";
import { inheritanceOf, whyUnlinked } from "./children/parents.js";
import { isCopy } from "./copies.js";
import { choicesForKeys } from "./parallel.js";
import { resolveParameters } from "./parameters/resolve.js";
import { envelopeProblem, exposedSecret, isSecret, sealingProblem } from "./parameters/secret.js";
import { parametersOf } from "./plan.js";
import { claimName, hasClaim } from "./pod/workspace.js";
import { childrenToResume } from "./resume/children.js";
import { headStartOf } from "./resume/head-start.js";
import { awaitedRun, historyIn } from "./resume/later-runs.js";
import { stepsToRedo, stepsWithWork } from "./resume/redo.js";
import { cannotResume, type Earlier, resumable, writtenBy } from "./resume/resumable.js";
import { soleRight, takingRight } from "./resume/resumed-by.js";
import { readRun, scheduledTimeOf } from "./status.js";
import { tasksOf } from "./tasks.js";
import { unfitParameter } from "./variables/problems.js";
import { passedOutputs, podInputs, targetOf, targetsOf, templateOf } from "./work.js";

/** Long enough for a run and its Errand to be applied in either order, and too short to go off as a surprise. */
const ERRAND_PATIENCE_MS = MINUTE;

/** What a run must know of an output's target before it starts. */
const TARGET = extraction("target", (existing, { output, errand }: { output: Output; errand: string }) => ({
  refusal: refusal(output, existing, errand),
  stamps: ledgerOf(existing).map(({ logicalTime }) => logicalTime),
}));

const digestsOf = perObject(({ spec: { steps } }: Errand) => {
  const digests = steps?.map((step) => [step.name, shortHash(textOf(step, STEP_FIELDS), 16)] as const);
  return digests && Object.fromEntries(digests);
});

export function errandNamedBy(
  { metadata: { namespace }, spec }: ErrandRun,
  cluster: ClusterReader,
): Errand | undefined {
  return cluster.specs.get(errands, { namespace, name: spec.errand });
}

export function freeze(object: ErrandRun, run: Run<ErrandWork>, cluster: ClusterReader): Freeze<Frozen<ErrandWork>> {
  const unlinked = whyUnlinked(object, cluster);
  if (unlinked) return unlinked;
  const copied = envelopeProblem(object);
  if (copied) return { kind: "invalid", why: copied };
  const errand = errandNamedBy(object, cluster);
  const { namespace } = object.metadata;
  if (!errand) {
    const why: Reason = {
      reason: "ErrandNotFound",
      message: `There is no Errand ${object.spec.errand} in namespace ${namespace}`,
    };
    const until = run.createdAt + ERRAND_PATIENCE_MS;
    return cluster.now < until ? { kind: "wait", why, until } : { kind: "invalid", why };
  }
  if (!belongsTo(errand, object) || errand.metadata.deletionTimestamp) {
    return invalid("ErrandDeleted", `The Errand ${object.spec.errand} that this run was made for has been deleted`);
  }
  if (isCopy(object, run, errand, cluster)) return { kind: "skip", why: COPY_OF_RUN };
  const duplicate = duplicateOf(object, run, errand, cluster);
  if (duplicate) return { kind: "skip", why: duplicate };
  const problem = exposedSecret(object, errand.spec) ?? problemOf(errand);
  if (problem) return { kind: "invalid", why: problem };
  const reading = exceptionOf(run, errand, cluster) ?? workOf(object, errand, cluster);
  return reading.kind === "ok" && errand.spec.approval ? proposed(object, errand, reading.value, cluster) : reading;
}

function workOf(object: ErrandRun, errand: Errand, cluster: ClusterReader): Freeze<Frozen<ErrandWork>> {
  const { resume: name, parameters = {} } = object.spec;
  if (name === undefined) return frozen(object, errand, parameters, cluster);
  const earlier = resumable(name, cluster.get(errandRuns, { namespace: object.metadata.namespace, name }), errand);
  return earlier.kind === "ok" ? resumed(object, errand, earlier.value, cluster) : earlier;
}

function duplicateOf(
  { metadata, spec }: ErrandRun,
  run: Run,
  errand: Errand,
  cluster: ClusterReader,
): Reason | undefined {
  if (spec.key === undefined) return undefined;
  const rivals = cluster
    .list(errandRuns, BY_KEY, `${metadata.namespace}/${spec.errand}/${spec.key}`)
    .filter((other) => other.metadata.uid !== metadata.uid && belongsTo(errand, other));
  return whyDuplicate(run, rivals.map(readRun), storedMemoryOf(errand));
}

function exceptionOf({ trigger: { slot } }: Run, errand: Errand, cluster: ClusterReader): Freeze<never> | undefined {
  const { schedule } = errand.spec.triggers;
  if (slot === undefined || !schedule?.except) return undefined;
  const days = exceptedDays(errand, cluster);
  if (days.kind === "invalid") return { kind: "wait", why: days.why };
  const why = whyExcepted(slot, schedule.timeZone, days.value);
  return why && { kind: "skip", why };
}

function frozen(object: ErrandRun, errand: Errand, given: Results, cluster: ClusterReader): Freeze<Frozen<ErrandWork>> {
  const { spec, metadata } = errand;
  const parameters = resolveParameters(spec.parameters?.filter((each) => !isSecret(each)) ?? [], given);
  if (parameters.kind === "invalid") return parameters;
  const unfit = unfitParameter(spec, parameters.value.values);
  if (unfit) return { kind: "invalid", why: unfit };
  const approved = inheritanceOf(object, errand, cluster);
  if (approved.kind === "invalid") return approved;
  const childOutputs = childOutputsOf(spec, lookupIn(cluster, metadata.namespace));
  const secrets = spec.parameters?.filter(isSecret) ?? [];
  const unsealed = sealingProblem(object, secrets);
  if (unsealed) return { kind: "invalid", why: unsealed };
  const targets = targetsOf(spec).map((output) => stateOfTarget(output, errand, cluster));
  const volumes = tasksOf(spec).flatMap((task) => templateOf(task).spec?.volumes ?? []);
  const needed = childOutputs
    ? readsOfRun({ ...spec, childOutputs })
    : podInputs(spec).filter(({ unmounted }) => !unmounted);
  const why =
    missingInput(needed, { containers: [], volumes }, metadata.namespace, cluster) ??
    targets.find(({ refusal }) => refusal)?.refusal;
  if (why) return { kind: "wait", why };

  const unset = Object.entries(parameters.value.values).filter(
    ([name, value]) => own(object.spec.parameters, name) !== value,
  );
  const stamps = targets.flatMap(({ stamps }) => stamps);
  const ahead = [...new Set(stamps.filter((logicalTime) => logicalTime >= cluster.now))];
  const { template, jobTemplate, script, restart, steps, workspace, parallel, outputs, results, retry, timeouts } =
    spec;
  const work = {
    errandUid: metadata.uid,
    precededBy: ahead.length > 0 ? ahead : undefined,
    defaults: unset.length > 0 ? Object.fromEntries(unset) : undefined,
    digests: digestsOf(errand),
    labels: labelsForPods(errand),
    choices: choicesForKeys(spec),
    childOutputs,
    approved: approved.value,
    secrets: secrets.length > 0 ? secrets : undefined,
    // A log could show a secret parameter.
    logTail: object.spec.sealedParameters ? undefined : spec.history.logTail || undefined,
    ...{ template, jobTemplate, script, restart, steps, workspace, parallel, outputs, results, retry, timeouts },
  };
  const { backfill, sealedParameters, parent } = object.spec;
  return ok({ work, counts: parameters.value.allDefault && !backfill && !sealedParameters && !parent });
}

function stateOfTarget(
  output: Output,
  { metadata: { namespace, name } }: Errand,
  cluster: ClusterReader,
): { refusal?: Reason; stamps: readonly number[] } {
  const existing = extractFrom(output, namespace, cluster, TARGET, { output, errand: name });
  return existing ?? { refusal: refusal(output, undefined, name), stamps: [] };
}

function resumed(
  object: ErrandRun,
  errand: Errand,
  earlier: Earlier,
  cluster: ClusterReader,
): Freeze<Frozen<ErrandWork>> {
  const rival = soleRight(object, earlier.object, cluster);
  if (rival.kind !== "ok") return rival;
  const history = historyIn(cluster, errand);
  const redo = stepsToRedo(earlier.run, errand, history, object.spec.redo);
  if (redo.kind === "invalid") return redo;
  const declared = new Set(errand.spec.parameters?.map(({ name }) => name));
  const given = Object.entries(parametersOf(earlier.object, earlier.work)).filter(([name]) => declared.has(name));
  const fresh = frozen(object, errand, Object.fromEntries(given), cluster);
  if (fresh.kind !== "ok") return fresh;
  const { work, counts } = fresh.value;
  const headStart = headStartOf(
    earlier,
    { ...errand.spec, choices: work.choices },
    parametersOf(object, work),
    redo.value,
  );
  if (headStart.kind === "invalid") return headStart;
  const { state, takenOver } = headStart.value;
  const replaced = overwritten(takenOver, errand, earlier, cluster);
  if (replaced)
    return cannotResume(
      earlier.run.name,
      `a later run has written ${replaced}, which its steps hand on. Start a new run`,
    );
  // Where the run's own handlers ask for no answer, an empty one can only be meant for those of its children.
  const childrenRedoNothing =
    object.spec.redo?.length === 0 && stepsToRedo(earlier.run, errand, history, undefined).kind === "ok";
  const children = childrenToResume(earlier, errand, redo.value, childrenRedoNothing, cluster);
  if (children.kind === "invalid") return children;
  const write = takingRight(object, earlier.object);
  if (write) return { kind: "patchFirst", write };
  const awaited = awaitedRun(object.metadata.name, earlier.run, errand, history);
  if (awaited) return { kind: "wait", why: awaited };

  const hadClaim = hasClaim(earlier.run) || earlier.work.resumed?.claim !== undefined;
  const redone = stepsWithWork(earlier.run, errand.spec).filter((name) => redo.value.has(name));
  const taken = {
    claim: work.workspace && hadClaim ? claimName(earlier.object, earlier.work) : undefined,
    scheduledTime: scheduledTimeOf(earlier.run),
    inheritsSlot: slotOf(earlier.run) !== undefined || undefined,
    outputs: writtenBy(earlier, errand.spec),
    redone: redone.length > 0 ? redone : undefined,
    children: children.value,
    childrenRedoNothing: (children.value && childrenRedoNothing) || undefined,
  };
  const inputs = earlier.run.state.claim?.inputs;
  const isEdited = takenOver.some(({ name = "" }) => own(earlier.work.digests, name) !== own(work.digests, name));
  // Steps have digests of their own, so the rest of the work may have been mended.
  const mended: Record<string, string> =
    work.steps || takenOver.length === 0 ? { [WORK_PART]: workDigest(errand, cluster) } : {};
  return ok({
    work: { ...work, resumed: taken },
    counts: counts && inputs !== undefined && !isEdited,
    headStart: { ...state, startedOn: startedOn(earlier.run) },
    doneFor: inputs && { ...inputs, revision: { ...inputs.revision, parts: { ...inputs.revision.parts, ...mended } } },
  });
}

/** The label of an output that these tasks handed on, and that has been written since, by whichever errand. */
function overwritten(
  tasks: readonly Task[],
  errand: Errand,
  earlier: Earlier,
  cluster: ClusterReader,
): string | undefined {
  const since = earlier.run.state.start?.logicalTime ?? 0;
  const passed = passedOutputs(errand.spec);
  const lost = tasks
    .flatMap(({ outputs = [] }) => outputs.map(targetOf))
    .filter((output) => passed.has(inputLabel(output)))
    .find((output) => stateOfTarget(output, errand, cluster).stamps.some((logicalTime) => logicalTime > since));
  return lost && inputLabel(lost);
}

/** A queued run is frozen anew each time that it is woken. Equal work is one object, so that it is planned once. */
const sharedWork = sharing<ErrandWork>();

/** A run ends under the rules that it began with. They are noted after the approval's digest, so an upgrade voids none. */
export function underPresentRules(reading: Freeze<Frozen<ErrandWork>>): Freeze<Frozen<ErrandWork>> {
  if (reading.kind !== "ok") return reading;
  const work = sharedWork(reading.value.work.errandUid, { ...reading.value.work, rules: 2 });
  return { ...reading, value: { ...reading.value, work } };
}
