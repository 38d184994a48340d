/** Reads all that a decision about one run needs, at one instant. */

import { verified } from "../../dialects/signature.js";
import { basisOf, holdOf, situationOf } from "../../dialects/situation.js";
import { BY_OWNER, type World } from "../../dialects/world.js";
import { isRecorded } from "../../engine/absorb.js";
import type { AdmissionFacts } from "../../engine/admission/decide.js";
import { isNeedless } from "../../engine/due.js";
import { withLaunches } from "../../engine/launch.js";
import { newestFirst, observeJob } from "../../engine/observe-job.js";
import { observePod } from "../../engine/observe-pod.js";
import type { CleanupFacts } from "../../engine/run/cleanup.js";
import type { Planned, ProgressFacts } from "../../engine/run/decide.js";
import type { RunFacts } from "../../engine/run/decision.js";
import { isWorkloadOf, type ObservedWorkload, resourceOf, type Workload } from "../../engine/run/workload.js";
import { isA, jobs, type KubeObject, type ObjectMeta, pods } from "../../kube/objects.js";
import { settleAll } from "../../kube/settle.js";
import type { Context } from "../../operator/context.js";

export type Snapshot =
  | ({ readonly stage: "queued" } & AdmissionFacts)
  | ({ readonly stage: "started"; readonly doubted: readonly string[] } & ProgressFacts)
  | ({ readonly stage: "finished" } & CleanupFacts);

/** Workloads as direct reads found them, by name. */
type DirectReads = ReadonlyMap<string, Workload | undefined>;

/**
 * Undefined if the object is gone or holds no run. Whatever has to be fetched is fetched first and the whole is then
 * read again, so no part of a snapshot is older than another.
 */
export async function takeSnapshot(context: Context, known: KubeObject): Promise<Snapshot | undefined> {
  const { session, cache } = context;
  const direct = new Map<string, Workload | undefined>();
  const read = (world: World): Snapshot | undefined => snapshotOf(context, known, direct, world);
  for (;;) {
    const snapshot = await session.ask(read);
    // A refusal cannot be taken back, so it must not rest on a cache that lags.
    if (snapshot?.stage === "queued" && snapshot.reading.kind === "invalid") return session.confirm(read);
    if (snapshot?.stage !== "started" || snapshot.doubted.length === 0) return snapshot;
    const resource = resourceOf(snapshot.plan.workload);
    const { namespace } = known.metadata;
    await settleAll(
      snapshot.doubted.map(async (name) => direct.set(name, await cache.read(resource, { namespace, name }))),
    );
  }
}

function snapshotOf(context: Context, known: KubeObject, direct: DirectReads, world: World): Snapshot | undefined {
  const { runs } = context.dialect;
  const object = context.cache.get(runs.resource, known.metadata);
  const run = object?.metadata.uid === known.metadata.uid ? runs.read(object, world) : undefined;
  if (!object || !run) return undefined;
  const { start, finish } = run.state;
  const adoption = finish ? undefined : adoptionOf(context, object, world);
  const facts = { now: world.now, object, run, controls: runs.controls(object, run, world), adoption };
  if (finish) return cleanupFacts(context, facts, world);
  return start ? progressFacts(context, facts, direct, world) : admissionFacts(context, facts, world);
}

function adoptionOf({ dialect: { runs } }: Context, object: KubeObject, world: World): ObjectMeta | undefined {
  const { finalizers = [], deletionTimestamp } = object.metadata;
  if (deletionTimestamp) return undefined;
  const lacking = runs.adopt?.(object, world);
  if (!runs.finalizer || finalizers.includes(runs.finalizer.name)) return lacking;
  return { ...lacking, finalizers: [...finalizers, runs.finalizer.name] };
}

function plannedOf({ dialect: { runs } }: Context, { object, run }: RunFacts, work: unknown, world: World): Planned {
  return { plan: runs.plan(object, work, world), nameOf: (id) => runs.attemptName(object, run, work, id) };
}

function admissionFacts(context: Context, facts: RunFacts, world: World): Snapshot {
  const { object, run } = facts;
  const frozen = context.dialect.runs.freeze(object, run, world);
  const reading =
    frozen.kind === "ok"
      ? { ...frozen, value: { ...frozen.value, ...plannedOf(context, facts, frozen.value.work, world) } }
      : frozen;
  return { stage: "queued", reading, ...triggerFacts(context, facts, world), ...facts };
}

/** What the run's definition and its upstreams say about it. */
function triggerFacts(
  { dialect: { definitions } }: Context,
  { object, run }: RunFacts,
  world: World,
): Pick<AdmissionFacts, "basis" | "hold" | "needless"> {
  if (!definitions?.revision || run.definition === undefined) return {};
  const owner = world.specs.get(definitions.resource, { namespace: object.metadata.namespace, name: run.definition });
  const definition = owner && definitions.read(owner, world.specs);
  if (!owner || !definition) return {};
  const basis = basisOf(definitions, owner, definition, definitions.memory(owner, world.specs), world.specs);
  if (run.trigger.sequence === undefined) return { basis };
  const situation = situationOf(definitions, owner, world.specs);
  return { basis, hold: holdOf(definitions, owner, world), needless: situation && isNeedless(run, situation) };
}

function progressFacts(context: Context, facts: RunFacts, direct: DirectReads, world: World): Snapshot {
  const { object, run } = facts;
  const { namespace, uid } = object.metadata;
  const { plan, nameOf } = plannedOf(context, facts, run.state.work, world);
  const resource = resourceOf(plan.workload);
  const owned = new Map(world.list(resource, BY_OWNER, uid).map((workload) => [workload.metadata.name, workload]));
  const unstored = context.launches.of(context.id);
  const observed = new Map<string, ObservedWorkload>();
  const gone = new Set<string>();
  const doubted: string[] = [];
  for (const attempt of withLaunches(run.state, unstored).attempts) {
    const { name } = attempt;
    const isLive = attempt.endedAt === undefined;
    const found =
      owned.get(name) ?? (isLive ? (world.get(resource, { namespace, name }) ?? direct.get(name)) : undefined);
    if (found && isWorkloadOf(attempt, object, found)) observed.set(name, observe(found, plan.taskContainers, world));
    else if (direct.has(name)) gone.add(name);
    // An absence that would end the attempt has to be confirmed.
    else if (isLive && (attempt.uid || attempt.verdict)) doubted.push(name);
  }
  return {
    stage: "started",
    plan,
    nameOf,
    observed,
    gone,
    doubted,
    unwatched: gone.size < direct.size,
    unstored,
    ...facts,
  };
}

function cleanupFacts(context: Context, facts: RunFacts, world: World): Snapshot {
  const { cache, dialect } = context;
  const { resource, finalizer } = dialect.runs;
  const { uid, finalizers, deletionTimestamp } = facts.object.metadata;
  // Past the tracked reader: a workload wakes its run anyway, and finished runs are many.
  const workloads = [pods, jobs]
    .flatMap((kind) => (cache.watches(kind) ? cache.list<Workload>(kind, BY_OWNER, uid) : []))
    .map((workload) => observe(workload, [], { list: (...query) => cache.list(...query) }));
  const held = finalizer && finalizers?.includes(finalizer.name) ? finalizer : undefined;
  // Whoever asks is woken by each change of the definition, so only a run whose finalizer could go now does.
  const asks = held?.until === "recorded" || (held && deletionTimestamp);
  const unrecorded = !asks || !isOnRecord(context, facts, world);
  return { stage: "finished", resource, finalizer: held, workloads, unrecorded, ...facts };
}

/** Whether its definition has stored all that it must know of the run, or is no longer there to care. */
function isOnRecord({ dialect: { definitions } }: Context, { object, run }: RunFacts, world: World): boolean {
  const owner = object.metadata.ownerReferences?.find(({ kind }) => kind === definitions?.resource.kind);
  if (!definitions || !owner) return true;
  const stored = world.get(definitions.resource, { namespace: object.metadata.namespace, name: owner.name });
  if (stored?.metadata.uid !== owner.uid || stored.metadata.deletionTimestamp) return true;
  const definition = definitions.read(stored, world);
  if (!definition) return true;
  const memory = definitions.memory(stored, world);
  return isRecorded(memory, verified({ ...run, object }, stored, memory, world), definition, world.now);
}

function observe(workload: Workload, taskContainers: readonly string[], world: Pick<World, "list">): ObservedWorkload {
  if (isA(pods, workload)) return { workload, pods: [workload], observation: observePod(workload, taskContainers) };
  const own = newestFirst(world.list(pods, BY_OWNER, workload.metadata.uid));
  return { workload, pods: own, observation: observeJob(workload, own, taskContainers) };
}
