/** The run controller: take a snapshot, ask the engine, carry out its answer. It decides nothing itself. */
import type { ClusterReader } from "../../dialects/contract/cluster-reader.js";
import { decideAdmission } from "../../engine/admission/decide.js";
import { placeAs } from "../../engine/admission/place.js";
import { cooldownAfter } from "../../engine/deferral.js";
import { decideCleanup } from "../../engine/run/cleanup.js";
import { decideProgress } from "../../engine/run/decide.js";
import type { LocalFacts, Replies, RunDecision, Underway } from "../../engine/run/decision.js";
import type { KubeObject } from "../../kube/objects.js";
import type { WorkResult } from "../../kube/queue/work-queue.js";
import { earliest } from "../../model/time.js";
import type { ReconcileContext, RestoreContext } from "../../runtime/context.js";
import { TrackedReader } from "../../runtime/tracked-reader.js";
import { RunExecutor } from "./executor.js";
import { type Snapshot, takeSnapshot } from "./snapshot.js";

export async function reconcileRun(context: ReconcileContext, object: KubeObject): Promise<WorkResult> {
  // A new run keeps its turn at its gates while its inputs are being fetched.
  if (!context.queues.placeOf(context.id)) {
    restoreRun(context, object, TrackedReader.glance(context.cache, context.keys, context.clock));
  }
  const { operations, id } = context;
  let replies: Replies = {};
  let failed: { underway: Underway; error: unknown } | undefined;
  for (;;) {
    // Before the snapshot, which must not be older than the end of an operation.
    const operation = operations.poll(id);
    const outcome = operation?.outcome;
    if (outcome && "reply" in outcome) replies = { ...replies, ...outcome.reply };
    // The decision comes first, so that an operation which keeps failing delays no cancel. The retry starts it again.
    if (outcome && "error" in outcome) failed = { underway: operation, error: outcome.error };
    const underway = outcome || !operation ? failed?.underway : operation;

    const snapshot = await takeSnapshot(context, object);
    // Where a definition holds its run, the next waits for what is left of the last.
    if (!snapshot || (snapshot.stage === "queued" && operations.isUnderway(id))) return {};
    const decision = decideAndTakePlace(context, snapshot, { replies, underway });
    const executor = new RunExecutor(context, snapshot, replies);
    await executor.carryOut(decision.stages);
    if (executor.replies) {
      replies = { ...replies, ...executor.replies };
      continue;
    }
    if (failed && snapshot.stage === "started") throw failed.error;
    return {
      wakeAt: earliest([decision.wakeAt, executor.deferredUntil]),
      // Each workload that is created wakes the run, and each reconcile reads them all.
      cooldownMs: underway && cooldownAfter(snapshot.run.state.attempts.length),
    };
  }
}

/** Restores what a stored run means for others: its place at its gates and its logical times. It writes nothing. */
export function restoreRun(context: RestoreContext, object: KubeObject, cluster: ClusterReader): void {
  const { dialect, logicalClock, queues, id, clock } = context;
  const run = dialect.runs.read(object, cluster);
  if (!run) return;
  const { start, finish, claim } = run.state;
  logicalClock.observe(start?.ticket, finish?.ticket, claim?.ticket);
  // A start that was sent may yet land, although the cache shows the run as queued.
  if (finish || queues.placeOf(id)?.reservedFor) return;
  const controls = dialect.runs.controls(object, run, cluster);
  const place = placeAs(start ? "holding" : "unexamined", { object, run, controls, place: queues.placeOf(id) });
  queues.place(id, place, clock.elapsed());
}

/** Synchronous from reading the queues to changing them, so that two runs never see the same free place. */
function decideAndTakePlace(
  context: ReconcileContext,
  snapshot: Snapshot,
  { replies, underway }: Pick<LocalFacts, "replies" | "underway">,
): RunDecision {
  if (snapshot.stage === "finished") return decideCleanup(snapshot);
  const { queues, logicalClock, tries, clock, id } = context;
  const { namespace, resourceVersion } = snapshot.object.metadata;
  if (snapshot.stage === "queued") queues.expireReservation(id, resourceVersion, clock.elapsed());
  const local: LocalFacts = {
    ticket: logicalClock.peek(),
    place: queues.placeOf(id),
    queueAt: queues.in(namespace),
    replies,
    underway: snapshot.stage === "started" ? underway : undefined,
    firstSave: tries.firstSave(id),
  };
  const decision =
    snapshot.stage === "queued"
      ? decideAdmission({ ...snapshot, ...local })
      : decideProgress({ ...snapshot, ...local });
  if (decision.place) queues.place(id, decision.place, clock.elapsed());
  for (const action of decision.stages.flat()) {
    if (action.kind === "storeState") logicalClock.observe(action.state.start?.ticket, action.state.finish?.ticket);
  }
  return decision;
}
