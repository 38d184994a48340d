/** Reads all that a decision about one run needs, at one instant. */

import type { Requirements } from "../../dialects/contract/definitions.js";
import { type AdmissionFacts, unmetReading } from "../../engine/admission/decide.js";
import { gatesOf } from "../../engine/admission/policies.js";
import type { CleanupFacts } from "../../engine/run/cleanup.js";
import type { Planned, ProgressFacts } from "../../engine/run/decide.js";
import type { RunFacts } from "../../engine/run/decision.js";
import { mayBeStuck } from "../../engine/run/stuck.js";
import type { Workload } from "../../engine/run/workload.js";
import { policiesFor, whyPoliciesUnknown } from "../../facts/policies.js";
import { jobs, type KubeObject, type ObjectMeta, pods } from "../../kube/objects.js";
import { BY_OWNER, type ClusterReader } from "../../model/cluster-reader.js";
import { sameJson } from "../../model/json.js";
import type { Reason } from "../../model/result.js";
import type { Run } from "../../model/run.js";
import { unsupportedFormat } from "../../model/stored/status.js";
import type { ObjectContext, ReconcileContext } from "../context.js";
import { RIGHTS_RECHECK_MS } from "../operator-rights.js";
import { isOnRecord, requirementsOf, successorFor, triggerFacts, unsupportedDefinition } from "./definition.js";
import { readDirectly } from "./direct-reads.js";
import { observeApprovals } from "./kinds/approval.js";
import { missesChild, observeChildren } from "./kinds/child.js";
import { type DirectReads, type Doubted, observe, observeWorkloads } from "./kinds/workload.js";

export type RunSnapshot =
  | ({ readonly stage: "queued"; readonly requirements?: Requirements } & AdmissionFacts)
  | ({ readonly stage: "started"; readonly doubted: Doubted } & ProgressFacts)
  | ({ readonly stage: "finished" } & CleanupFacts);

/**
 * Undefined if the object is gone or holds no run. Whatever has to be fetched is fetched first and the whole is then
 * read again, so no part of a snapshot is older than another.
 */
export async function takeSnapshot(context: ReconcileContext, known: KubeObject): Promise<RunSnapshot | undefined> {
  const { reader, admission } = context;
  const direct = new Map<string, Workload | undefined>();
  const read = (cluster: ClusterReader): RunSnapshot | undefined => snapshotOf(context, known, direct, cluster);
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

/** A refusal, the loss of a child, or the deletion of a run for want of a definition, must not rest on a cache that lags. */
function isIrrevocable(snapshot: RunSnapshot): boolean {
  if (snapshot.stage === "queued") return snapshot.reading.kind === "invalid";
  if (snapshot.stage === "started") return missesChild(snapshot);
  const { controls, run, now } = snapshot;
  const { isStray = false, ttlMs = 0 } = controls;
  return isStray && run.state.finish !== undefined && run.state.finish.at + ttlMs <= now;
}

function snapshotOf(
  context: ReconcileContext,
  known: KubeObject,
  direct: DirectReads,
  cluster: ClusterReader,
): RunSnapshot | undefined {
  const { runs } = context.dialect;
  const object = context.cache.get(runs.resource, known.metadata);
  const run = object?.metadata.uid === known.metadata.uid ? runs.read(object, cluster) : undefined;
  if (!object || !run || unsupportedFormat(object)) return undefined;
  const { start, finish } = run.state;
  const adoption = finish ? undefined : adoptionOf(context, object, cluster);
  const { controls, policies } = governanceOf(context, object, run, cluster);
  const facts = { now: cluster.now, object, run, controls, adoption };
  if (finish) return cleanupFacts(context, facts, cluster);
  if (start) return progressFacts(context, { ...facts, policies }, direct, cluster);
  const resolved = { ...run, state: { ...run.state, ...runs.resolve?.(object, run, cluster) } };
  return admissionFacts(context, { ...facts, run: resolved, policies }, cluster);
}

/** The run's controls, with the gates of its policies. */
export function governanceOf(
  context: ObjectContext,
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
): RunSnapshot {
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
  facts: RunFacts & Pick<AdmissionFacts, "policies">,
  direct: DirectReads,
  cluster: ClusterReader,
): RunSnapshot {
  const { state } = facts.run;
  const planned = plannedOf(context, facts, state.work, cluster);
  return {
    stage: "started",
    ...planned,
    ...observeWorkloads(context, facts, planned.pipeline, direct, cluster),
    ...observeChildren(context, facts, planned.pipeline, cluster),
    ...observeApprovals(context, facts, cluster),
    successor: mayBeStuck(state) ? successorFor(context, facts, cluster) : undefined,
    ...facts,
  };
}

function cleanupFacts(context: ReconcileContext, facts: RunFacts, cluster: ClusterReader): RunSnapshot {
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
