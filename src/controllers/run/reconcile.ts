/** The run controller: take a snapshot, ask the engine, carry out its answer. It decides nothing itself. */

import type { Dialect } from "../../dialects/contract/dialect.js";
import { decideAdmission } from "../../engine/admission/decide.js";
import { decideStarted } from "../../engine/admission/late-start.js";
import { placeAs, restoredState } from "../../engine/admission/place.js";
import { cooldownAfter } from "../../engine/deferral.js";
import { type CleanupFacts, decideCleanup } from "../../engine/run/cleanup.js";
import type { LocalFacts, Replies, RunDecision } from "../../engine/run/decision.js";
import type { KubeObject } from "../../kube/objects.js";
import type { WorkResult } from "../../kube/queue/work-queue.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { attemptsOf } from "../../model/run.js";
import { unsupportedFormat } from "../../model/stored/status.js";
import { earliest } from "../../model/time.js";
import type { OutboxDispatcher } from "../../notify/dispatcher.js";
import { untracked } from "../../runtime/tracked-reader.js";
import { runGauges } from "../../telemetry/instruments.js";
import type { ObjectContext, ReconcileContext, Reconciler } from "../context.js";
import { wakeWorkloadsOf } from "../workload-gc.js";
import { RunExecutor } from "./executor.js";
import { governanceOf, type RunSnapshot, takeSnapshot } from "./snapshot.js";

export function runReconciler({ runs }: Dialect, outbox: OutboxDispatcher): Reconciler {
  return {
    resource: runs.resource,
    restore: restoreRun,
    reconcile: (context, object) => reconcileRun(context, outbox, object),
    forget(context, object, why) {
      if (why === "deleted") wakeWorkloadsOf(context, object);
      const run = why && context.archive && !unsupportedFormat(object) && runs.read(object, untracked(context));
      if (run && why === "deleted") context.archive?.deleted(context, { object, run });
      else if (run) context.archive?.abandon({ object, run });
    },
    gauges(object, cluster) {
      const run = runs.read(object, cluster);
      return run ? [...runGauges(object, run), ...(runs.telemetry?.gauges?.(object) ?? [])] : [];
    },
  };
}

async function reconcileRun(
  context: ReconcileContext,
  outbox: OutboxDispatcher,
  object: KubeObject,
): Promise<WorkResult> {
  const { inFlight, admission, id } = context;
  // A new run keeps its turn at its gates while its inputs are being fetched.
  if (!admission.queues.placeOf(id)) {
    restoreRun(context, object, untracked(context));
  }
  let replies: Replies = {};
  for (;;) {
    // Before the snapshot, which must not be older than the end of a call.
    const { calls, errors } = inFlight.pollSteps();
    const snapshot = await takeSnapshot(context, object);
    // Where a definition's status holds its runs, the next run waits for the last one's API calls.
    if (!snapshot || (snapshot.stage === "queued" && inFlight.steps.underway > 0)) return {};
    if (snapshot.stage === "started") context.archive?.follow(context, snapshot, snapshot.observed.values());
    const decision = decideAndTakePlace(context, snapshot, { replies, calls });
    const executor = new RunExecutor(context, outbox, snapshot, replies);
    await executor.carryOut(decision);
    if (executor.replies) {
      replies = { ...replies, ...executor.replies };
      continue;
    }
    // After the decision, so that a call which keeps failing delays no cancel.
    if (snapshot.stage === "started" && errors.length > 0) throw errors[0];
    const isBusy =
      [...calls.values()].some(({ underway }) => underway) || (snapshot.stage === "started" && snapshot.children?.size);
    return {
      wakeAt: earliest([decision.wakeAt, executor.deferredUntil]),
      // Each workload that is created, and each change of a child, wakes the run, and each reconcile reads them all.
      cooldownMs: isBusy ? cooldownAfter(attemptsOf(snapshot.run.state).length) : undefined,
    };
  }
}

/** Restores what a stored run means for others: its place at its gates and its logical times. It writes nothing. */
function restoreRun(context: ObjectContext, object: KubeObject, cluster: ClusterReader): void {
  const { dialect, admission, id, clock } = context;
  const { queues, logicalClock } = admission;
  const run = dialect.runs.read(object, cluster);
  if (!run) return;
  const { start, finish, claim } = run.state;
  logicalClock.observe(start?.logicalTime, finish?.logicalTime, claim?.logicalTime);
  const present = queues.placeOf(id);
  const state = restoredState(run, present);
  if (!state) return;
  const { controls } = governanceOf(context, object, run, cluster);
  const place = placeAs(state, { object, run, controls, place: present });
  queues.place(id, place, clock.elapsed());
}

/** Synchronous from reading the queues to changing them, so that two runs never see the same free place. */
function decideAndTakePlace(
  context: ReconcileContext,
  snapshot: RunSnapshot,
  { replies, calls }: Pick<LocalFacts, "replies" | "calls">,
): RunDecision {
  const { admission, inFlight, clock, id } = context;
  const { queues, logicalClock } = admission;
  if (snapshot.stage === "finished") {
    const unarchived = offerToArchive(context, snapshot);
    return decideCleanup({ unarchived, isCalling: inFlight.steps.underway > 0, ...snapshot });
  }
  const { namespace, resourceVersion } = snapshot.object.metadata;
  if (snapshot.stage === "queued") queues.expireReservation(id, resourceVersion, clock.elapsed());
  const local: LocalFacts = {
    logicalTime: logicalClock.peek(),
    place: queues.placeOf(id),
    queueAt: queues.in(namespace),
    nextTurn: queues.cluster.nextTurn(namespace),
    replies,
    calls: snapshot.stage === "started" ? calls : new Map(),
  };
  const decision =
    snapshot.stage === "queued" ? decideAdmission({ ...snapshot, ...local }) : decideStarted({ ...snapshot, ...local });
  if (decision.place) queues.place(id, decision.place, clock.elapsed());
  for (const action of decision.stages.flat()) {
    if (action.kind === "storeState")
      logicalClock.observe(action.state.start?.logicalTime, action.state.finish?.logicalTime);
  }
  return decision;
}

/** Offers a finished run to the archive, if there is one, and says what must wait for that. */
function offerToArchive(context: ReconcileContext, facts: CleanupFacts): CleanupFacts["unarchived"] {
  const { archive } = context;
  if (!archive) return undefined;
  const { object, run, controls, finalizer, workloads } = facts;
  const finished = { object, run };
  archive.offer(context, finished);
  archive.follow(context, finished, workloads);
  // Whoever asks is woken, so only those ask that have something to wait for.
  return {
    finalizer: finalizer && archive.holds("finalizer", context, finished),
    pruning: controls.ttlMs !== undefined && archive.holds("pruning", context, finished),
  };
}
