/** Reads all that a decision about one run needs, at one instant. */

import type { Requirements } from "../../dialects/contract/definitions.js";
import { type AdmissionFacts, unmetReading } from "../../engine/admission/decide.js";
import { gatesOf } from "../../engine/admission/policies.js";
import { newestFirst, observeJob } from "../../engine/observe/job.js";
import { observePod } from "../../engine/observe/pod.js";
import { withoutTaskText } from "../../engine/observe/redact.js";
import type { CleanupFacts } from "../../engine/run/cleanup.js";
import type { Planned, ProgressFacts } from "../../engine/run/decide.js";
import type { RunFacts } from "../../engine/run/decision.js";
import { withExpected } from "../../engine/run/expectations.js";
import { mayBeStuck } from "../../engine/run/stuck.js";
import { isWorkloadOf, type ObservedWorkload, resourceOf, type Workload } from "../../engine/run/workload.js";
import { policiesFor, whyPoliciesUnknown } from "../../facts/policies.js";
import { isA, jobs, type KubeObject, type ObjectMeta, type Pod, pods, type Resource } from "../../kube/objects.js";
import { BY_OWNER, type ClusterReader } from "../../model/cluster-reader.js";
import { sameJson } from "../../model/json.js";
import type { Reason } from "../../model/result.js";
import type { Run } from "../../model/run.js";
import { unsupportedFormat } from "../../model/stored/status.js";
import type { ReconcileContext, RestoreContext } from "../context.js";
import { RIGHTS_RECHECK_MS } from "../operator-rights.js";
import { isOnRecord, requirementsOf, successorFor, triggerFacts, unsupportedDefinition } from "./definition.js";
import { readDirectly } from "./direct-reads.js";
import { first } from "./in-flight.js";

export type Snapshot =
  | ({ readonly stage: "queued"; readonly requirements?: Requirements } & AdmissionFacts)
  | ({ readonly stage: "started"; readonly doubted: Doubted } & ProgressFacts)
  | ({ readonly stage: "finished" } & CleanupFacts);

/** The names of the workloads whose absence has to be confirmed, by kind. */
type Doubted = ReadonlyMap<Resource<Workload>, readonly string[]>;

/** Workloads as direct reads found them, by name. */
type DirectReads = ReadonlyMap<string, Workload | undefined>;

/**
 * Undefined if the object is gone or holds no run. Whatever has to be fetched is fetched first and the whole is then
 * read again, so no part of a snapshot is older than another.
 */
export async function takeSnapshot(context: ReconcileContext, known: KubeObject): Promise<Snapshot | undefined> {
  const { reader, admission } = context;
  const direct = new Map<string, Workload | undefined>();
  const read = (cluster: ClusterReader): Snapshot | undefined => snapshotOf(context, known, direct, cluster);
  let asked: { requirements: Requirements; why?: Reason } | undefined;
  for (;;) {
    const cached = await reader.ask(read);
    const snapshot = cached && isIrrevocable(cached) ? await reader.confirm(read) : cached;
    if (snapshot?.stage === "queued" && snapshot.requirements && !admission.rights.areMet(snapshot.requirements)) {
      const { requirements } = snapshot;
      if (!asked || !sameJson(asked.requirements, requirements)) {
        asked = { requirements, why: await admission.rights.whyUnmet(requirements) };
        continue;
      }
      if (asked.why) return { ...snapshot, reading: unmetReading(snapshot, asked.why, RIGHTS_RECHECK_MS) };
    }
    if (snapshot?.stage !== "started" || snapshot.doubted.size === 0) return snapshot;
    for (const [resource, names] of snapshot.doubted) {
      const reads = await readDirectly(context, resource, known.metadata.namespace, names);
      for (const [name, workload] of reads) direct.set(name, workload);
    }
  }
}

/** A refusal, or the deletion of a run for want of a definition, must not rest on a cache that lags. */
function isIrrevocable(snapshot: Snapshot): boolean {
  if (snapshot.stage === "queued") return snapshot.reading.kind === "invalid";
  const { controls, run, now } = snapshot;
  const { isStray = false, ttlMs = 0 } = controls;
  return isStray && run.state.finish !== undefined && run.state.finish.at + ttlMs <= now;
}

function snapshotOf(
  context: ReconcileContext,
  known: KubeObject,
  direct: DirectReads,
  cluster: ClusterReader,
): Snapshot | undefined {
  const { runs } = context.dialect;
  const object = context.cache.get(runs.resource, known.metadata);
  const run = object?.metadata.uid === known.metadata.uid ? runs.read(object, cluster) : undefined;
  if (!object || !run || unsupportedFormat(object)) return undefined;
  const { start, finish } = run.state;
  const adoption = finish ? undefined : adoptionOf(context, object, cluster);
  const { controls, policies } = governanceOf(context, object, run, cluster);
  const facts = { now: cluster.now, object, run, controls, adoption };
  if (finish) return cleanupFacts(context, facts, cluster);
  if (start) return progressFacts(context, facts, direct, cluster);
  const resolved = { ...run, state: { ...run.state, ...runs.resolve?.(object, run, cluster) } };
  return admissionFacts(context, { ...facts, run: resolved, policies }, cluster);
}

/** The run's controls, with the gates of its policies. */
export function governanceOf(
  context: RestoreContext,
  object: KubeObject,
  run: Run,
  cluster: ClusterReader,
): Pick<AdmissionFacts, "controls" | "policies"> {
  const controls = context.dialect.runs.controls(object, run, cluster);
  const policies = policiesFor(context.admission.policies, context.dialect, object, run, cluster);
  if (!policies?.length) return { controls, policies };
  return { controls: { ...controls, gates: [...controls.gates, ...gatesOf(policies)] }, policies };
}

function adoptionOf(
  { dialect: { runs } }: ReconcileContext,
  object: KubeObject,
  cluster: ClusterReader,
): ObjectMeta | undefined {
  const { finalizers = [], deletionTimestamp } = object.metadata;
  if (deletionTimestamp || !runs.adoption) return undefined;
  const missing = runs.adoption.missingMetadata(object, cluster);
  const { name } = runs.adoption.finalizer;
  return finalizers.includes(name) ? missing : { ...missing, finalizers: [...finalizers, name] };
}

function plannedOf(
  { dialect: { runs } }: ReconcileContext,
  { object, run }: RunFacts,
  work: unknown,
  cluster: ClusterReader,
): Planned {
  return { pipeline: runs.plan(object, work, cluster), nameOf: (id) => runs.attemptName(object, run, work, id) };
}

function admissionFacts(
  context: ReconcileContext,
  facts: RunFacts & Pick<AdmissionFacts, "policies">,
  cluster: ClusterReader,
): Snapshot {
  const { object, run } = facts;
  const why = unsupportedDefinition(context, facts, cluster);
  if (why) return { stage: "queued", reading: { kind: "wait", why }, ...facts };
  const frozen = context.dialect.runs.freeze(object, run, cluster);
  const reading =
    frozen.kind === "ok"
      ? { ...frozen, value: { ...frozen.value, ...plannedOf(context, facts, frozen.value.work, cluster) } }
      : frozen;
  const mayStart = frozen.kind === "ok" || frozen.kind === "wait";
  const requirements = mayStart ? requirementsOf(context, facts, cluster) : undefined;
  const policiesUnknown = whyPoliciesUnknown(context.admission.policies, cluster);
  return {
    stage: "queued",
    reading,
    requirements,
    policiesUnknown,
    ...triggerFacts(context, facts, cluster),
    ...facts,
  };
}

function progressFacts(
  context: ReconcileContext,
  facts: RunFacts,
  direct: DirectReads,
  cluster: ClusterReader,
): Snapshot {
  const { object, run } = facts;
  const { namespace, uid } = object.metadata;
  const { pipeline, nameOf } = plannedOf(context, facts, run.state.work, cluster);
  const plans = new Map(pipeline.steps.map((step) => [step.name, step.plan]));
  const kinds = new Set([...plans.values()].map(({ workload }) => resourceOf(workload)));
  const ownedWorkloads = [...kinds].flatMap((resource) => cluster.list(resource, BY_OWNER, uid));
  const owned = new Map(ownedWorkloads.map((workload) => [workload.metadata.name, workload]));
  const shown = pipeline.withholdsText ? withoutTaskText : undefined;
  const expected = context.inFlight.expected;
  const observed = new Map<string, ObservedWorkload>();
  const gone = new Set<string>();
  const doubted = new Map<Resource<Workload>, string[]>();
  for (const attempt of run.state.steps.flatMap((step) => withExpected(step, expected).attempts)) {
    const { name } = attempt;
    const { workload = "Pod", taskContainers = [], restarts } = plans.get(attempt.step) ?? {};
    if (restarts) continue;
    const resource = resourceOf(workload);
    const isLive = attempt.endedAt === undefined;
    const found =
      owned.get(name) ?? (isLive ? (cluster.get(resource, { namespace, name }) ?? direct.get(name)) : undefined);
    if (found && isWorkloadOf(attempt, object, found))
      observed.set(name, timed(context, observe(found, taskContainers, cluster, shown)));
    else if (direct.has(name)) gone.add(name);
    // An absence that would end the attempt has to be confirmed.
    else if (isLive && (attempt.uid || attempt.verdict))
      doubted.set(resource, [...(doubted.get(resource) ?? []), name]);
  }
  return {
    stage: "started",
    pipeline,
    nameOf,
    observed,
    gone,
    doubted,
    unwatched: gone.size < direct.size,
    successor: mayBeStuck(run.state) ? successorFor(context, facts, cluster) : undefined,
    expected,
    ...facts,
  };
}

function cleanupFacts(context: ReconcileContext, facts: RunFacts, cluster: ClusterReader): Snapshot {
  const { cache, dialect } = context;
  const { resource, adoption } = dialect.runs;
  const { uid, finalizers, deletionTimestamp } = facts.object.metadata;
  // Past the tracked reader: a workload wakes its run anyway, and finished runs are many.
  const workloads = [pods, jobs]
    .flatMap((kind) => (cache.watches(kind) ? cache.list<Workload>(kind, BY_OWNER, uid) : []))
    .map((workload) => observe(workload, [], { list: (...query) => cache.list(...query) }));
  const held = adoption && finalizers?.includes(adoption.finalizer.name) ? adoption.finalizer : undefined;
  // Whoever asks is woken by each change of the definition, so only a run whose finalizer could go now does.
  const asks = held?.until === "recorded" || (held && deletionTimestamp);
  const unrecorded = !asks || !isOnRecord(context, facts, cluster);
  return { stage: "finished", resource, finalizer: held, workloads, unrecorded, ...facts };
}

function observe(
  workload: Workload,
  taskContainers: readonly string[],
  cluster: Pick<ClusterReader, "list">,
  shown = (pod: Pod): Pod => pod,
): ObservedWorkload {
  if (isA(pods, workload))
    return { workload, pods: [workload], observation: observePod(shown(workload), taskContainers) };
  const own = newestFirst(cluster.list(pods, BY_OWNER, workload.metadata.uid));
  return { workload, pods: own, observation: observeJob(workload, own.map(shown), taskContainers) };
}

function timed({ inFlight, clock }: ReconcileContext, observed: ObservedWorkload): ObservedWorkload {
  const { uid, deletionTimestamp } = observed.workload.metadata;
  if (!deletionTimestamp) return observed;
  const elapsed = clock.elapsed();
  return { ...observed, terminatingMs: elapsed - first(inFlight.terminatingSince, uid, elapsed) };
}
