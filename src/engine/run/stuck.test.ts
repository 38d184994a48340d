import { describe, expect, test } from "vitest";
import { attemptWith, because, startedStep } from "../../../test/support/engine.js";
import { successorOf } from "../triggers/successor.js";
import { stuckFrom } from "./stuck.js";

const waits = (reason, more = {}) => ({ name: "p", createdAt: 5, why: { reason, message: "" }, ...more });
const refused = (message) => waits("CreateRefused", { why: { reason: "CreateRefused", message } });
const withInit = (restartPolicy) => ({
  spec: { initContainers: [{ name: "init", restartPolicy }] },
  status: { initContainerStatuses: [{ name: "init", state: { running: {} } }] },
});

test.each([
  ["an image that cannot be pulled", [waits("ImagePullBackOff")], [], 5],
  ["an image's name", [waits("InvalidImageName")], [], 5],
  ["a config error", [waits("CreateContainerConfigError")], [], 5],
  ["a container that cannot be made", [waits("CreateContainerError")], [], 5],
  ["a registry that is down", [waits("RegistryUnavailable")], [], 5],
  ["a bad signature", [waits("SignatureValidationFailed")], [], 5],
  ["a pod with no status yet", [waits("ErrImagePull")], [{ spec: {} }], 5],
  ["no room, after a minute", [waits("Unschedulable")], [], 60_005],
  ["a missing service account", [refused('serviceaccount "db" not found')], [], 5],
  ["a retry after it never started", [waits("PendingTimeout", { verdict: "stopped", endedAt: 9 })], [], 5],
  [
    "not that retry's fresh pod",
    [waits("PendingTimeout", { verdict: "stopped", endedAt: 9 }), { createdAt: 9 }],
    [],
    undefined,
  ],
  ["not a quota", [refused("exceeded quota")], [], undefined],
  ["not a wait for admission", [waits("SchedulingGated", { notes: { held: true } })], [], undefined],
  ["not once another index has started", [waits("ErrImagePull"), { startedAt: 7 }], [], undefined],
  ["not once an init container has", [waits("ErrImagePull")], [withInit()], undefined],
  ["a sidecar is no work", [waits("ErrImagePull")], [withInit("Always")], 5],
])("stuck: %s", (_name, attempts, pods, want) => {
  expect(stuckFrom({ steps: [{ attempts }] }, { observed: new Map([["p", { pods, observation: {} }]]) })).toBe(want);
});

const inputs = (key, work = "a", edit = work) => ({ once: key && { key, edit }, revision: { parts: { work } } });
const started = (key, more = {}) => ({ trigger: {}, createdAt: 1, state: { claim: { inputs: inputs(key) } }, ...more });
const once = (key, more = {}) => ({ replacesStuckRuns: true, once: { key }, ...more });
const onChange = { replacesStuckRuns: true, onChange: {} };
const again = { name: "again", fromFile: "a.yaml", requestedBy: "ana", createdAt: 2, state: {} };
const fromFile = (more) => ({ ...again, name: "first", trigger: {}, createdAt: 1, ...more });

test.each([
  ["a new key", started("v1"), once("v2"), inputs("v2"), "key v2"],
  ["an edit under the same key", started("v1"), once("v1"), inputs("v1", "a", "edited"), "an edit"],
  ["a new revision", started(), onChange, inputs(undefined, "b"), "a new revision"],
  ["the same file again", fromFile(), onChange, undefined, "run again"],
  ["nothing new", started("v1"), once("v1"), inputs("v1"), undefined],
  ["a key that is done", started("v1"), once("v0"), inputs("v0"), undefined],
  ["a suspended errand", started("v1"), once("v2", { suspended: true }), inputs("v2"), undefined],
  ["a slot's run", started(undefined, { trigger: { slot: 1 } }), onChange, inputs(undefined, "b"), undefined],
  ["a run with other parameters", started(undefined, { state: {} }), onChange, inputs(undefined, "b"), undefined],
  ["someone else's file", fromFile({ requestedBy: "bo" }), onChange, undefined, undefined],
  ["another dialect", started(), { onChange: {} }, inputs(undefined, "b"), undefined],
])("successor: %s", (_name, run, definition, now, want) => {
  expect(successorOf(run, { definition, inputs: now, memory: { onceKeys: ["v0"] }, runs: [again] })).toBe(want);
});

describe("a run of two attempts", () => {
  const pulling = attemptWith(undefined, { why: because("ErrImagePull") });
  const second = (others) => attemptWith(undefined, { index: 1, ...others });
  const seen = (observation, initContainerStatuses) => [
    { observation: {}, pods: [] },
    {
      observation,
      pods: [{ spec: { initContainers: [{ name: "c", restartPolicy: "Always" }] }, status: { initContainerStatuses } }],
    },
  ];
  const sidecar = { name: "c", state: { running: {} } };

  test.each([
    ["is stuck if one is", second(), [], 1000],
    ["not if the other is held", second({ notes: { held: true } }), [], undefined],
    ["or has just started", second(), seen({ startedAt: 1 }), undefined],
    [
      "or has run an init container",
      second(),
      seen({}, [sidecar, { name: "i", state: { terminated: {} } }]),
      undefined,
    ],
    ["which a sidecar is not", second(), seen({}, [sidecar, { name: "i", state: { waiting: {} } }]), 1000],
  ])("%s", (_name, other, observed, want) => {
    expect(stuckFrom({ steps: [startedStep([pulling, other])] }, { observed: new Map(observed.entries()) })).toBe(want);
  });
});
