/** The operator's own metrics. Counters never carry an object's name, so they do not grow with what comes and goes. */
import type { KubeObject } from "../kube/objects.js";
import type { DefinitionStatus, Memory } from "../model/definition.js";
import { type Instrument, type Measurement, measurement } from "../model/measurement.js";
import type { Run } from "../model/run.js";
import { namedSteps } from "../model/stored/run.js";
import { type Instant, SECOND } from "../model/time.js";
import { VERSION } from "../model/version.js";

const counter = (name: string, description: string): Instrument => ({ name, description, kind: "counter" });
const gauge = (name: string, description: string, unit?: "s"): Instrument => ({
  name,
  description,
  unit,
  kind: "gauge",
});
const histogram = (name: string, description: string, buckets: readonly number[]): Instrument => ({
  name,
  description,
  buckets,
  kind: "histogram",
  unit: "s",
});

const BRIEF = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30];
const LONG = [1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 14_400, 86_400];

const runs = counter("errand.runs", "Finished runs");
const steps = counter("errand.steps", "Finished steps, other than those taken over from an earlier run");
const runDuration = histogram("errand.run.duration", "Time from a run leaving the queue to its end", LONG);
const triggerDelay = histogram("errand.trigger.delay", "Time from a run being due to its leaving the queue", [
  ...BRIEF,
  ...LONG.filter((bound) => bound > 30),
]);
const queuedRuns = gauge("errand.queued_runs", "Runs that wait to start");
const activeRuns = gauge("errand.active_runs", "Runs that have started and not finished");
const lastSuccess = gauge("errand.last_success_timestamp", "When a run last succeeded", "s");
const nextSlot = gauge("errand.next_schedule_timestamp", "When the schedule is next due", "s");
const lastRunFailed = gauge("errand.last_run_failed", "1 if the last result is a failure");
const overdue = gauge("errand.overdue", "1 if nothing has succeeded within overdueAfter");
const stalled = gauge("errand.stalled", "1 if it cannot go on without a change");
const missed = gauge("errand.missed_slots", "Schedule slots that got no run, since the object was created");
const buildInfo = gauge("errand.build_info", "Always 1. Its label is the version of this replica");
const leader = gauge("errand.leader", "1 on the replica that holds the Lease");
const serving = gauge("errand.serving", "1 if the dialect is served in the namespace. * stands for all");
const policies = gauge("errand.policies_readable", "1 if ErrandPolicies and namespaces can be read");
const backlog = gauge("errand.work_queue_depth", "Objects that wait to be reconciled");
const memory = gauge("errand.resident_memory_bytes", "Resident memory of the operator");
const reconcileErrors = counter("errand.reconcile_errors", "Reconciles that failed and will be tried again");
const reconcileDuration = histogram("errand.reconcile.duration", "Time that a reconcile took", [0.001, ...BRIEF]);
const apiRequests = counter("errand.api.requests", "Requests to the API server. Code 0 means no answer");
const apiDuration = histogram("errand.api.request.duration", "Time that the API server took to answer", BRIEF);
const notifications = counter("errand.notifications", "Notifications that were delivered, are late or were given up");

function seconds(from: Instant, to: Instant): number {
  return Math.max(0, to - from) / SECOND;
}

export function runChanged({ kind, metadata: { namespace } }: KubeObject, before: Run, after: Run): Measurement[] {
  const { start, finish, phase: outcome } = after.state;
  const cause = after.trigger.cause.type;
  const measurements: Measurement[] = [];
  if (start && !before.state.start) {
    const dueAt = Math.max(after.trigger.at, after.startAfter ?? 0);
    measurements.push(measurement(triggerDelay, seconds(dueAt, start.at), { kind, cause }));
  }
  for (const [place, step] of namedSteps(after.state)?.entries() ?? []) {
    const isNew = step.finish && !step.resumed && !before.state.steps[place]?.finish;
    if (isNew) measurements.push(measurement(steps, 1, { namespace, outcome: step.phase }));
  }
  if (finish && !before.state.finish) {
    measurements.push(measurement(runs, 1, { kind, namespace, outcome, cause }));
    if (start) measurements.push(measurement(runDuration, seconds(start.at, finish.at), { kind, outcome }));
  }
  return measurements;
}

export function runGauges(
  { kind, metadata: { namespace } }: KubeObject,
  { state: { start, finish } }: Run,
): Measurement[] {
  return [
    measurement(queuedRuns, Number(!start && !finish), { kind, namespace }),
    measurement(activeRuns, Number(start !== undefined && !finish), { kind, namespace }),
  ];
}

/** All from stored status, so a restart changes none of them. */
export function definitionGauges(
  { kind, metadata }: KubeObject,
  known: Memory,
  standing: DefinitionStatus,
): Measurement[] {
  const attributes = { kind, namespace: metadata.namespace, name: metadata.name };
  const timestamp = (at: Instant | undefined): number | undefined => at && at / SECOND;
  const values: [Instrument, number | boolean | undefined][] = [
    [lastSuccess, timestamp(known.lastSuccessAt)],
    [nextSlot, timestamp(standing.nextSlot)],
    [lastRunFailed, known.lastRun && standing.result === "Failed"],
    [overdue, standing.overdue],
    [stalled, standing.readiness.state === "stalled"],
    [missed, known.schedule && (known.missed ?? 0)],
  ];
  return values.flatMap(([instrument, value]) =>
    value === undefined ? [] : measurement(instrument, Number(value), attributes),
  );
}

export function processGauges(isLeader: boolean, residentBytes: number): Measurement[] {
  return [
    measurement(buildInfo, 1, { version: VERSION }),
    measurement(leader, Number(isLeader)),
    measurement(memory, residentBytes),
  ];
}

export function servingGauge(dialect: string, namespace: string | undefined, isServed: boolean): Measurement {
  return measurement(serving, Number(isServed), { dialect, namespace: namespace ?? "*" });
}

export function policiesGauge(areReadable: boolean): Measurement {
  return measurement(policies, Number(areReadable));
}

export function backlogGauge(dialect: string, depth: number): Measurement {
  return measurement(backlog, depth, { dialect });
}

export function reconciled(dialect: string, kind: string, ms: number): Measurement {
  return measurement(reconcileDuration, ms / SECOND, { dialect, kind });
}

export function reconcilesFailed(dialect: string, count: number): Measurement {
  return measurement(reconcileErrors, count, { dialect });
}

export function apiAnswered(answer: {
  verb: string;
  resource: string;
  status: number;
  seconds: number;
}): Measurement[] {
  const { verb, resource, status } = answer;
  return [
    measurement(apiRequests, 1, { verb, resource, code: String(status) }),
    measurement(apiDuration, answer.seconds, { verb }),
  ];
}

/** No channel label: an errand can name any channel, also one that does not exist. */
export function notificationsEnded(result: "delivered" | "delayed" | "dropped", count: number): Measurement {
  return measurement(notifications, count, { result });
}
