import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { jobSettled, observeJob } from "./job.js";

const at = (seconds) => new Date(seconds * 1000).toISOString();
const pod = (phase, state, { created = 0, metadata, others = [], spec, ...status } = {}) => ({
  metadata: { name: "p", creationTimestamp: at(created), ...metadata },
  spec: { nodeName: "node", restartPolicy: "Never", containers: [], ...spec },
  status: { phase, containerStatuses: [{ name: "task", state }, ...others], ...status },
});
const exit = (exitCode) => ({ terminated: { exitCode, startedAt: at(2), finishedAt: at(10) } });
const running = pod("Running", { running: { startedAt: at(2) } });
const pulling = (created, message) => pod("Pending", { waiting: { reason: "ErrImagePull", message } }, { created });
const gated = pod("Pending", undefined, {
  spec: { nodeName: undefined },
  conditions: [{ type: "PodScheduled", status: "False", reason: "SchedulingGated" }],
});
const [done, broken] = [pod("Succeeded", exit(0)), pod("Failed", exit(3))];
const evicted = pod("Succeeded", exit(0), { reason: "Evicted" });
const deletedEarly = pod("Succeeded", exit(0), { metadata: { deletionTimestamp: at(9) } });
const proxied = (exitCode) => pod("Running", exit(exitCode), { others: [{ name: "proxy", state: { running: {} } }] });
const condition = (type, others) => ({
  conditions: [{ type, status: "True", lastTransitionTime: at(11), message: "Gave up", ...others }],
});
const complete = (others) => ({ ...condition("Complete"), completionTime: at(12), ...others });
const deleted = (seconds) => ({ metadata: { deletionTimestamp: at(seconds) } });
const succeeded = { verdict: "succeeded", exitCode: 0 };
const managed = { spec: { managedBy: "other" } };

test.each([
  ["Complete", true],
  ["Failed", true],
  ["FailureTarget", false],
])("whether a Job that is %s has settled", (type, want) => {
  expect(jobSettled({ status: condition(type) })).toBe(want);
});

test.each([
  [
    "its newest pod's obstacle",
    {},
    [pulling(1, "old"), pulling(3, "new"), pulling(2, "old")],
    { why: because("ErrImagePull", "Container task: new") },
  ],
  ["its pod's start", { ...managed, startTime: at(1) }, [running], { startedAt: 2000 }],
  ["its own, if its pods are elsewhere", { ...managed, startTime: at(1) }, [], { startedAt: 1000 }],
  [
    "none before a pod of this cluster",
    { spec: { managedBy: "kubernetes.io/job-controller" }, startTime: at(1) },
    [],
    { startedAt: undefined },
  ],
  [
    "who is to admit it",
    managed,
    [],
    { suspended: true, why: because("JobManagedElsewhere", "Job j waits for admission by other") },
  ],
  ["not once it has a pod", managed, [running], { suspended: undefined }],
  [
    "a suspension",
    { spec: { suspend: true } },
    [],
    { suspended: true, why: because("JobSuspended", expect.stringMatching(/^Job j is suspended/)) },
  ],
  ["that its live pods are gated", {}, [broken, gated], { suspended: true }],
  ["not while one runs", {}, [running, gated], { suspended: undefined }],
  ["even if the gated one is the newest", {}, [gated, running], { suspended: undefined }],
  [
    "a success that its pods bear out",
    complete(),
    [evicted, done],
    { ...succeeded, endedAt: 12_000, unwitnessed: undefined },
  ],
  ["one that is about to be declared", condition("SuccessCriteriaMet"), [done], { ...succeeded, endedAt: 11_000 }],
  [
    "one of fewer pods than asked for, by a success policy",
    complete({ spec: { completions: 3 }, succeeded: 1 }),
    [done, evicted],
    succeeded,
  ],
  [
    "one of any pod, in a work queue",
    complete({ spec: { completions: undefined }, succeeded: 2 }),
    [done, evicted],
    succeeded,
  ],
  ["one of a pod that reports only its phase", complete(), [{ ...done, status: { phase: "Succeeded" } }], succeeded],
  ["none that they do not", complete({ spec: { completions: 2 } }), [done, evicted], { verdict: "lost" }],
  ["none yet, while a pod is seen to run", complete(), [running], { verdict: undefined, confirmBy: 42_000 }],
  ["a success whose pod went with it", complete(deleted(12)), [deletedEarly], succeeded],
  ["none whose pod went before", complete(deleted(11)), [deletedEarly], { verdict: "lost" }],
  ["or was evicted", complete(deleted(12)), [evicted], { verdict: "lost" }],
  [
    "a failed pod's words",
    condition("Failed"),
    [pulling(5, "x"), broken],
    { verdict: "failed", exitCode: 3, why: because("JobFailed", "Gave up. Container task exited with code 3") },
  ],
  [
    "or else a stuck one's",
    condition("Failed"),
    [evicted, running, pulling(0, "x")],
    { why: because("JobFailed", "Gave up. Container task: x"), unexplained: false },
  ],
  ["a success beside an injected sidecar", {}, [proxied(0)], { ...succeeded, lingering: true }],
  ["not a failure", {}, [proxied(3)], { verdict: undefined }],
  ["nor one of several pods", { spec: { parallelism: 2 } }, [proxied(0)], { verdict: undefined }],
  ["an end at its deletion, if it has no pod", deleted(20), [], { ended: true }],
  ["none while it counts a pod that is not seen", { ...deleted(20), active: 1 }, [], { ended: false }],
  ["or one that terminates", { ...deleted(20), terminating: 1 }, [], { ended: false }],
  ["unless that is in another cluster", { ...deleted(20), ...managed, active: 1 }, [], { ended: true }],
  [
    "none while the garbage collector may know of one",
    { metadata: { deletionTimestamp: at(20), finalizers: ["foregroundDeletion"] } },
    [],
    { ended: false },
  ],
  ["an end once the pod that it counts has ended", { ...deleted(20), active: 1 }, [broken], { ended: true }],
  ["a success before its deletion", deleted(20), [done], succeeded],
  [
    "a deletion before any",
    deleted(20),
    [running],
    { verdict: "lost", why: because("JobDeleted", "Job j was deleted before it had finished") },
  ],
  [
    "a task that cannot end",
    {},
    [pod("Running", undefined, { spec: { containers: [{ name: "task", restartPolicy: "Always" }] } })],
    { verdict: "failed", why: { reason: "InvalidTemplate" }, lingering: true },
  ],
  [
    "doubt of a pod that it counts",
    { spec: { completions: 3 } },
    [broken, done, evicted],
    { doubt: { reason: "Evicted" } },
  ],
])("a Job shows %s", (_name, { metadata, spec, ...status }, pods, want) => {
  const job = { metadata: { name: "j", ...metadata }, spec: { completions: 1, ...spec }, status };
  const blank = { verdict: undefined, suspended: undefined, unwitnessed: undefined };
  expect({ ...blank, ...observeJob(job, pods, ["task"]) }).toMatchObject(want);
});

test("a Job that has no status yet waits for its manager", () => {
  expect(observeJob({ metadata: { name: "j" }, ...managed }, [], ["task"]).why.reason).toBe("JobManagedElsewhere");
});
