import { expect, test } from "vitest";
import { singleStep } from "../../model/pipeline.js";
import { NO_RETRY } from "../../model/plan.js";
import { decideAdmission } from "./decide.js";

const now = 100_000;
const lock = { key: "lock/db", label: "lock db", reason: "WaitingForLock", limit: 1, whenFull: "wait" };
const plan = { workload: "Pod", indexes: 1, parallelism: 1, until: "AllSucceed", retry: NO_RETRY, timeouts: {} };
const run = { name: "r", createdAt: now - 5000, trigger: { at: 0 }, state: { phase: "Queued", steps: [] } };
const free = {
  holders: new Set(),
  waiters: [],
  contenders: [],
  replacers: [],
  orphanedWorkloads: new Map(),
  inheritedJobs: new Map(),
};
const held = { ...free, holders: new Set([{ name: "other", rank: [0, 0] }]) };
const ready = {
  policies: [],
  nextTurn: 1,
  now,
  logicalTime: 7,
  object: { metadata: { uid: "u", namespace: "n", resourceVersion: "3" } },
  run,
  controls: { gates: [lock] },
  reading: { kind: "ok", value: { work: "w", counts: true, pipeline: singleStep(plan), nameOf: () => "pod" } },
  queueAt: () => free,
  replies: {},
  calls: new Map(),
};
const why = (reason) => ({ reason, message: "" });
const inDoubt = (gates) => ({ state: "holding", reservedFor: "3", gates, arrival: 3 });
const amendDenied = (ms) => ({
  reading: { kind: "patchFirst" },
  replies: { amendDenied: { ...why("Denied"), since: now - ms } },
});
const statusDenied = (unansweredAt) => ({
  place: inDoubt([lock]),
  replies: { statusDenied: { since: now, unansweredAt } },
});

/** The place that it takes, then each action; a status write is shown as its phase and reason. */
function outline({ place, stages }) {
  const show = ({ kind, state }) => (state ? `${state.phase}/${state.why.reason}` : kind);
  return [place?.state ?? "-", ...stages.flat().map(show)].join(" ");
}

test.each([
  ["starts at free gates", {}, "holding Pending/Starting createWorkloads"],
  ["gets its finalizer beside its pod", { adoption: {} }, "holding Pending/Starting createWorkloads adopt"],
  ["waits at a full gate", { queueAt: () => held }, "ready Queued/WaitingForLock"],
  [
    "lets others pass while it lacks an input",
    { reading: { kind: "wait", why: why("Input") } },
    "blocked Queued/Input",
  ],
  ["waits for its upstreams before its gates", { hold: why("Up"), queueAt: () => held }, "blocked Queued/Up"],
  ["waits for its time first", { run: { ...run, startAfter: now + 1 }, hold: why("Up") }, "blocked Queued/NotYetDue"],
  [
    "gives up after its time in the queue",
    { queueAt: () => held, controls: { gates: [lock], queuedTimeoutMs: 5000 } },
    "ready Failed/QueuedTimeout releaseGates",
  ],
  [
    "is canceled rather than failed",
    { controls: { gates: [], cancelAt: 0 }, reading: { kind: "invalid", why: why("Bad") } },
    "- Canceled/Canceled releaseGates",
  ],
  [
    "gets its finalizer before it ends",
    { adoption: {}, reading: { kind: "invalid", why: why("Bad") } },
    "- adopt Failed/Bad releaseGates",
  ],
  ["is skipped once its key is done", { needless: true }, "- Skipped/AlreadyServed releaseGates"],
  ["is completed first", { reading: { kind: "patchFirst" } }, "- amend"],
  [
    "fails if it cannot be completed",
    { reading: { kind: "patchFirst" }, replies: { amendRefused: why("InvalidSpec") } },
    "- Failed/InvalidSpec releaseGates",
  ],
  ["lets others pass while that is denied", amendDenied(299_000), "blocked Queued/Denied"],
  ["can be canceled meanwhile", { ...amendDenied(0), controls: { cancelAt: 0 } }, "- Canceled/Canceled releaseGates"],
  ["fails once it has been denied for 5 minutes", amendDenied(300_000), "- Failed/Denied releaseGates"],
  ["fails if its start will not fit", { replies: { statusRefused: why("Large") } }, "- Failed/Large releaseGates"],
  ["lets others pass while its start is denied", statusDenied(undefined), "blocked"],
  ["does not while an earlier start can still land", statusDenied(now - 60_000), "holding"],
  ["is left to another install", { reading: { kind: "ignore" } }, "- releaseGates"],
  [
    "repeats a start that is in doubt",
    { place: inDoubt([lock]), queueAt: () => held },
    "holding Pending/Starting createWorkloads",
  ],
  ["does not carry a start in doubt over to a new lock", { place: inDoubt([]) }, "holding Queued/Readmitting"],
  [
    "keeps the gates of a start in doubt while it waits",
    { place: inDoubt([lock]), hold: why("Up") },
    "holding Queued/Up",
  ],
])("a queued run %s", (_name, given, want) => {
  expect(outline(decideAdmission({ ...ready, ...given }))).toBe(want);
});

test("one write holds the work, the gates, the claim and the first attempt", () => {
  const inputs = { revision: { keyId: "k", parts: { known: "a", missing: "" } } };
  const { place, stages } = decideAdmission({ ...ready, inputs });
  expect(place).toMatchObject({ keys: ["lock/db"], reservedFor: "3" });
  expect(stages[0]).toMatchObject([
    {
      urgent: true,
      state: {
        work: "w",
        start: { at: now, logicalTime: 7, gates: ["lock/db"] },
        claim: { logicalTime: 7, inputs: { revision: { parts: { known: "a" } } } },
        steps: [{ attempts: [{ name: "pod", index: 0, number: 1 }] }],
      },
    },
  ]);
});
