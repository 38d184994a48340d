import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { stopInEvents } from "./pod-events.js";

const at = (seconds) => new Date(seconds * 1000).toISOString();
const event = (reason, message, others) => ({
  reason,
  message,
  involvedObject: { name: "p", fieldPath: "spec.containers{task}" },
  source: { component: "kubelet" },
  firstTimestamp: at(10),
  lastTimestamp: at(20),
  ...others,
});
const pod = ({ restartCount = 0, started = 5, finished = 30 } = {}) => ({
  status: {
    containerStatuses: [
      { name: "proxy", restartCount: 9 },
      { name: "logger", state: { running: {} } },
      { name: "task", restartCount, state: { terminated: { startedAt: at(started), finishedAt: at(finished) } } },
    ],
  },
});
const unhealthy = (count) => event("Unhealthy", "Liveness probe failed", { count });
const killing = event("Killing", "Stopping container task");
const stopped = because("PodLost", "The kubelet stopped container task, so its exit 0 is no success");
const usedUp = because(
  "ProbeFailed",
  expect.stringMatching(/^Container task failed its liveness probe until the kubelet stopped sending/),
);

test.each([
  ["an eviction", [event("Evicted", "Over its limit")], pod(), because("Evicted", "Pod p was evicted: Over its limit")],
  ["a kill", [killing], pod({ started: 20 }), stopped],
  [
    "a kill by a probe",
    [unhealthy(3), killing],
    pod(),
    because("ProbeFailed", "Container task failed its liveness probe and was killed, so its exit 0 is no success"),
  ],
  ["a kill since the last restart", [killing], pod({ restartCount: 1, started: 19 }), stopped],
  ["none from before it", [killing], pod({ restartCount: 1, started: 20 }), undefined],
  ["a kill in a pod that reports no container", [killing], { status: {} }, stopped],
  ["a kill in a pod that is gone", [event("Killing")], undefined, stopped],
  [
    "none that a restart followed",
    [event("Killing", "Container task will be restarted"), unhealthy(25)],
    undefined,
    undefined,
  ],
  [
    "a probe that used up the Events",
    [unhealthy(25), event("Scheduled", "", { source: { component: "scheduler" } })],
    pod(),
    usedUp,
  ],
  [
    "the same, beside an Event with no source",
    [unhealthy(25), event("Scheduled", "", { source: undefined })],
    pod(),
    usedUp,
  ],
  ["the same, with one more each 5 minutes", [unhealthy(27)], pod({ finished: 610 }), usedUp],
  ["none while some are left", [unhealthy(24)], pod(), undefined],
  ["none where something else used them up", [event("Pulled", "", { count: 25 })], pod(), undefined],
])("Events show %s", (_name, events, given, want) => {
  expect(stopInEvents(events, given, ["task"])).toEqual(want);
});
