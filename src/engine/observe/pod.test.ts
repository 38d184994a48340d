import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { COLLECTOR_CONTAINER, LAUNCHER_ANNOTATION, PREPARE_CONTAINER } from "../../model/collector.js";
import { observePod, podEnded } from "./pod.js";

const at = (seconds) => new Date(seconds * 1000).toISOString();
const exit = (name, exitCode, others) => ({
  name,
  state: { terminated: { exitCode, startedAt: at(1), finishedAt: at(10), ...others } },
});
const running = (name) => ({ name, state: { running: { startedAt: at(1) } }, lastState: {} });
const waiting = (reason, message) => ({ name: "task", state: { waiting: { reason, message } } });
const pod = (phase, containerStatuses, { metadata, spec, ...status } = {}) => ({
  metadata: { name: "p", uid: "u", ...metadata },
  spec: { nodeName: "node", restartPolicy: "Never", terminationGracePeriodSeconds: 30, containers: [], ...spec },
  status: { phase, containerStatuses, ...status },
});
const failed = (reason, message, exitCode) => ({ verdict: "failed", exitCode, why: { reason, message } });
const lost = (reason, message) => ({ verdict: "lost", why: { reason, message } });
const sidecar = (name) => [{ name, restartPolicy: "Always" }];
const scheduling = (type, status, reason) => ({
  conditions: [{ type, status, reason }],
  spec: { nodeName: undefined },
});
const forced = { deletionTimestamp: at(20), deletionGracePeriodSeconds: 0 };
const launched = { annotations: { [LAUNCHER_ANNOTATION]: "task" } };

test.each([
  ["force-deleted", forced, {}, true],
  ["deleted, with no grace period of its own", forced, { terminationGracePeriodSeconds: 0 }, false],
  ["deleted with grace", { ...forced, deletionGracePeriodSeconds: 30 }, {}, false],
  ["deleted before it had a node", { ...forced, deletionGracePeriodSeconds: 30 }, { nodeName: undefined }, true],
])("whether a pod has ended that was %s", (_name, metadata, spec, want) => {
  expect(podEnded(pod("Running", [], { metadata, spec }))).toBe(want);
});

test.each([
  ["has ended once its init containers have", exit("init", 0), true],
  ["has not while a sidecar runs", running("proxy"), false],
])("before its final phase, a pod whose script succeeded %s", (_name, init, want) => {
  expect(podEnded(pod("Running", [exit("task", 0)], { metadata: launched, initContainerStatuses: [init] }))).toBe(want);
});

test.each([
  [
    "an exit code",
    pod("Failed", [exit("task", 3, { message: " No table\n" })]),
    failed("Error", "Container task exited with code 3: No table", 3),
  ],
  [
    "a lack of memory",
    pod("Failed", [exit("task", 0, { reason: "OOMKilled" })]),
    failed("OOMKilled", "Container task exited with code 0: it ran out of memory (OOMKilled)", 0),
  ],
  [
    "a container that the node lost",
    pod("Failed", [exit("task", 137, { reason: "ContainerStatusUnknown" })]),
    lost("ContainerStatusUnknown", "The node lost track of container task"),
  ],
  [
    "a deadline",
    pod("Failed", [exit("task", 143)], { reason: "DeadlineExceeded", message: "Too long" }),
    failed("DeadlineExceeded", "Too long", 143),
  ],
  ["no room on the node", pod("Failed", [], { reason: "OutOfcpu" }), failed("OutOfcpu", "OutOfcpu")],
  [
    "a success, whatever its reason",
    pod("Succeeded", [exit("task", 0)], { reason: "Done" }),
    { verdict: "succeeded", exitCode: 0 },
  ],
  [
    "an end that its node never confirmed",
    pod("Failed", [exit("task", 0)]),
    lost("PodLost", "Pod p was ended before its node had confirmed the result"),
  ],
  [
    "an end before its task, whatever a sidecar did",
    pod("Failed", [], { spec: { initContainers: sidecar("c") }, initContainerStatuses: [exit("c", 1)] }),
    lost("PodLost", "Pod p ended without running its task to the end"),
  ],
  [
    "a task that cannot end",
    pod("Running", [], { spec: { containers: sidecar("task") } }),
    {
      ...failed("InvalidTemplate", expect.stringMatching(/^Container task has restartPolicy: Always/)),
      lingering: true,
    },
  ],
  ["an exit 0 to be confirmed", pod("Running", [exit("task", 0)]), { exitCode: 0, confirmBy: 50_000 }],
  ["also if it was never seen to run", pod("Pending", [exit("task", 0)]), { exitCode: 0, confirmBy: 50_000 }],
  ["or its node is out of reach", pod("Unknown", [exit("task", 0)]), { exitCode: 0, confirmBy: 50_000 }],
  ["nothing yet of another exit", pod("Running", [exit("task", 3)]), {}],
  [
    "an exit long before the node stopped the rest",
    pod("Failed", [exit("task", 0), exit("proxy", 1, { finishedAt: at(51) })], { reason: "Evicted" }),
    { verdict: "succeeded", exitCode: 0 },
  ],
  [
    "one within the same stop",
    pod("Failed", [exit("task", 0), exit("proxy", 1, { finishedAt: at(50) })], { reason: "Evicted" }),
    lost("Evicted", "Pod p was evicted"),
  ],
  [
    "scheduling gates",
    pod("Pending", [], scheduling("PodScheduled", "False", "SchedulingGated")),
    { suspended: true, why: because("SchedulingGated", expect.stringMatching(/^Pod p waits for admission/)) },
  ],
  [
    "no node",
    pod("Pending", [], scheduling("PodScheduled", "False", "Unschedulable")),
    { why: because("Unschedulable", "") },
  ],
  ["nothing of a pod that has one", pod("Pending", [], scheduling("PodScheduled", "True", "Old")), {}],
  ["or is not ready", pod("Pending", [], scheduling("Ready", "False", "ContainersNotReady")), {}],
  ["or is being made", pod("Pending", [waiting("ContainerCreating"), waiting("PodInitializing"), waiting()]), {}],
  ["or has no status yet", { ...pod(), status: undefined }, {}],
  [
    "a missing image",
    pod("Pending", [waiting("ErrImagePull", "Not found")]),
    { why: because("ErrImagePull", "Container task: Not found") },
  ],
])("a pod shows %s", (_name, given, want) => {
  const { verdict, why, exitCode, suspended, confirmBy, lingering } = observePod(given, ["task"]);
  expect({ verdict, why, exitCode, suspended, confirmBy, lingering }).toEqual({ lingering: false, ...want });
});

test("a task of two containers has no verdict until both have exited", () => {
  const statuses = [exit("a", 0), running("b")];
  expect(observePod(pod("Running", statuses), ["a", "b"])).toEqual({
    uid: "u",
    startedAt: 1000,
    ended: false,
    lingering: false,
    remark: "Container a has exited with code 0, and b has not ended",
  });
});

test.each([
  ["Never", "Container b has exited with code 3, and a has not ended"],
  ["OnFailure", undefined],
])("under %s, a container's failure is remarked on only if it is final", (restartPolicy, want) => {
  const given = pod("Running", [running("a"), exit("b", 3)], { spec: { restartPolicy } });
  expect(observePod(given, ["a", "b"]).remark).toBe(want);
});

const starved = (name) => exit(name, 137, { reason: "OOMKilled" });

test.each([
  ["the task", [starved("task")], { initContainerStatuses: [exit("init", 0)] }, ["task"]],
  ["an init container", [waiting("PodInitializing")], { initContainerStatuses: [starved("init")] }, ["init"]],
  ["not one of ours", [], { initContainerStatuses: [starved(PREPARE_CONTAINER)] }, undefined],
  ["nor one beside the task", [exit("task", 1), starved("proxy")], {}, undefined],
  ["nor any in a pod that was evicted", [starved("task")], { reason: "Evicted" }, undefined],
])("what ran out of memory in a failed pod: %s", (_name, statuses, others, want) => {
  expect(observePod(pod("Failed", statuses, others), ["task"]).outOfMemory).toEqual(want);
});

const collector = {
  waiting: { ...waiting("ErrImagePull", "Not found"), name: COLLECTOR_CONTAINER },
  running: running(COLLECTOR_CONTAINER),
  failed: exit(COLLECTOR_CONTAINER, 2),
};

test.each([
  ["a script has not started while its collector waits", launched, collector.waiting, undefined],
  ["it has once that runs", launched, collector.running, 1000],
  ["a task with no launcher does not wait for it", {}, collector.waiting, 1000],
])("%s", (_name, metadata, status, want) => {
  expect(observePod(pod("Running", [running("task"), status], { metadata }), ["task"]).startedAt).toBe(want);
});

test.each([
  [
    "fails a task that still runs, which must be stopped",
    pod("Running", [running("task"), collector.failed]),
    {
      verdict: "failed",
      why: because(
        "OutputLost",
        expect.stringMatching(/^Container errand-collector exited with code 2. The task was stopped/),
      ),
      lingering: true,
    },
  ],
  [
    "is not to blame in a pod that is being evicted",
    pod("Running", [running("task"), collector.failed], { reason: "Evicted" }),
    { ...lost("Evicted", "Pod p was evicted"), lingering: false },
  ],
  [
    "or in one that has ended",
    pod("Failed", [running("task"), collector.failed]),
    { ...lost("PodLost", "Pod p ended without running its task to the end"), lingering: false },
  ],
])("a collector that fails %s", (_name, given, want) => {
  expect(observePod(given, ["task"])).toMatchObject(want);
});

test.each([
  ["a success waits for a collector that has yet to start", "Running", 0, collector.waiting, { pending: true }],
  ["not for one that has no state", "Running", 0, { name: COLLECTOR_CONTAINER }, { verdict: "succeeded" }],
  ["a failure does not", "Running", 3, collector.waiting, { verdict: "failed" }],
  ["nor a success in a pod that has ended", "Failed", 0, collector.waiting, { verdict: "succeeded" }],
  [
    "a collector that runs is awaited",
    "Running",
    0,
    collector.running,
    { verdict: "succeeded", awaitsCollector: true },
  ],
  ["but not in a pod that has ended", "Failed", 0, collector.running, { verdict: "succeeded" }],
])("once a script has exited, %s", (_name, phase, exitCode, status, want) => {
  const given = pod(phase, [exit("task", exitCode), status], { metadata: launched });
  const { verdict, pending, awaitsCollector } = observePod(given, ["task"]);
  expect({ verdict, pending, awaitsCollector }).toEqual(want);
});

test.each([
  ["whole, up to 700 characters", "a".repeat(700), "a".repeat(700)],
  ["from a line's start, if one is near", `${"a".repeat(200)}\n${"b".repeat(600)}`, `…\n${"b".repeat(600)}`],
  ["or else from within a line", `${"a".repeat(200)}\n${"b".repeat(524)}`, `…${"a".repeat(175)}\n${"b".repeat(524)}`],
  ["but not from within a character", `😀${"b".repeat(699)}`, `…${"b".repeat(699)}`],
])("a termination message is kept %s", (_name, message, want) => {
  expect(observePod(pod("Failed", [exit("task", 1, { message })]), ["task"]).why.message).toBe(
    `Container task exited with code 1: ${want}`,
  );
});
