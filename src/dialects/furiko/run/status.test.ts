import { expect, test } from "vitest";
import { MAX_TEMPLATE_BYTES } from "../../../api/furiko/limits.js";
import { withOneStep } from "../../../model/stored/run.js";
import { formatTime } from "../../../model/time.js";
import { settingsIn } from "../settings.js";
import { jobDialect } from "./adapter.js";
import { jobMeasurements } from "./reports.js";
import { jobStatusOf } from "./status.js";
import { templateProblem } from "./template.js";

const at = (seconds) => Date.parse("2030-01-01T00:00:00Z") + seconds * 1000;
const time = (seconds) => formatTime(at(seconds));
const start = { at: at(0), logicalTime: 1, gates: [] };
const finish = { at: at(9), logicalTime: 2 };
const why = { reason: "Because", message: "because" };
const pod = { spec: { containers: [{ name: "task" }] } };

const unborn = (index, number = 1) => ({ index, number, name: `t${index}-${number}`, createdAt: at(1) });
const starting = (index, number) => ({ ...unborn(index, number), uid: `u${index}-${number}` });
const running = (index, number) => ({ ...starting(index, number), startedAt: at(2) });
const ended = (verdict, index, number) => ({ ...running(index, number), verdict, endedAt: at(3) });

function statusOf(state, { spec, annotations, startAfter, pods = [], status } = {}) {
  const template = { taskTemplate: { pod }, parallelism: { withCount: 2 }, maxAttempts: 2 };
  const job = { metadata: { annotations }, spec: { template, ...spec }, status };
  return JSON.parse(
    JSON.stringify(jobStatusOf(job, { startAfter, state: withOneStep({ attempts: [], ...state }) }, pods, at(5))),
  );
}

const live = (...attempts) => ({ start, attempts });
const over = (phase, ...attempts) => ({ phase, why, start, finish, attempts });
const ending = (outcome, ...attempts) => ({ start, attempts, ending: { outcome, why } });
const times = { latestCreationTimestamp: time(1), latestRunningTimestamp: time(2), finishTime: time(3) };
const runTimes = { latestTaskCreationTimestamp: time(1), latestRunningTimestamp: time(2) };
const refused = (message) => ({
  finished: { result: "AdmissionError", reason: "AdmissionError", message, finishTime: time(9) },
});
const waiting = (reason) => ({ waiting: { reason } });

test.each([
  [
    "the admission-error annotation exists",
    over("Canceled"),
    "AdmissionError",
    refused("no"),
    { annotations: { "execution.furiko.io/admission-error": "no" } },
  ],
  ["refused at the limit", { phase: "Skipped", why, finish }, "AdmissionError", refused("because")],
  ["its pod was refused", over("Failed", { ...unborn(0), verdict: "failed" }), "AdmissionError", refused("because")],
  ["not started", {}, "Queued", { queueing: {} }],
  ["not started, before startAfter", {}, "Queued", { queueing: { reason: "NotYetDue" } }, { startAfter: at(6) }],
  [
    "not started, under Enqueue",
    {},
    "Queued",
    { queueing: { reason: "Queued" } },
    { spec: { startPolicy: { concurrencyPolicy: "Enqueue" } } },
  ],
  [
    "killed with no task",
    { phase: "Canceled", finish },
    "Killed",
    { finished: { result: "Killed", finishTime: time(4) } },
    { spec: { killTimestamp: time(4) } },
  ],
  [
    "killed, no live index",
    over("Canceled", ended("stopped", 0)),
    "Killed",
    { finished: { ...times, result: "Killed" } },
  ],
  ["killed, an index is live", ending("Canceled", running(0)), "Killing", waiting("DeletingTasks")],
  ["no task at all", live(unborn(0), unborn(1)), "Starting", waiting("PendingCreation")],
  ["an index has no task", live(running(0), unborn(1)), "Pending", waiting("PendingCreation")],
  ["an index has no task, and one is in backoff", live(ended("failed", 0)), "RetryBackoff", waiting("PendingCreation")],
  ["an index is in backoff", live(ended("lost", 0), starting(1)), "RetryBackoff", waiting("RetryBackoff")],
  ["a retry is starting", live(ended("failed", 0), running(1), starting(0, 2)), "Retrying", waiting("WaitingForTasks")],
  ["a first attempt is starting", live(running(0), starting(1)), "Pending", waiting("WaitingForTasks")],
  ["not complete", live(running(0), ended("succeeded", 1)), "Running", { running: runTimes }],
  [
    "complete, an index is live",
    ending("Failed", ended("failed", 0, 2), running(1)),
    "Terminating",
    { running: { ...runTimes, terminatingTasks: 1 } },
  ],
  [
    "the last task has succeeded, and its pod has yet to end",
    ending("Succeeded", ended("succeeded", 0), { ...running(1), verdict: "succeeded" }),
    "Running",
    { running: runTimes },
  ],
  [
    "the last attempt has timed out, and its pod has yet to go",
    ending("Failed", ended("succeeded", 0), ended("failed", 1, 1), { ...starting(1, 2), verdict: "stopped" }),
    "Retrying",
    waiting("WaitingForTasks"),
  ],
  [
    "complete, and an index that got no pod is being given up",
    ending("Failed", ended("failed", 0, 2), { ...unborn(1), verdict: "stopped" }),
    "Running",
    { running: runTimes },
  ],
  [
    "a pod was refused, and another is live",
    ending("Failed", running(0), { ...unborn(1), verdict: "failed" }),
    "Terminating",
    { running: { ...runTimes, terminatingTasks: 1 } },
  ],
  [
    "complete, though a kill is set",
    over("Succeeded", ended("succeeded", 0), ended("succeeded", 1)),
    "Succeeded",
    { finished: { ...times, result: "Success" } },
    { spec: { killTimestamp: time(60) } },
  ],
  [
    "complete, out of attempts",
    over("Failed", ended("failed", 0, 2)),
    "Failed",
    { finished: { ...times, result: "Failed", ...why } },
  ],
])("phase table: %s", (_row, state, phase, condition, given) => {
  const status = statusOf(state, given);
  expect([status.phase, status.condition]).toEqual([phase, condition]);
  const states = { queueing: "Queued", waiting: "Waiting", running: "Running", finished: "Finished" };
  expect(status.state).toBe(states[Object.keys(condition)[0]]);
});

const notCreated = {
  complete: false,
  indexes: [
    { index: { indexNumber: 0 }, hash: "gezdqo", createdTasks: 0, state: "NotCreated" },
    { index: { indexNumber: 1 }, hash: "gi3dgn", createdTasks: 0, state: "NotCreated" },
  ],
};
const withCount = (count) => ({ template: { taskTemplate: { pod }, parallelism: { withCount: count } } });

test.each([
  ["queued", {}, {}, notCreated],
  ["killed in the queue", { phase: "Canceled", finish }, {}, notCreated],
  ["killed before its pods", over("Canceled", { ...unborn(0), verdict: "stopped", why }), withCount(2), notCreated],
  ["not expanded yet", {}, { configName: "c" }, undefined],
  ["refused for its size", { phase: "Failed", why, finish }, withCount(1e9), undefined],
  ["not parallel", {}, { template: { taskTemplate: { pod } } }, undefined],
])("parallelStatus of a Job that is %s", (_name, state, spec, want) => {
  expect(statusOf(state, { spec }).parallelStatus).toEqual(want);
});

const dialect = jobDialect(settingsIn("ns"));

test("phase table: FinishedUnknown is accepted as finished", () => {
  const status = { phase: "FinishedUnknown", condition: { finished: { finishTime: time(3) } } };
  expect(dialect.read({ metadata: {}, status }, {}).state.finish.at).toBe(at(3));
});

function podWith(status) {
  return { metadata: { uid: "u0-1", creationTimestamp: time(1) }, spec: {}, status };
}

test.each([
  [{ reason: "Evicted", message: "m", conditions: [{ type: "PodScheduled", status: "False", ...why }] }, "Evicted"],
  [{ reason: "Bare", conditions: [{ type: "PodScheduled", status: "False", ...why }] }, "Because"],
  [{ containerStatuses: [{ state: { waiting: { reason: "ErrImagePull", message: "m" } } }] }, "ErrImagePull"],
  [{ initContainerStatuses: [{ state: { terminated: { reason: "OOMKilled", exitCode: 137 } } }] }, "OOMKilled"],
])("a task takes the first reason that has a message (%#)", (status, reason) => {
  expect(statusOf(live(starting(0, 1)), { pods: [podWith(status)] }).tasks[0].status.reason).toBe(reason);
});

test("a task is Starting until all its containers have started", () => {
  const [task] = statusOf(live(running(0, 1)), { pods: [podWith({ phase: "Pending" })] }).tasks;
  expect([task.status.state, task.runningTimestamp]).toEqual(["Starting", time(2)]);
});

const exited = (exitCode, reason, phase) =>
  podWith({ phase, containerStatuses: [{ state: { terminated: { exitCode, reason } } }] });
const signaled = exited(143, "Error", "Failed");
const forced = {
  metadata: { ...signaled.metadata, deletionTimestamp: time(2), deletionGracePeriodSeconds: 0 },
  spec: { nodeName: "node" },
  status: { phase: "Running" },
};
const terminated = (result, reason, message = expect.any(String)) => ({ state: "Terminated", result, reason, message });
const bySignal = ["Error", "Container exited with status 143"];

test.each([
  ["killed", "stopped", "Canceled", signaled, terminated("Killed", ...bySignal)],
  ["not needed", "stopped", "NotNeeded", signaled, terminated("Killed", ...bySignal)],
  ["killed, and exits 0", "stopped", "Canceled", exited(0, "Completed", "Succeeded"), terminated("Killed", "Deleted")],
  ["killed, and gone", "stopped", "Canceled", undefined, terminated("Killed", "Deleted")],
  ["killed by force", "stopped", "Canceled", forced, terminated("Killed", "ForceDeleted")],
  ["deleted with its Job", "stopped", "Deleted", signaled, terminated("Killed", "JobDeleted")],
  ["deleted by someone", "lost", "PodDeleted", signaled, terminated("Failed", ...bySignal)],
  [
    "forced out by someone",
    "lost",
    "PodDeleted",
    forced,
    { state: "DeletedFinalStateUnknown", reason: "PodDeleted", message: "m" },
  ],
])("a task that is %s says how it ended", (_name, verdict, reason, seen, want) => {
  const attempt = { ...ended(verdict, 0, 1), why: { reason, message: "m" } };
  expect(statusOf(live(attempt), { pods: seen ? [seen] : [] }).tasks[0].status).toEqual(want);
});

test("a running pod has no result, even after running out of memory", () => {
  const containerStatuses = [{ state: { running: {} }, lastState: { terminated: { reason: "OOMKilled" } } }];
  const { tasks } = statusOf(live(running(0, 1)), { pods: [podWith({ phase: "Running", containerStatuses })] });
  expect(tasks[0].status).toEqual({ state: "Running" });
});

test("a pod that Furiko wrote off, but that exists, is followed again", () => {
  const lost = { name: "t", creationTimestamp: time(1), finishTimestamp: time(1), retryIndex: 0 };
  const status = { startTime: time(0), tasks: [{ ...lost, status: { state: "DeletedFinalStateUnknown" } }] };
  const cluster = { list: () => [{ metadata: { name: "t", uid: "u" } }] };
  const [attempt] = dialect.read({ metadata: {}, status }, cluster).state.steps[0].attempts;
  expect([attempt.uid, attempt.verdict, attempt.endedAt]).toEqual(["u", undefined, undefined]);
});

test("Jobs of the same second are ordered by scheduled time, then by name", () => {
  const tieBreakOf = (annotations) => {
    const job = { metadata: { annotations, creationTimestamp: time(9) }, spec: { ttlSecondsAfterFinished: 1 } };
    return dialect.controls(job, dialect.read(job, {}), {}).tieBreak;
  };
  expect([tieBreakOf({ "execution.furiko.io/schedule-time": `${at(2) / 1000}` }), tieBreakOf()]).toEqual([
    at(2),
    at(9),
  ]);
});

test("at every limit at once the status stays under 1 MiB, and still counts every task", () => {
  const withKeys = Array.from({ length: 1000 }, (_, index) => String(index).padEnd(83, "k"));
  const work = { spec: { containers: [{ name: "x".repeat(MAX_TEMPLATE_BYTES - 100) }] } };
  const template = { taskTemplate: { pod: work }, parallelism: { withKeys }, maxAttempts: 2 };
  expect(templateProblem(template, "t")).toBeUndefined();
  expect(templateProblem({ ...template, maxAttempts: 3 }, "t").message).toContain("3000 attempts");

  const attempts = Array.from({ length: 2000 }, (_, n) => ({
    ...ended("stopped", n % 1000, n < 1000 ? 1 : 2),
    name: String(n).padEnd(72, "n"),
    uid: String(n).padEnd(36, "u"),
    exitCode: 137,
    why: { reason: "ContainerStatusUnknown", message: n < 1980 ? "" : "m".repeat(1000) },
  }));
  const status = statusOf({ start, work, attempts }, { spec: { template } });
  expect(JSON.stringify(status).length).toBeLessThan(1024 * 1024);
  expect([status.createdTasks, status.tasks.length > 0]).toEqual([2000, true]);
  expect(statusOf({ start, work, attempts }, { spec: { template }, status })).toEqual(status);
});

test("the latency of the first task is measured once", () => {
  const job = { metadata: { namespace: "ns" }, spec: { type: "Scheduled" } };
  const [before, after] = [unborn(0), starting(0)].map((attempt) => ({ state: withOneStep(live(attempt)) }));
  expect(jobMeasurements(job, before, after, at(0.25))).toMatchObject([
    { value: 0.25, attributes: { namespace: "ns", job_type: "Scheduled" } },
  ]);
  expect(jobMeasurements(job, after, after, at(1))).toEqual([]);
});
