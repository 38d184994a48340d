import { describe, expect, test } from "vitest";
import { FINALIZER } from "../../model/marks.js";
import { NO_RETRY } from "../../model/plan.js";
import { decideCleanup } from "./cleanup.js";
import { decideProgress, NO_WORKLOADS } from "./decide.js";

const now = 100_000;
const plan = {
  workload: "Pod",
  indexes: 1,
  parallelism: 1,
  until: "AllSucceed",
  retry: NO_RETRY,
  timeouts: {},
  stopBy: "deadline",
  collect: "never",
};
const collecting = { ...plan, collect: "onSuccess" };
const attempt = { name: "pod", index: 0, number: 1, createdAt: now - 4000 };
const state = { phase: "Pending", start: { at: 0, ticket: 1, gates: [] }, attempts: [attempt] };
const object = { metadata: { uid: "u", namespace: "n", resourceVersion: "3" } };
const started = {
  ...NO_WORKLOADS,
  now,
  ticket: 7,
  object,
  run: { name: "r", createdAt: 0, state },
  controls: { gates: [] },
  plan,
  replies: {},
};

function podSeen(observation, metadata = {}) {
  const workload = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "pod", finalizers: [FINALIZER], ...metadata },
    spec: { nodeName: "node" },
  };
  return { workload, pods: [workload], observation: { uid: "p", startedAt: now - 1000, ended: false, ...observation } };
}
const seen = (...args) => new Map([["pod", podSeen(...args)]]);
const done = seen({ verdict: "succeeded", ended: true });
const refused = (final) => ({ createsRefused: new Map([["pod", { reason: "Refused", message: "", final }]]) });
const why = (reason) => ({ reason, message: "" });

function outline({ stages }) {
  const show = ({ kind, state, stop }) => (state ? `${state.phase}/${state.why.reason}` : (stop?.kind ?? kind));
  return stages.flat().map(show).join(" ");
}

test.each([
  ["creates a pod that it has named", {}, "Pending/Starting createWorkloads"],
  [
    "does not create one whose UID it remembers",
    { expected: new Map([["pod", { uid: "p", at: now }]]) },
    "Pending/Starting",
  ],
  ["says why a create was refused, and does not insist", { replies: refused(false) }, "Pending/Refused"],
  ["ends if the refusal is final", { replies: refused(true) }, "Pending/Ending"],
  ["follows its pod", { observed: seen() }, "Running/Running"],
  [
    "stores a cancel before it stops the pod",
    { observed: seen(), controls: { gates: [], cancelAt: 0 } },
    "Running/Ending deadline",
  ],
  ["finishes before it frees its gates", { observed: done }, "Succeeded/Succeeded releaseGates"],
  ["fails if its pod is gone", { gone: new Set(["pod"]) }, "Failed/PodDeleted releaseGates"],
  ["stores the verdict before the outputs", { observed: done, plan: collecting }, "Running/Saving saveOutputs"],
  [
    "opens the log of a pod that is being deleted",
    { observed: seen({ verdict: "succeeded" }, { deletionTimestamp: "t" }), plan: collecting },
    "followLog Running/Ending",
  ],
  [
    "says why a save is slow",
    { observed: done, plan: collecting, replies: { saveDelayed: why("Slow") } },
    "Running/Slow",
  ],
  [
    "succeeds once its outputs are stored",
    { observed: done, plan: collecting, replies: { saved: { stored: [] } } },
    "Succeeded/Succeeded releaseGates",
  ],
  [
    "fails if they cannot be",
    { observed: done, plan: collecting, replies: { saved: { stored: [], problem: why("OutputLost") } } },
    "Failed/OutputLost releaseGates",
  ],
])("a started run %s", (_name, given, want) => {
  expect(outline(decideProgress({ ...started, ...given }))).toBe(want);
});

test("a refused create is tried again after half the time that it has waited", () => {
  expect(decideProgress({ ...started, replies: refused(false) }).wakeAt).toBe(now + 2000);
});

describe("a finished run", () => {
  const finished = {
    now,
    object,
    run: { state: { attempts: [{ ...attempt, verdict: "stopped" }], finish: { at: now - 1000 } } },
    controls: {},
    finalizer: { name: FINALIZER, until: "recorded" },
    workloads: [],
    unrecorded: false,
  };
  const deleted = { metadata: { deletionTimestamp: "t" } };
  const untilDeleted = { name: "theirs", until: "deleted" };
  const notification = { id: "", time: "", channel: "", type: "", source: "", text: "" };
  const expired = { finalizer: undefined, controls: { ttlMs: 1000 } };

  test.each([
    ["loses its finalizer", {}, "removeFinalizer"],
    ["keeps it until its definition has recorded it", { unrecorded: true }, ""],
    ["keeps one that lasts until it is deleted", { finalizer: untilDeleted }, ""],
    [
      "deletes its pods first where its API says so",
      { finalizer: untilDeleted, object: deleted, workloads: [podSeen({ ended: true }, { finalizers: [] })] },
      "delete",
    ],
    ["stops a pod that appeared late", { finalizer: undefined, workloads: [podSeen()] }, "delete removeFinalizer"],
    ["is deleted after its time to live", expired, "delete"],
    ["is kept for a notification", { ...expired, object: { ...object, status: { outbox: [notification] } } }, ""],
  ])("%s", (_name, given, want) => {
    expect(outline(decideCleanup({ ...finished, ...given }))).toBe(`releaseGates ${want}`.trim());
  });
});
