/** The run controller: take a snapshot, ask the engine, carry out its answer. It decides nothing itself. */
import { decideAdmission } from "../../engine/admission/decide.js";
import { placeAs } from "../../engine/admission/place.js";
import { decideCleanup } from "../../engine/run/cleanup.js";
import { decideProgress } from "../../engine/run/decide.js";
import type { LocalFacts, Replies, RunDecision } from "../../engine/run/decision.js";
import type { KubeObject } from "../../kube/objects.js";
import type { WorkResult } from "../../kube/queue/work-queue.js";
import { earliest } from "../../model/time.js";
import type { ReconcileContext } from "../../runtime/context.js";
import { RunExecutor } from "./executor.js";
import { type Snapshot, takeSnapshot } from "./snapshot.js";

export async function reconcileRun(context: ReconcileContext, object: KubeObject): Promise<WorkResult> {
  // A new run keeps its turn at its gates while its inputs are being fetched.
  if (!context.queues.placeOf(context.id)) await restoreRun(context, object);
  let replies: Replies = {};
  for (;;) {
    const snapshot = await takeSnapshot(context, object);
    if (!snapshot) return {};
    const decision = decideAndTakePlace(context, snapshot, replies);
    const executor = new RunExecutor(context, snapshot);
    await executor.carryOut(decision.stages);
    if (!executor.replies) return { wakeAt: earliest([decision.wakeAt, executor.deferredUntil]) };
    replies = { ...replies, ...executor.replies };
  }
}

/** Restores what a stored run means for others: its place at its gates and its logical times. It writes nothing. */
export async function restoreRun(context: ReconcileContext, object: KubeObject): Promise<void> {
  const { dialect, reader, logicalClock, queues, id, clock } = context;
  const facts = await reader.ask((cluster) => {
    const run = dialect.runs.read(object, cluster);
    return run && { object, run, controls: run.state.finish ? undefined : dialect.runs.controls(object, run, cluster) };
  });
  if (!facts) return;
  const { run, controls } = facts;
  const { start, finish, claim } = run.state;
  logicalClock.observe(start?.ticket, finish?.ticket, claim?.ticket);
  if (!controls) return;
  const place = placeAs(start ? "holding" : "unexamined", { object, run, controls, place: queues.placeOf(id) });
  queues.place(id, place, clock.elapsed());
}

/** Synchronous from reading the queues to changing them, so that two runs never see the same free place. */
function decideAndTakePlace(context: ReconcileContext, snapshot: Snapshot, replies: Replies): RunDecision {
  if (snapshot.stage === "finished") return decideCleanup(snapshot);
  const { queues, logicalClock, clock, id } = context;
  const { namespace, resourceVersion } = snapshot.object.metadata;
  if (snapshot.stage === "queued") queues.expireReservation(id, resourceVersion, clock.elapsed());
  const local: LocalFacts = {
    ticket: logicalClock.peek(),
    place: queues.placeOf(id),
    queueAt: queues.in(namespace),
    replies,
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
