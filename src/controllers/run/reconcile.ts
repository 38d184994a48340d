/** The run controller: take a snapshot, ask the engine, carry out its answer. It decides nothing itself. */
import { decideAdmission } from "../../engine/admission/decide.js";
import { placeAs } from "../../engine/admission/place.js";
import { decideCleanup } from "../../engine/run/cleanup.js";
import { decideProgress } from "../../engine/run/decide.js";
import type { LocalFacts, Replies, RunDecision } from "../../engine/run/decision.js";
import type { KubeObject } from "../../kube/objects.js";
import type { WorkResult } from "../../kube/work-queue.js";
import { earliest } from "../../model/time.js";
import type { Context } from "../../operator/context.js";
import { RunExecutor } from "./executor.js";
import { type Snapshot, takeSnapshot } from "./snapshot.js";

export async function reconcileRun(context: Context, object: KubeObject): Promise<WorkResult> {
  // A new run keeps its turn at its gates while its inputs are being fetched.
  if (!context.lines.placeOf(context.id)) await restoreRun(context, object);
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
export async function restoreRun(context: Context, object: KubeObject): Promise<void> {
  const { dialect, session, tickets, lines, id, clock } = context;
  const facts = await session.ask((world) => {
    const run = dialect.runs.read(object, world);
    return run && { object, run, controls: run.state.finish ? undefined : dialect.runs.controls(object, run, world) };
  });
  if (!facts) return;
  const { run, controls } = facts;
  const { start, finish, claim } = run.state;
  tickets.witness(start?.ticket, finish?.ticket, claim?.ticket);
  if (!controls) return;
  const place = placeAs(start ? "holding" : "unexamined", { object, run, controls, place: lines.placeOf(id) });
  lines.place(id, place, clock.elapsed());
}

/** Synchronous from reading the queues to changing them, so that two runs never see the same free place. */
function decideAndTakePlace(context: Context, snapshot: Snapshot, replies: Replies): RunDecision {
  if (snapshot.stage === "finished") return decideCleanup(snapshot);
  const { lines, tickets, clock, id } = context;
  const { namespace, resourceVersion } = snapshot.object.metadata;
  if (snapshot.stage === "queued") lines.expireReservation(id, resourceVersion, clock.elapsed());
  const local: LocalFacts = { ticket: tickets.peek(), place: lines.placeOf(id), queueAt: lines.in(namespace), replies };
  const decision =
    snapshot.stage === "queued"
      ? decideAdmission({ ...snapshot, ...local })
      : decideProgress({ ...snapshot, ...local });
  if (decision.place) lines.place(id, decision.place, clock.elapsed());
  for (const action of decision.stages.flat()) {
    if (action.kind === "storeState") tickets.witness(action.state.start?.ticket, action.state.finish?.ticket);
  }
  return decision;
}
