import { describe, expect, test } from "vitest";
import { clusterOf, created, meta, now, ownedBy, task } from "../../../../test/support/keptn-objects.js";
import { NEW_RUN } from "../../../model/run.js";
import { encodeRun, withOneStep } from "../../../model/stored/run.js";
import { taskRuns } from "../dialect.js";
import { KEPTN_DEFAULTS } from "../settings.js";

const runs = taskRuns(KEPTN_DEFAULTS);

describe("a task that Keptn left", () => {
  const job = (name, creationTimestamp = created) => ({
    kind: "Job",
    metadata: meta(name, { creationTimestamp, ...ownedBy("uid-check") }),
    spec: { template: { spec: { containers: [{ name: "c" }] } } },
  });
  const state = (status, ...jobs) => runs.read(task({}, status), clusterOf(jobs)).state;

  test.each([
    ["Succeeded", "Succeeded"],
    ["Failed", "Failed"],
    ["Warning", "Failed"],
    ["Deprecated", "Skipped"],
  ])("is finished if %s, with no endTime and no Job", (status, phase) => {
    expect(state({ status, jobName: "gone" })).toMatchObject({ phase, steps: [], finish: expect.anything() });
    expect(state({ status, errand: { format: 1, ...encodeRun(NEW_RUN) } }).phase).toBe(phase);
  });

  test.each([[undefined], [{ status: "Pending" }], [{ status: "Progressing", startTime: created }]])(
    "is new if it never had a Job: %j",
    (status) => expect(state(status)).toEqual(NEW_RUN),
  );

  test.each([
    ["the Job that it names", "old", "uid-old"],
    ["its newest Job, if the name was lost", undefined, "uid-new"],
  ])("keeps %s", (_name, jobName, uid) => {
    const found = state({ status: "Pending", jobName }, job("old"), job("new", "2030-01-01T09:00:05Z"));
    expect(found).toMatchObject({ work: { container: "c" }, steps: [{ attempts: [{ uid }] }] });
  });

  test.each([[{ status: "Progressing", jobName: "gone" }], [{ status: "Pending", endTime: created }]])(
    "never gets a second Job: %j",
    (status) => expect(state(status).steps[0].attempts).toMatchObject([{ uid: "vanished" }]),
  );

  test("is not counted or announced again if Keptn was running it again", () => {
    const object = task({}, { status: "Progressing", jobName: "old", endTime: created });
    const before = runs.read(object, clusterOf([job("old")]));
    const after = { ...before, state: { ...before.state, phase: "Succeeded", finish: { at: now, logicalTime: 1 } } };
    expect([runs.telemetry.measure(object, before, after), runs.reporting.events(object, before, after)]).toEqual([
      [],
      [],
    ]);
  });
});

describe("status and events", () => {
  const why = { reason: "BackoffLimitExceeded", message: "Too many" };
  const start = { at: now, logicalTime: 1, gates: [] };
  const attempt = { index: 0, number: 1, name: "job", createdAt: now };
  const started = (more, state?) =>
    withOneStep({
      phase: "Pending",
      start,
      work: {},
      attempts: [{ ...attempt, ...more }],
      ...state,
    });
  const waiting = { ...NEW_RUN, why: { reason: "DefinitionNotFound", message: "No def" } };
  const refusal = { reason: "CreateRefused", message: "Quota" };
  const running = started({ uid: "u" }, { why: { reason: "Running", message: "" } });
  const failing = started({ uid: "u" }, { ending: { outcome: "Failed", why } });
  const ended = (phase) =>
    started({ uid: "u", endedAt: now - 5500 }, { phase, why, finish: { at: now, logicalTime: 2 } });
  const endTime = "2030-01-01T09:00:54Z";

  test.each([
    ["waiting", NEW_RUN, waiting, { status: "Pending", ...waiting.why }, ["CreateTaskNotFound"]],
    ["still waiting", waiting, waiting, { status: "Pending", ...waiting.why }, []],
    [
      "refused",
      started(),
      started({ why: refusal }, { why: refusal }),
      { status: "Pending", ...refusal },
      ["CreateTaskFailed"],
    ],
    ["started", started(), running, { status: "Progressing", jobName: "job" }, ["ReconcileTaskStarted"]],
    [
      "succeeded",
      running,
      ended("Succeeded"),
      { status: "Succeeded", jobName: "job", endTime },
      ["ReconcileTaskFinished"],
    ],
    [
      "failed, with a pod still ending",
      running,
      failing,
      { status: "Failed", jobName: "job", endTime: "2030-01-01T09:01:00Z", ...why },
      ["ReconcileTaskFailed"],
    ],
    [
      "failed, and announced before",
      failing,
      ended("Failed"),
      { status: "Failed", jobName: "job", endTime, ...why },
      [],
    ],
  ])("%s", (_name, before, after, want, reasons) => {
    const status = runs.render(task({}, { startTime: created }), { state: after }, clusterOf([]));
    expect(status).toEqual({ ...want, startTime: created, errand: { format: 1, ...encodeRun(after) } });
    expect(runs.read(task({}, status), clusterOf([])).state).toEqual({ format: 1, ...after });
    expect(runs.reporting.events(task(), { state: before }, { state: after }).map(({ reason }) => reason)).toEqual(
      reasons,
    );
  });
});

test("a task that has shown its result does not name a Job that appears afterwards", () => {
  const shown = { status: "Failed", reason: "Deleted", message: "", startTime: created, endTime: created };
  const ending = { outcome: "Canceled", why: { reason: "Deleted", message: "" } };
  const state = { phase: "Pending", ending, steps: [{ attempts: [{ name: "job", uid: "late" }] }] };
  expect(runs.render(task({}, shown), { state }, clusterOf([]))).toEqual({
    ...shown,
    errand: { format: 1, ...encodeRun(state) },
  });
});

describe("the message of a task that failed", () => {
  const limit = "Job has reached the specified backoff limit";
  const ours = { reason: "BackoffLimitExceeded", message: `${limit}. Container c exited with code 7` };
  const job = {
    kind: "Job",
    metadata: meta("job", ownedBy("uid-check")),
    status: {
      conditions: [
        { type: "Suspended", status: "False", reason: "JobResumed", message: "Job resumed" },
        { type: "FailureTarget", status: "True", reason: ours.reason, message: limit },
      ],
    },
  };
  const steps = [{ attempts: [{ name: "job", uid: "uid-job" }] }];
  const failing = (why) => ({ state: { phase: "Running", steps, ending: { outcome: "Failed", why } } });

  test("is its Job's, also once that is gone, and the event has the rest", () => {
    const status = runs.render(task(), failing(ours), clusterOf([job]));
    expect(status).toMatchObject({ status: "Failed", reason: ours.reason, message: limit });
    expect(runs.render(task({}, status), failing(ours), clusterOf([]))).toEqual(status);
    expect(runs.reporting.events(task(), { state: { steps } }, failing(ours))).toMatchObject([
      { reason: "ReconcileTaskFailed", message: expect.stringContaining("exited with code 7") },
    ]);
  });

  test("is ours if something else ended the task", () => {
    const canceled = { reason: "Canceled", message: "The run was canceled" };
    expect(runs.render(task(), failing(canceled), clusterOf([job]))).toMatchObject(canceled);
  });
});
