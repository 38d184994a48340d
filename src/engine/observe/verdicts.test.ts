/** Every way in which a pod or a Job ends or is held, as the statuses that Kubernetes writes one after another. */
import { expect, test } from "vitest";
import { NO_RETRY } from "../../model/plan.js";
import { rulesOf } from "../run/kinds/workload.js";
import { advance } from "../run/progress.js";
import { recall } from "../run/workload.js";
import { observeJob } from "./job.js";
import { observePod } from "./pod.js";

const at = (seconds) => new Date(seconds * 1000).toISOString();

const up = (name = "task", since = 1) => ({ name, state: { running: { startedAt: at(since) } } });
const exit = (exitCode, { name = "task", when = 10, reason = exitCode ? "Error" : "Completed" } = {}) => ({
  name,
  state: { terminated: { exitCode, reason, startedAt: at(1), finishedAt: at(when) } },
});
const target = (reason, when, type = "DisruptionTarget") => ({
  conditions: [{ type, status: "True", reason, lastTransitionTime: at(when) }],
});
const unscheduled = (reason) => ({ conditions: [{ type: "PodScheduled", status: "False", reason }] });
const deleted = (when) => ({ deletionTimestamp: at(when + 30), deletionGracePeriodSeconds: 30, generation: 2 });
const removed = (when) => ({ deletionTimestamp: at(when), deletionGracePeriodSeconds: 0, generation: 2 });

const pod = (phase, containerStatuses = [], { metadata, spec, ...status } = {}) => ({
  metadata: { name: "p", uid: "u", generation: 1, creationTimestamp: at(0), ...metadata },
  spec: { nodeName: "node", restartPolicy: "Never", terminationGracePeriodSeconds: 30, containers: [], ...spec },
  status: { phase, containerStatuses, ...status },
});
const job = (pods, { metadata, spec, ...status } = {}) => ({
  job: { metadata: { name: "j", uid: "u", ...metadata }, spec: { completions: 1, ...spec }, status },
  pods,
});

const running = pod("Running", [up()]);
/** What the kubelet shows first after any exit, whether or not it sent the signal. */
const closing = pod("Running", [exit(0)]);
const done = pod("Succeeded", [exit(0)]);
const byKubelet = target("TerminationByKubelet", 11);
const shutDown = pod("Succeeded", [exit(0)], { reason: "Terminated", ...byKubelet });
const takenAway = (reason, type) => pod("Succeeded", [exit(0)], { metadata: deleted(9), ...target(reason, 9, type) });
const gated = pod("Pending", [], { spec: { nodeName: undefined }, ...unscheduled("SchedulingGated") });
const noRoom = pod("Pending", [], { spec: { nodeName: undefined }, ...unscheduled("Unschedulable") });
const proxy = up("proxy");
const collector = {
  spec: { initContainers: [{ name: "c", restartPolicy: "Always" }] },
  initContainerStatuses: [up("c")],
};

const script = (metadata) => ({ metadata: { annotations: { "errand.dev/launcher": "task" }, ...metadata } });
const beside = up("errand-collector");
const unpulled = { name: "errand-collector", state: { waiting: { reason: "ImagePullBackOff" } } };

const own = (restartPolicy, ...restartPolicyRules) => ({
  spec: { containers: [{ name: "task", restartPolicy, restartPolicyRules }] },
});
const rule = (action, operator, ...values) => ({ action, exitCodes: { operator, values } });

const complete = { conditions: [{ type: "Complete", status: "True" }], completionTime: at(12), succeeded: 1 };
const suspended = { spec: { suspend: true } };
const managed = { spec: { managedBy: "kueue.x-k8s.io/multikueue" } };

/** A number sets the clock, in seconds. From "cancel" on, the run is asked to end. */
const WAYS = {
  "an exit 0": [[running, closing, done], "succeeded"],
  "an exit 0 that the node has yet to explain": [[running, closing], "open"],
  "an exit 3": [[pod("Running", [exit(3)]), pod("Failed", [exit(3)])], "failed Error"],
  "out of memory": [[pod("Failed", [exit(137, { reason: "OOMKilled" })])], "failed OOMKilled"],
  "a child out of memory": [[pod("Succeeded", [exit(0, { reason: "OOMKilled" })])], "failed OOMKilled"],
  "a liveness probe's kill": [[running, pod("Failed", [exit(143)])], "failed Error"],

  "a script's exit 0, at once": [[pod("Running", [exit(0)], script())], "succeeded"],
  "a script's exit 0 as its pod is deleted": [[pod("Running", [exit(0)], script(deleted(9)))], "succeeded"],
  "a script's exit 143, which the node has yet to explain": [[pod("Running", [exit(143)], script())], "open"],
  "a script whose child ran out of memory": [
    [pod("Succeeded", [exit(0, { reason: "OOMKilled" })], script())],
    "failed OOMKilled",
  ],
  "an exit 0 beside the collector": [[pod("Running", [exit(0), beside])], "succeeded"],
  "an exit 0 before the collector can start": [[pod("Pending", [exit(0), unpulled])], "open ImagePullBackOff"],
  "a collector that fails first": [[pod("Running", [up(), exit(1, { name: beside.name })])], "failed OutputLost"],
  "a collector that is seen to end first": [[pod("Running", [up(), exit(0, { name: beside.name })], script())], "open"],

  "a shutdown, with exit 0": [[running, closing, shutDown], "lost NodeShutdown"],
  "a shutdown, with exit 143": [
    [pod("Running", [exit(143)]), pod("Failed", [exit(143)], { reason: "Terminated", ...byKubelet })],
    "lost NodeShutdown",
  ],
  "a shutdown without the condition": [[pod("Succeeded", [exit(0)], { reason: "Terminated" })], "lost NodeShutdown"],
  "a shutdown with a native sidecar": [[pod("Running", [exit(0)], collector), shutDown], "lost NodeShutdown"],
  "a shutdown with an injected one": [
    [
      pod("Running", [exit(0), exit(0, { name: "proxy", when: 15 })]),
      pod("Succeeded", [exit(0), exit(0, { name: "proxy", when: 15 })], target("TerminationByKubelet", 16)),
    ],
    "lost Evicted",
  ],
  "a shutdown that refuses the pod": [[pod("Failed", [], { reason: "NodeShutdown" })], "lost NodeShutdown"],
  pressure: [[pod("Failed", [exit(137)], { reason: "Evicted", ...byKubelet })], "lost Evicted"],
  "pressure, with exit 0 and no reason": [[closing, pod("Succeeded", [exit(0)], byKubelet)], "lost Evicted"],
  "a storage limit": [[running, pod("Failed", [exit(137)], { reason: "Evicted" })], "lost Evicted"],
  "a critical pod": [[closing, pod("Failed", [exit(0)], { reason: "Preempting", ...byKubelet })], "lost Preempted"],
  "a deadline, with exit 0": [
    [closing, pod("Failed", [exit(0)], { reason: "DeadlineExceeded" })],
    "failed DeadlineExceeded",
  ],
  ...Object.fromEntries(
    ["OutOfcpu", "NodeAffinity", "UnexpectedAdmissionError"].map((reason) => [
      `a node's refusal: ${reason}`,
      [[pod("Failed", [], { reason })], `failed ${reason}`],
    ]),
  ),

  "the scheduler's preemption": [[running, takenAway("PreemptionByScheduler")], "lost Preempted"],
  ...Object.fromEntries(
    ["WorkloadEvictedDueToPreempted", "WorkloadEvicted", "StoppedByKueue"].map((reason) => [
      `Kueue's ${reason}`,
      [[running, takenAway(reason, "TerminationTarget")], "lost Preempted"],
    ]),
  ),
  "the deletion of Kueue's Workload": [[running, takenAway("WorkloadDeleted", "TerminationTarget")], "lost PodDeleted"],
  "a taint": [[running, takenAway("DeletionByTaintManager")], "lost Evicted"],
  "a drain": [[running, takenAway("EvictionByEvictionAPI")], "lost Evicted"],
  "a drain that was only announced": [[pod("Running", [up()], target("EvictionByEvictionAPI", 5))], "open"],
  "a deletion": [[running, pod("Running", [exit(0)], { metadata: deleted(9) })], "lost PodDeleted"],
  "a lost node": [[running, 400, pod("Failed", [up()], target("DeletionByPodGC", 400))], "lost Evicted"],
  "a node lost before it explained an exit 0": [
    [closing, 400, pod("Failed", [exit(0)], target("DeletionByPodGC", 400))],
    "lost PodLost",
  ],
  "a container that the node cannot find": [
    [running, pod("Failed", [exit(137, { reason: "ContainerStatusUnknown", when: 0 })])],
    "lost ContainerStatusUnknown",
  ],

  "a success, then a deletion in the same second": [
    [
      closing,
      pod("Running", [exit(0)], { metadata: deleted(10) }),
      pod("Succeeded", [exit(0)], { metadata: removed(11), observedGeneration: 2 }),
    ],
    "succeeded",
  ],
  "an exit 0 and a deletion, first seen together": [
    [running, pod("Succeeded", [exit(0)], { metadata: removed(11), observedGeneration: 2 })],
    "lost PodDeleted",
  ],
  "an exit 0, a deletion, and then word of a shutdown": [
    [closing, { ...shutDown, metadata: { ...shutDown.metadata, ...deleted(10) } }],
    "lost NodeShutdown",
  ],
  "a success, and a drain long after": [
    [99, pod("Succeeded", [exit(0)], { metadata: removed(90), ...target("EvictionByEvictionAPI", 90) })],
    "succeeded",
  ],
  "a success beside an injected sidecar, then a shutdown": [[pod("Running", [exit(0), proxy]), shutDown], "succeeded"],
  "the same, first seen long after": [
    [999, pod("Failed", [exit(0), exit(143, { name: "proxy", when: 900 })], { reason: "Terminated" })],
    "succeeded",
  ],
  "a success, then a cancel": [[closing, "cancel", closing, done], "succeeded"],
  "an exit 0 on a silent node, then a cancel": [[closing, "cancel", 99, closing], "stopped Canceled"],

  "a failed init container with its own policy": [
    [
      pod("Failed", [], {
        spec: { initContainers: [{ name: "init", restartPolicy: "Never" }] },
        initContainerStatuses: [exit(5, { name: "init" })],
      }),
    ],
    "failed Error",
  ],
  "a failed native sidecar": [
    [pod("Succeeded", [exit(0)], { ...collector, initContainerStatuses: [exit(1, { name: "c" })] })],
    "succeeded",
  ],
  "a failed injected sidecar": [[pod("Failed", [exit(0), exit(1, { name: "proxy" })])], "succeeded"],
  "a container's OnFailure": [[pod("Running", [exit(1), proxy], own("OnFailure")), running, done], "succeeded"],
  "a container's Never in a pod's OnFailure": [
    [pod("Running", [exit(1), proxy], { spec: { ...own("Never").spec, restartPolicy: "OnFailure" } })],
    "failed Error",
  ],
  "a task's Always": [[pod("Running", [exit(0)], own("Always"))], "failed InvalidTemplate"],
  "a rule that matches": [[pod("Running", [exit(42), proxy], own("Never", rule("Restart", "In", 42)))], "open"],
  "a rule that does not": [[pod("Running", [exit(1), proxy], own("Never", rule("Restart", "In", 42)))], "failed Error"],
  "a rule that restarts on 0": [[pod("Running", [exit(0), proxy], own("Never", rule("Restart", "NotIn", 1)))], "open"],
  "a sidecar's rule that restarts all": [
    [
      pod("Running", [exit(0), proxy], {
        spec: { initContainers: [{ name: "c", restartPolicyRules: [rule("RestartAllContainers", "In", 88)] }] },
        initContainerStatuses: [exit(88, { name: "c" })],
      }),
    ],
    "open",
  ],
  "a restart after an exit 0, then a deletion": [
    [closing, running, pod("Succeeded", [exit(0)], { metadata: deleted(9) })],
    "lost PodDeleted",
  ],

  "no room": [[noRoom, 1000, noRoom], "stopped PendingTimeout"],
  "a gate": [[gated, 5000, gated], "open SchedulingGated"],
  "a gate, then no room": [[gated, 5000, noRoom, 5999, noRoom], "open Unschedulable"],
  "a gate, then no room for too long": [[gated, 5000, noRoom, 6000, noRoom], "stopped PendingTimeout"],
  "a gate, then too long a run": [[gated, 7000, pod("Running", [up("task", 5000)])], "stopped AttemptTimeout"],

  "a Job that is complete": [[job([running]), job([done], complete)], "succeeded"],
  "a Job whose pod was cleaned up": [[job([running]), job([], complete)], "succeeded"],
  "a Job removed as it completes": [
    [job([pod("Succeeded", [exit(0)], { metadata: removed(11) })], { ...complete, metadata: removed(12) })],
    "succeeded",
  ],
  "a Job completed by a shutdown": [[job([shutDown], complete)], "lost NodeShutdown"],
  "the same, with its pod's news late": [[job([closing], complete), job([shutDown], complete)], "lost NodeShutdown"],
  "a Job completed by a drain, with its pod gone": [
    [job([takenAway("EvictionByEvictionAPI")]), job([]), job([], complete)],
    "lost Evicted",
  ],
  "a Job that replaced a drained pod": [
    [job([takenAway("EvictionByEvictionAPI")]), job([running]), job([], complete)],
    "succeeded",
  ],
  "a Job with one of two completions cut short": [
    [job([done, shutDown], { ...complete, succeeded: 2, spec: { completions: 2 } })],
    "lost NodeShutdown",
  ],
  "a Job with a gated pod": [[job([gated]), 5000, job([gated])], "open SchedulingGated"],
  "a Job suspended again": [[job([running]), job([], suspended), 5000, job([], suspended)], "open JobSuspended"],
  "a Job resumed": [[job([running]), job([], suspended), 5000, job([]), 6999, job([running])], "open"],
  "a Job resumed that runs too long": [
    [job([running]), job([], suspended), 5000, job([]), 7000, job([running])],
    "stopped AttemptTimeout",
  ],
  "a Job suspended and resumed unseen": [[job([running]), 5000, job([], { startTime: at(4900) })], "open"],
  "a Job that waits for its manager": [[5000, job([], managed)], "open JobManagedElsewhere"],
  "a Job that runs elsewhere": [[job([], managed), 6500, job([], { ...managed, startTime: at(5000) })], "open"],
  "a Job that completes elsewhere": [[job([], managed), job([], { ...managed, ...complete })], "succeeded"],
};

const timeouts = { pendingMs: 1_000_000, attemptMs: 2_000_000 };
const plan = { kind: "Pod", indexes: 1, parallelism: 1, until: "AllSucceed", retry: NO_RETRY, timeouts };
const canceled = { outcome: "Canceled", why: { reason: "Canceled", message: "" } };

test.each(Object.entries(WAYS))("%s", (_name, [steps, want]) => {
  let state = { start: { at: 0 }, attempts: [{ index: 0, number: 1, name: "p", createdAt: 0 }] };
  const facts = { now: 12_000, plan: rulesOf(plan) };
  for (const step of steps) {
    if (typeof step === "number") facts.now = step * 1000;
    else if (step === "cancel") facts.interrupt = canceled;
    else {
      const seen = step.job ? observeJob(step.job, step.pods, ["task"]) : observePod(step, ["task"]);
      // Only what is stored reaches the next step, as after a restart.
      state = JSON.parse(
        JSON.stringify(advance(state, { ...facts, sighting: (attempt) => recall(attempt, seen, facts.now) }).state),
      );
    }
  }
  const [{ verdict = "open", why }] = state.attempts;
  expect([verdict, why?.reason].join(" ").trim()).toBe(want);
  expect(state.ending?.outcome === "Succeeded").toBe(want === "succeeded");
});

const toldOfEnd = { metadata: { annotations: { "errand.dev/task-ended": at(10) } } };

test.each([
  ["a script that exited 0", pod("Running", [exit(0)], script()), true],
  ["a script whose collector runs", pod("Running", [exit(0), beside], script()), false],
  ["a script with a native sidecar", pod("Running", [exit(0)], { ...collector, ...script() }), false],
  ["a template", closing, false],
  ["a template whose collector was told", pod("Running", [exit(0), exit(0, { name: beside.name })], toldOfEnd), true],
])("whether a pod has ended before its final phase: %s", (_name, given, ended) => {
  expect(observePod(given, ["task"]).ended).toBe(ended);
});
