/** An ErrandRun as a run. */
import { controlledBy, controllerOf, type ObjectMeta } from "../../../kube/objects.js";
import { type Event, normal, warning } from "../../../model/event.js";
import type { Freeze, Frozen } from "../../../model/freeze.js";
import { own } from "../../../model/json.js";
import { FINALIZER } from "../../../model/marks.js";
import { childName, labelValue, shortHash } from "../../../model/names.js";
import type { Controls, Plan } from "../../../model/plan.js";
import { invalid, ok } from "../../../model/result.js";
import { awaitsRetry, type Run } from "../../../model/run.js";
import { MINUTE } from "../../../model/time.js";
import type { ClusterReader } from "../../contract/cluster-reader.js";
import { extraction } from "../../contract/memo.js";
import type { RunDialect } from "../../contract/runs.js";
import { extractFrom, missingInput } from "../../shared/inputs.js";
import type { PodSettings } from "../../shared/pod/pod-settings.js";
import { ERRAND_LABEL, ERRAND_UID_ANNOTATION, type Errand, type ErrandRun, errandRuns, errands } from "../api.js";
import { belongsTo, problemOf } from "../definition/adapter.js";
import { announcementsOf } from "../definition/announce.js";
import type { Output } from "../outputs/data.js";
import { ledgerOf } from "../outputs/ledger.js";
import { saveOutputs } from "../outputs/save.js";
import { refusal } from "../outputs/target.js";
import { gatesOf } from "./gates.js";
import { indexCount } from "./parallel.js";
import { resolveParameters } from "./parameters.js";
import { readRun, renderRun } from "./status.js";
import { millisecondsOf, podInputs, targetOf, templateOf } from "./work.js";
import type { ErrandWork } from "./work-types.js";
import { attemptWorkload } from "./workload.js";

/** Long enough for a run and its Errand to be applied in either order, and too short to go off as a surprise. */
const ERRAND_PATIENCE_MS = MINUTE;
/** How long a finished run is kept that no Errand's history covers: as long as Kubernetes keeps its events. */
const STRAY_TTL_MS = 60 * MINUTE;

/** What a run must know of an output's target before it starts. */
const TARGET = extraction("target", (existing, { output, errand }: { output: Output; errand: string }) => ({
  refusal: refusal(output, existing, errand),
  stamps: ledgerOf(existing).map(({ ticket }) => ticket),
}));

export function errandRunDialect(settings: PodSettings): RunDialect<ErrandRun, ErrandWork> {
  return {
    resource: errandRuns,
    read: readRun,
    controls: controlsOf,
    freeze,
    plan: (_object, work) => planOf(work),
    attemptName: ({ metadata }, _run, { parallel }, { index, number }) =>
      childName(metadata.name, `${shortHash(metadata.uid, 4)}-${parallel ? `${index}-` : ""}${number}`),
    attempt: (object, run, work, id, cluster) => ({
      workload: attemptWorkload(object, run, work, id, settings, cluster),
    }),
    render: (object, run, { now }) => renderRun(object, run, now),
    echoes: { attempts: { uid: true } },
    adoption: { finalizer: { name: FINALIZER, until: "recorded" }, missingMetadata: linkToErrand },
    outputs: { save: saveOutputs },
    reporting: {
      events: (_object, before, after) => eventsOf(before, after),
      announce(object, before, after, cluster) {
        const errand = errandNamedBy(object, cluster);
        return errand && belongsTo(errand, object) ? announcementsOf(errand, eventsOf(before, after), after) : [];
      },
    },
  };
}

function errandNamedBy({ metadata: { namespace }, spec }: ErrandRun, cluster: ClusterReader): Errand | undefined {
  return cluster.specs.get(errands, { namespace, name: spec.errand });
}

/** A run that an Errand owns goes with it, so the many that do need not look for theirs. */
function isStray(object: ErrandRun, cluster: ClusterReader): boolean {
  const isOwned = object.metadata.ownerReferences?.some(
    ({ apiVersion, kind, name }) =>
      apiVersion === errands.apiVersion && kind === errands.kind && name === object.spec.errand,
  );
  if (isOwned) return false;
  const errand = errandNamedBy(object, cluster);
  return !errand || !belongsTo(errand, object);
}

function controlsOf(object: ErrandRun, run: Run<ErrandWork>, cluster: ClusterReader): Controls {
  const { state, trigger, createdAt } = run;
  if (state.finish && isStray(object, cluster)) {
    // A restored run is newer than its own end, and its Errand may be restored after it.
    return { gates: [], isStray: true, ttlMs: STRAY_TTL_MS + Math.max(createdAt - state.finish.at, 0) };
  }
  const errand = state.finish ? undefined : errandNamedBy(object, cluster);
  return {
    gates: errand ? gatesOf(errand, trigger) : [],
    cancelAt: object.spec.cancel ? 0 : undefined,
    queuedTimeoutMs: millisecondsOf(errand?.spec.timeouts.queued),
  };
}

function freeze(object: ErrandRun, run: Run<ErrandWork>, cluster: ClusterReader): Freeze<Frozen<ErrandWork>> {
  const errand = errandNamedBy(object, cluster);
  const { namespace } = object.metadata;
  if (!errand) {
    const why = {
      reason: "ErrandNotFound",
      message: `There is no Errand ${object.spec.errand} in namespace ${namespace}`,
    };
    const until = run.createdAt + ERRAND_PATIENCE_MS;
    return cluster.now < until ? { kind: "wait", why, until } : { kind: "invalid", why };
  }
  if (!belongsTo(errand, object) || errand.metadata.deletionTimestamp) {
    return invalid("ErrandDeleted", `The Errand ${object.spec.errand} that this run was made for has been deleted`);
  }
  const problem = problemOf(errand);
  if (problem) return { kind: "invalid", why: problem };
  const given = object.spec.parameters ?? {};
  const parameters = resolveParameters(errand.spec.parameters ?? [], given);
  if (parameters.kind === "invalid") return parameters;

  const { template, jobTemplate, script, parallel, outputs, retry, timeouts } = errand.spec;
  const { name } = errand.metadata;
  const targets = (outputs ?? []).map(targetOf).map(
    (output) =>
      extractFrom(output, namespace, cluster, TARGET, { output, errand: name }) ?? {
        refusal: refusal(output, undefined, name),
        stamps: [],
      },
  );
  const why =
    missingInput(podInputs(errand.spec), templateOf(errand.spec).spec, namespace, cluster) ??
    targets.find(({ refusal }) => refusal)?.refusal;
  if (why) return { kind: "wait", why };

  const unset = Object.entries(parameters.value.values).filter(([name, value]) => own(given, name) !== value);
  const defaults = unset.length > 0 ? Object.fromEntries(unset) : undefined;
  const stamps = targets.flatMap(({ stamps }) => stamps);
  const ahead = [...new Set(stamps.filter((ticket) => ticket >= cluster.now))];
  const work = {
    errandUid: errand.metadata.uid,
    precededBy: ahead.length > 0 ? ahead : undefined,
    template,
    jobTemplate,
    script,
    defaults,
    parallel,
    outputs,
    retry,
    timeouts,
  };
  return ok({ work, counts: parameters.value.allDefault });
}

function linkToErrand(object: ErrandRun, cluster: ClusterReader): ObjectMeta | undefined {
  const { annotations, ownerReferences = [] } = object.metadata;
  if (annotations?.[ERRAND_UID_ANNOTATION] && ownerReferences.some(({ kind }) => kind === errands.kind))
    return undefined;
  const errand = errandNamedBy(object, cluster);
  if (!errand || errand.metadata.deletionTimestamp || !belongsTo(errand, object)) return undefined;
  const others = ownerReferences.filter(({ uid }) => uid !== errand.metadata.uid);
  const controller = controllerOf({ metadata: { ownerReferences: others } }) === undefined;
  return {
    labels: { [ERRAND_LABEL]: labelValue(errand.metadata.name) },
    annotations: { [ERRAND_UID_ANNOTATION]: errand.metadata.uid },
    ownerReferences: [...others, { ...controlledBy(errand), controller }],
  };
}

function planOf(work: ErrandWork): Plan {
  const { jobTemplate, parallel, retry, timeouts, outputs = [] } = work;
  const count = indexCount(parallel);
  const indexes = count.kind === "ok" ? count.value : 1;
  return {
    workload: jobTemplate ? "Job" : "Pod",
    taskContainers: templateOf(work).spec?.containers.map(({ name }) => name) ?? [],
    indexes,
    parallelism: parallel?.limit ?? indexes,
    until: parallel?.until ?? "AllSucceed",
    retry: {
      maxAttempts: retry.maxAttempts,
      delayMs: millisecondsOf(retry.delay) ?? 0,
      backoff: retry.backoff,
      maxDelayMs: millisecondsOf(retry.maxDelay) ?? 0,
      exceptExitCodes: retry.exceptExitCodes ?? [],
    },
    timeouts: {
      pendingMs: millisecondsOf(timeouts.pending),
      attemptMs: millisecondsOf(timeouts.attempt),
      runMs: millisecondsOf(timeouts.run),
    },
    stopBy: "deadline",
    collect: outputs.length === 0 ? "never" : outputs.some(({ when }) => when === "Always") ? "always" : "onSuccess",
    strict: true,
  };
}

function eventsOf(before: Run<ErrandWork>, { state, trigger }: Run<ErrandWork>): Event[] {
  const message = state.why?.message ?? "";
  if (state.finish) return [(state.phase === "Failed" ? warning : normal)(state.phase, message)];
  if (state.start && !before.state.start) return [normal("Started", trigger.cause.message)];
  return awaitsRetry(state) && !awaitsRetry(before.state) ? [warning("Retrying", message)] : [];
}
