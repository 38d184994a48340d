import { expect, test } from "vitest";
import { attemptWith, because, finishedRun, observedPod, startedStep } from "../../../test/support/engine.js";
import { decideCleanup } from "./cleanup.js";

const recorded = { finalizer: { name: "f", until: "recorded" } };
const owning = { finalizer: { name: "f", until: "deleted" } };
const deletion = { deletionTimestamp: "2030-01-01T00:00:00Z" };
const deleted = { object: { metadata: { name: "run", ...deletion } } };
const pod = (...given) => ({ workloads: [observedPod("p0-1", ...given)[1]] });
const after = (attempts, why) => ({
  run: finishedRun(1, "Failed", {
    state: { why, steps: [startedStep([attemptWith("stopped", { index: 1 }), ...attempts])] },
  }),
});
const spent = { spentWorkspace: { claim: "c" }, spentConfig: [{ name: "s" }], release: {} };
const unguarded = { metadata: { finalizers: [] } };

test.each([
  [
    "lets go of its gates, its pods and itself, in that order",
    { ...recorded, ...pod({ ended: true }) },
    "removeFinalizer p0-1, removeFinalizer run",
  ],
  [
    "and of what only it needed",
    { ...recorded, controls: spent },
    "deleteConfig, write, deleteWorkspace, removeFinalizer run",
  ],
  [
    "keeps its finalizer and workspace until it is recorded",
    { ...recorded, unrecorded: true, controls: spent },
    "deleteConfig, write",
  ],
  ["or archived", { ...recorded, unarchived: { finalizer: true } }, ""],
  ["keeps its pods while a create is unanswered", { ...recorded, ...pod({ ended: true }), isCalling: true }, ""],
  ["but goes if it has none", { ...recorded, isCalling: true }, "removeFinalizer run"],
  [
    "stops a pod that landed after its attempt was stopped",
    { ...pod({}, unguarded), ...after([attemptWith("stopped")]) },
    "stopWorkload delete",
  ],
  ["once", { ...pod({}, { metadata: { finalizers: [], ...deletion } }), ...after([attemptWith("stopped")]) }, ""],
  ["unless it has ended", { ...pod({ ended: true }, unguarded), ...after([attemptWith("stopped")]) }, ""],
  [
    "ends the collector of any late pod",
    { ...pod({ awaitsCollector: true }, unguarded), ...after([]) },
    "stopWorkload tellCollector",
  ],
  ["leaves any other to wind down", { ...pod({}, unguarded), ...after([attemptWith("failed")]) }, ""],
  ["and one that it does not list", { ...pod({}, unguarded), ...after([]) }, ""],
  [
    "unless its status had no room for the list",
    { ...pod({}, unguarded), ...after([], because("StatusRefused")) },
    "stopWorkload delete",
  ],
  [
    "leaves its pods to the garbage collector",
    { ...recorded, ...deleted, ...pod({ ended: true }, unguarded) },
    "removeFinalizer run",
  ],
  ["or, where its API promises that, stays until it is deleted", { ...owning, ...pod({ ended: true }, unguarded) }, ""],
  ["also with no pods", owning, ""],
  ["then deletes them", { ...owning, ...deleted, ...pod({ ended: true }, unguarded) }, "delete p0-1 urgently"],
  [
    "once their logs are archived",
    { ...owning, ...deleted, ...pod({ ended: true }, unguarded), unarchived: { finalizer: true } },
    "",
  ],
  [
    "waits for them",
    { ...owning, ...deleted, ...pod({ ended: true }, { metadata: { finalizers: [], ...deletion } }) },
    "",
  ],
  ["and goes last", { ...owning, ...deleted }, "removeFinalizer run"],
  ["waits for its time to live", { controls: { ttlMs: 1001 } }, "", 3001],
  ["then deletes itself", { ...recorded, controls: { ttlMs: 1000 } }, "removeFinalizer run, delete run"],
  ["but not twice", { ...deleted, controls: { ttlMs: 0 } }, ""],
  ["or before it is archived", { controls: { ttlMs: 0 }, unarchived: { pruning: true } }, ""],
])("a finished run %s", (_name, given, want, wakeAt = undefined) => {
  const facts = {
    now: 3000,
    object: { metadata: { name: "run" } },
    run: finishedRun(1, "Failed"),
    controls: {},
    workloads: [],
  };
  const decision = decideCleanup({ ...facts, ...given });
  const [first, ...rest] = decision.stages.flat();
  const show = ({ kind, object, stop, urgent }) =>
    [kind, object?.metadata.name, stop?.kind, urgent && "urgently"].filter(Boolean).join(" ");
  expect([first, rest.map(show).join(", "), decision.wakeAt]).toEqual([{ kind: "releaseGates" }, want, wakeAt]);
});
