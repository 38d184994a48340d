import { describe, expect, test } from "vitest";
import { because, podPlan } from "../../../test/support/engine.js";
import { NO_RETRY } from "../../model/plan.js";
import { observeJob } from "../observe/job.js";
import { observePod } from "../observe/pod.js";
import { decideWorkloads } from "./kinds/workload.js";
import { withEvents } from "./pod-events.js";

const at = (seconds) => new Date(seconds * 1000).toISOString();
const pod = (name, { exitCode = 0, startedAt = 1, finishedAt = 40, restartCount = 0 } = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, uid: name, creationTimestamp: at(0) },
  spec: { nodeName: "node", restartPolicy: "Never", containers: [] },
  status: {
    phase: exitCode ? "Failed" : "Succeeded",
    containerStatuses: [
      {
        name: "task",
        restartCount,
        state: { terminated: { exitCode, startedAt: at(startedAt), finishedAt: at(finishedAt) } },
      },
    ],
  },
});
const alone = (workload) => ({ workload, pods: [workload], observation: observePod(workload, ["task"]) });
const complete = { conditions: [{ type: "Complete", status: "True" }], completionTime: at(41), succeeded: 1 };
function job(pods, status = complete, completions = 1) {
  const workload = {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name: "a", uid: "j" },
    spec: { completions },
    status,
  };
  return { workload, pods, observation: observeJob(workload, pods, ["task"]) };
}

const event = (name, reason, message, count = 1) => ({
  involvedObject: { name, uid: name, fieldPath: "spec.containers{task}" },
  source: { component: "kubelet" },
  ...{ reason, message, count, firstTimestamp: at(1), lastTimestamp: at(10) },
});
const killed = (name, probe = "liveness", container = "task") => ({
  ...event(name, "Killing", `Container ${container} failed ${probe} probe`),
  involvedObject: { name, uid: name, fieldPath: `spec.containers{${container}}` },
});
const stopping = event("a", "Killing", "Stopping container task");
const failing = (count) => [event("a", "Started", "", 3), event("a", "Unhealthy", "Startup probe failed: ", count)];

const plan = { indexes: 1, parallelism: 1, until: "AllSucceed", retry: NO_RETRY, timeouts: {}, checksEvents: true };

/** Decides again at each time that it asks for, and answers each read. Gives the verdict and when it came. */
function play(observed, events, interruptAt = Number.POSITIVE_INFINITY) {
  let state = { start: { at: 0 }, attempts: [{ index: 0, number: 1, name: "a", createdAt: 0 }] };
  const facts = {
    plan: { ...plan, kind: observed.workload.kind, taskContainers: ["task"], collect: "never" },
    workloads: { observed: new Map([["a", observed]]), gone: new Set(), expected: new Map() },
  };
  for (let now = 50_000, replies = {}; now < 2_000_000; ) {
    const interrupt =
      now >= interruptAt ? { outcome: "Canceled", why: { reason: "Canceled", message: "" } } : undefined;
    const decision = decideWorkloads(state, { ...facts, now, replies, interrupt });
    state = JSON.parse(JSON.stringify(decision.state));
    const [{ verdict, why }] = state.attempts;
    if (verdict) return [verdict, why?.reason, `after ${now / 1000 - 50} s`].filter(Boolean).join(" ");
    const reads = decision.after.some(({ kind }) => kind === "readEvents");
    const answer = Array.isArray(events) ? { kind: "ok", value: events } : { kind: "invalid", why: events };
    replies = reads ? { eventsRead: { attempts: ["a"], events: answer } } : {};
    if (!reads) now = decision.wakeAt;
  }
  return `open ${state.attempts[0].why?.reason}`;
}

const unreadable = { reason: "EventsUnreadable", message: "" };

test.each([
  ["no kill", alone(pod("a")), failing(2), "succeeded after 3 s"],
  ["a liveness probe's kill", alone(pod("a")), [killed("a")], "lost ProbeFailed after 3 s"],
  ["the kill of its last container", alone(pod("a")), [...failing(1), stopping], "lost ProbeFailed after 3 s"],
  ["a kill for no known cause", alone(pod("a")), [stopping], "lost PodLost after 3 s"],
  ["a startup probe's", alone(pod("a")), [killed("a", "startup")], "lost ProbeFailed after 3 s"],
  ["an eviction for its storage", alone(pod("a")), [event("a", "Evicted", "Usage exceeds")], "lost Evicted after 3 s"],
  ["the kill of a sidecar", alone(pod("a")), [killed("a", "liveness", "proxy")], "succeeded after 3 s"],
  ["the kill of another pod", alone(pod("a")), [killed("b")], "succeeded after 3 s"],
  [
    "a kill before its last start",
    alone(pod("a", { startedAt: 10, restartCount: 1 })),
    [killed("a")],
    "succeeded after 3 s",
  ],
  ["failures that used up its Events", alone(pod("a")), failing(22), "lost ProbeFailed after 3 s"],
  ["as many, and time for more", alone(pod("a", { finishedAt: 900 })), failing(22), "succeeded after 3 s"],
  ["more, from a kubelet that counts Warnings apart", alone(pod("a")), failing(25), "succeeded after 3 s"],
  ["another exit code, which needs no Events", alone(pod("a", { exitCode: 3 })), [], "failed Error after 0 s"],
  [
    "failures that used them up, long after 1970",
    alone(pod("a", { finishedAt: 9040 })),
    failing(22).map((each) => ({ ...each, firstTimestamp: at(9000) })),
    "lost ProbeFailed after 3 s",
  ],
  ["Events that cannot be read", alone(pod("a")), unreadable, "open EventsUnreadable"],
  ["a Job's pod that was killed", job([pod("a-1")]), [killed("a-1")], "lost ProbeFailed after 3 s"],
  [
    "one that the Job replaced",
    job([pod("a-1", { exitCode: 143 }), pod("a-2")]),
    [killed("a-1")],
    "succeeded after 3 s",
  ],
  ["one that is gone", job([]), [killed("a-1")], "lost ProbeFailed after 3 s"],
  [
    "one that is gone, and counted as failed",
    job([], { ...complete, failed: 1 }),
    [killed("a-1")],
    "succeeded after 3 s",
  ],
  ["one of a Job that goes on for long", job([pod("a-1")], {}, 2), [killed("a-1")], "lost ProbeFailed after 1200 s"],
])("an exit with %s", (_name, observed, events, want) => {
  expect(play(observed, events)).toBe(want);
});

test("a cancel waits for the Events of a task that has exited 0, but not for ever", () => {
  expect(play(alone(pod("a")), [], 0)).toBe("succeeded after 3 s");
  expect(play(alone(pod("a")), unreadable, 0)).toBe("stopped Canceled after 30 s");
});

describe("what Events change of an observation", () => {
  const success = { verdict: "succeeded", ended: true };
  const corrected = (seen, { name = "j", stored, events, kind = "Pod", status, pods = [] } = {}) => {
    const workload = { apiVersion: kind === "Pod" ? "v1" : "batch/v1", kind, metadata: { name }, status };
    const read = events && { attempts: ["j"], events };
    return withEvents(
      { name: "j", notes: { events: stored } },
      seen,
      { observed: { workload, pods }, read },
      podPlan({ kind, checksEvents: true }),
      10_000,
    );
  };
  const none = { kind: "ok", value: [] };
  const checking = because("CheckingEvents", "Pod j has ended; checking that nothing stopped it");
  const held = (why, events) => ({ ended: false, why, confirmBy: events.exitedAt + 30_000, events });

  test.each([
    ["a success waits 3 s for them", {}, held(checking, { dueAt: 13_000, exitedAt: 10_000 })],
    [
      "even if they were read before its exit",
      { stored: { dueAt: 1 }, events: none },
      held(checking, { dueAt: 13_000, exitedAt: 10_000 }),
    ],
    [
      "or before they were due",
      { stored: { dueAt: 10_001, exitedAt: 7 }, events: none },
      held(checking, { dueAt: 10_001, exitedAt: 7 }),
    ],
    [
      "says why they cannot be read",
      { stored: { dueAt: 1, exitedAt: 7 }, events: { kind: "invalid", why: because("Denied") } },
      held(because("Denied"), { dueAt: 13_000, exitedAt: 7, failure: because("Denied") }),
    ],
  ])("%s", (_name, given, want) => {
    expect(corrected(success, given)).toEqual(want);
  });

  test("only a Job that runs has them read meanwhile", () => {
    const cases = [
      ["Job", 1],
      ["Job", undefined],
      ["Pod", 1],
    ];
    expect(cases.map(([kind, startedAt]) => corrected({ startedAt }, { kind }).events?.dueAt)).toEqual([
      1_210_000,
      undefined,
      undefined,
    ]);
  });

  test.each([
    ["it counted as a success", "j-x", 0, [], "lost"],
    ["not another Job's", "jj-x", 0, [], "succeeded"],
    ["nor one that it counted as a failure", "j-x", 1, ["Succeeded"], "succeeded"],
    ["unless that failure was another pod's", "j-x", 1, ["Failed"], "lost"],
  ])("a Job is lost for a vanished pod's eviction that %s", (_name, name, failed, phases, want) => {
    const events = { kind: "ok", value: [{ reason: "Evicted", involvedObject: { name, uid: "gone" } }] };
    const pods = phases.map((phase) => ({ metadata: { uid: "here" }, spec: {}, status: { phase } }));
    const given = { kind: "Job", stored: { dueAt: 1, exitedAt: 1 }, events, status: { failed }, pods };
    expect(corrected({ ...success, unwitnessed: true }, given).verdict).toBe(want);
  });

  test("a Job's vanished pod is known by the 58 characters of its name that a pod keeps", () => {
    const involvedObject = { name: `${"j".repeat(58)}x7k2p`, uid: "gone" };
    const events = { kind: "ok", value: [{ reason: "Evicted", involvedObject }] };
    const given = { kind: "Job", name: "j".repeat(63), stored: { dueAt: 1, exitedAt: 1 }, events, pods: [] };
    expect(corrected({ ...success, unwitnessed: true }, given).verdict).toBe("lost");
  });
});
