import { describe, expect, test } from "vitest";
import { observeJob } from "./job.js";
import { observePod } from "./pod.js";

const at = (seconds) => new Date(Date.UTC(2030, 0, 1, 0, 0, seconds)).toISOString();
const running = (name = "task") => ({ name, state: { running: { startedAt: at(1) } } });
const exited = (exitCode, more = {}) => ({
  name: "task",
  state: {
    terminated: { exitCode, reason: exitCode ? "Error" : "Completed", startedAt: at(1), finishedAt: at(10), ...more },
  },
});
const pod = (status, metadata = {}, spec = {}) => ({
  metadata: { name: "p", uid: "u", generation: 1, creationTimestamp: at(0), ...metadata },
  spec: { nodeName: "node", restartPolicy: "Never", terminationGracePeriodSeconds: 30, ...spec },
  status,
});
const done = { phase: "Succeeded", containerStatuses: [exited(0)] };
const removed = (seconds) => ({ deletionTimestamp: at(seconds), deletionGracePeriodSeconds: 0, generation: 2 });
const disrupted = (reason) => [{ type: "DisruptionTarget", status: "True", reason, lastTransitionTime: at(5) }];
const summary = ({ verdict, why, ended, lingering }) => [
  verdict,
  why?.reason,
  ended ? "ended" : lingering ? "lingering" : "live",
];

describe("a pod", () => {
  test.each([
    [
      "that runs has no verdict",
      pod({ phase: "Running", containerStatuses: [running()] }),
      [undefined, undefined, "live"],
    ],
    ["that exits 0 succeeds", pod(done), ["succeeded", undefined, "ended"]],
    ["that exits 3 fails", pod({ phase: "Failed", containerStatuses: [exited(3)] }), ["failed", "Error", "ended"]],
    [
      "that ran out of memory fails even with code 0",
      pod({ phase: "Succeeded", containerStatuses: [exited(0, { reason: "OOMKilled" })] }),
      ["failed", "OOMKilled", "ended"],
    ],
    [
      "is judged before an injected container ends",
      pod({ phase: "Running", containerStatuses: [exited(0), running("proxy")] }),
      ["succeeded", undefined, "lingering"],
    ],
    [
      "that will restart its container has not failed",
      pod({ phase: "Running", containerStatuses: [exited(1)] }, {}, { restartPolicy: "OnFailure" }),
      [undefined, undefined, "live"],
    ],
    [
      "deleted while running is lost before it ends",
      pod(
        { phase: "Running", containerStatuses: [running()] },
        { deletionTimestamp: at(35), deletionGracePeriodSeconds: 30 },
      ),
      ["lost", "PodDeleted", "live"],
    ],
    [
      "that exits 0 on deletion is lost",
      pod(done, { deletionTimestamp: at(39), deletionGracePeriodSeconds: 30 }),
      ["lost", "PodDeleted", "ended"],
    ],
    [
      "first seen after the kubelet removed it is lost",
      pod({ ...done, observedGeneration: 2 }, removed(11)),
      ["lost", "PodDeleted", "ended"],
    ],
    [
      "deleted just after its end keeps its result",
      pod({ ...done, observedGeneration: 1 }, removed(11)),
      ["succeeded", undefined, "ended"],
    ],
    [
      "deleted in the second of its end keeps its result",
      pod({ ...done, observedGeneration: 1 }, removed(10)),
      ["succeeded", undefined, "ended"],
    ],
    ["removed by an older kubelet is lost", pod(done, removed(11)), ["lost", "PodDeleted", "ended"]],
    ["deleted long after its end keeps its result", pod(done, removed(59)), ["succeeded", undefined, "ended"]],
    [
      "deleted before it was scheduled has ended",
      pod({ phase: "Pending" }, removed(5), { nodeName: undefined }),
      ["lost", "PodDeleted", "ended"],
    ],
    [
      "that was preempted says so",
      pod({ ...done, conditions: disrupted("PreemptionByScheduler") }),
      ["lost", "Preempted", "ended"],
    ],
    [
      "whose eviction was only announced goes on",
      pod({ phase: "Running", containerStatuses: [running()], conditions: disrupted("EvictionByEvictionAPI") }),
      [undefined, undefined, "live"],
    ],
    ["evicted by the kubelet says so", pod({ phase: "Failed", reason: "Evicted" }), ["lost", "Evicted", "ended"]],
    [
      "past its own deadline fails even with code 0",
      pod({ ...done, phase: "Failed", reason: "DeadlineExceeded" }),
      ["failed", "DeadlineExceeded", "ended"],
    ],
    [
      "that cannot pull its image says so",
      pod({ phase: "Pending", containerStatuses: [{ name: "task", state: { waiting: { reason: "ErrImagePull" } } }] }),
      [undefined, "ErrImagePull", "live"],
    ],
  ])("%s", (_name, given, want) => {
    expect(summary(observePod(given, ["task"]))).toEqual(want);
  });
});

describe("a Job", () => {
  const job = (types, metadata = {}, spec = {}) => ({
    metadata: { name: "j", uid: "u", ...metadata },
    spec,
    status: { conditions: Object.entries(types).map(([type, status]) => ({ type, status, reason: `${type}Reason` })) },
  });
  const live = pod({ phase: "Running", containerStatuses: [running()] });
  const lingering = pod({ phase: "Running", containerStatuses: [exited(0), running("proxy")] });

  test.each([
    ["that is complete succeeds", job({ Complete: "True" }), [pod(done)], ["succeeded", undefined, "ended"]],
    ["ignores a condition that is false", job({ Failed: "False" }), [live], [undefined, undefined, "live"]],
    ["that has failed ends only with its pods", job({ Failed: "True" }), [live], ["failed", "FailedReason", "live"]],
    [
      "is judged by its task, not by an injected container",
      job({}),
      [lingering],
      ["succeeded", undefined, "lingering"],
    ],
    [
      "of several completions is not judged by one pod",
      job({}, {}, { completions: 2 }),
      [lingering],
      [undefined, undefined, "live"],
    ],
    ["that is deleted is lost", job({}, { deletionTimestamp: at(5) }), [], ["lost", "JobDeleted", "ended"]],
    [
      "deleted after its end keeps its result",
      job({ Complete: "True" }, { deletionTimestamp: at(5) }),
      [],
      ["succeeded", undefined, "ended"],
    ],
  ])("%s", (_name, given, pods, want) => {
    expect(summary(observeJob(given, pods, ["task"]))).toEqual(want);
  });
});

test.each([
  [
    "many lines",
    Array.from({ length: 80 }, (_, i) => `copied table ${i} of 80`).join("\n"),
    /code 3: …\ncopied table \d+ of/,
  ],
  ["one line", "😀".repeat(900), /code 3: …😀/u],
])("a failure's message keeps the end of %s, where the error is", (_name, output, start) => {
  const containerStatuses = [exited(3, { message: `${output}\nERROR: disk full!\n` })];
  const { why } = observePod(pod({ phase: "Failed", containerStatuses }), ["task"]);
  expect(why.message).toMatch(start);
  expect(why.message.length).toBeLessThan(800);
  expect(why.message.endsWith("\nERROR: disk full!")).toBe(true);
});
