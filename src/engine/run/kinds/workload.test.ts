import { expect, test } from "vitest";
import { attemptWith, because, observedPod, podPlan, startedStep } from "../../../../test/support/engine.js";
import { TASK_ENDED_ANNOTATION } from "../../../model/collector.js";
import { NO_WORKLOADS } from "../workload.js";
import { decideWorkloads } from "./workload.js";

const now = 10_000;
const interrupt = { outcome: "Canceled", why: because("Deleted", "Deleted") };
const deleting = { interrupt, deletion: interrupt };
const [unborn, running, done, failed] = [
  attemptWith(),
  attemptWith(undefined, { uid: "u" }),
  attemptWith("succeeded"),
  attemptWith("failed"),
];
const second = attemptWith(undefined, { index: 1, uid: "u" });
const seen = (...given) => ({ observed: new Map([observedPod("p0-1", ...given)]) });
const [live, over] = [seen({}), seen({ ended: true })];
const beingDeleted = seen({ ended: true }, { metadata: { deletionTimestamp: "1970-01-01T00:00:09Z" } });
const gone = { gone: new Set(["p0-1"]) };
const calling = (task, others) => ({ underway: { task, since: 9000, ...others } });
const creating = (withdrawnAt) => calling("createWorkloads", { withdrawnAt });
const [saving, withResults] = [{ collect: "onSuccess" }, { results: { names: ["R"] } }];
const stored = [{ kind: "Secret", name: "db" }];

function decide(attempts, plan, workloads, { step, ...facts } = {}) {
  const usual = {
    now,
    nameOf: ({ index, number }) => `p${index}-${number}`,
    replies: {},
    resultRoom: () => ({ limit: 99, used: 0 }),
  };
  return decideWorkloads(startedStep(attempts, step), {
    ...usual,
    plan: podPlan(plan),
    workloads: { ...NO_WORKLOADS, ...workloads },
    ...facts,
  });
}

/** How it is stored, what goes beside that, what comes after, and in how long it wakes. */
function outline({ state, store = "-", beside = [], after = [], wakeAt }) {
  const show = ({ kind, interrupted, graceMs }) => `${kind}${interrupted ? "!" : ""}${graceMs ?? ""}`;
  const parts = [
    state.finish ? state.phase : state.why.reason,
    store,
    ...beside.map((each) => `+${show(each)}`),
    ...after.map(show),
    wakeAt && `@${wakeAt - now}`,
  ];
  return parts.filter(Boolean).join(" ");
}

test.each([
  ["stores its attempt, then makes the pod", [], {}, {}, {}, "Starting urgent createWorkloads"],
  ["makes none that it has seen", [unborn], {}, live, {}, "Starting background"],
  ["or been told of", [unborn], {}, { expected: new Map([["p0-1", { uid: "u" }]]) }, {}, "Starting background"],
  ["stores nothing while it creates", [unborn], {}, gone, creating(), "Starting -"],
  ["makes one call at a time", [unborn], {}, {}, calling("readEvents"), "Starting urgent"],
  [
    "tries a refused create again later",
    [unborn],
    {},
    {},
    { replies: { createsRefused: new Map([["p0-1", because("CreateRefused")]]) } },
    "CreateRefused urgent @4500",
  ],
  [
    "withdraws its creates at a cancel",
    [unborn],
    {},
    gone,
    { ...creating(), interrupt },
    "Ending urgent +withdraw35000 @500",
  ],
  [
    "or when an attempt without a pod times out",
    [unborn],
    { timeouts: { pendingMs: 1 }, retry: { maxAttempts: 2 } },
    {},
    creating(),
    "PendingTimeout background +withdraw35000 @500",
  ],
  [
    "but not for one that has a pod",
    [running],
    { timeouts: { pendingMs: 1 }, retry: { maxAttempts: 2 } },
    live,
    creating(),
    "PendingTimeout background stopWorkload",
  ],
  [
    "or when any one of those that time out has none",
    [running, attemptWith(undefined, { index: 1 })],
    { indexes: 2, timeouts: { pendingMs: 1 }, retry: { maxAttempts: 2 } },
    live,
    creating(),
    "PendingTimeout background +withdraw35000 stopWorkload @500",
  ],
  [
    "nor again for one that timed out before",
    [attemptWith("stopped", { uid: undefined, endedAt: undefined }), attemptWith(undefined, { index: 1 })],
    { indexes: 2, retry: { maxAttempts: 2 } },
    {},
    creating(),
    "Starting -",
  ],
  [
    "and at a cancel that stops only attempts with pods",
    [running],
    {},
    live,
    { ...creating(), interrupt },
    "Ending urgent +withdraw35000 stopWorkload @500",
  ],
  [
    "waits half a second for those that were sent",
    [unborn],
    {},
    gone,
    { ...creating(9501), interrupt },
    "Ending urgent +withdraw35000 @1",
  ],
  [
    "and no longer",
    [{ ...unborn, verdict: "stopped" }],
    {},
    gone,
    { ...creating(9500), step: { ending: interrupt } },
    "Canceled urgent",
  ],
  [
    "unless a handler is to follow",
    [{ ...unborn, verdict: "stopped" }],
    { isHandled: true },
    gone,
    { ...creating(9500), step: { ending: interrupt } },
    "Ending urgent +withdraw35000",
  ],
  [
    "which none does after a deletion",
    [{ ...unborn, verdict: "stopped" }],
    { isHandled: true },
    gone,
    { ...creating(9500), ...deleting, step: { ending: interrupt } },
    "Canceled urgent",
  ],
  ["loses a pod that is gone", [running], {}, gone, creating(), "Failed urgent"],
  ["stops a pod after storing why", [running], {}, live, { interrupt }, "Ending urgent stopWorkload"],
  [
    "tells a collector without waiting for the status",
    [attemptWith("succeeded", { endedAt: undefined })],
    {},
    seen({ lingering: true, awaitsCollector: true }),
    {},
    "Ending urgent +stopWorkload",
  ],
  [
    "waits for a collector that was told",
    [attemptWith("succeeded", { endedAt: undefined })],
    {},
    seen(
      { lingering: true, awaitsCollector: true },
      { metadata: { annotations: { [TASK_ENDED_ANNOTATION]: "1970-01-01T00:00:09Z" } } },
    ),
    {},
    "Ending urgent @29000",
  ],
  ["finishes, then lets its pod go", [done], {}, over, {}, "Succeeded urgent removeFinalizer"],
  ["unless a second try at its create may come", [done], {}, over, creating(), "Succeeded urgent"],
  [
    "and lets it go later",
    [done],
    saving,
    over,
    { step: { phase: "Succeeded", finish: {} } },
    "Succeeded - removeFinalizer",
  ],
  [
    "lets a failed pod go before the next",
    [failed],
    { retry: { maxAttempts: 2 } },
    over,
    {},
    "Starting urgent createWorkloads removeFinalizer",
  ],
  [
    "reads Events when they are due",
    [{ ...running, notes: { events: { dueAt: now } } }],
    {},
    {},
    {},
    "Starting background readEvents",
  ],
  [
    "reads results while other indexes run, and keeps that pod",
    [done, second],
    { ...withResults, indexes: 2 },
    over,
    {},
    "Starting background readResults",
  ],
  [
    "follows its log if someone deletes it",
    [done, second],
    { ...withResults, indexes: 2 },
    beingDeleted,
    {},
    "Starting background +followLog readResults",
  ],
  ["reads none before its pod has ended", [{ ...done, endedAt: undefined }], withResults, live, {}, "Ending urgent"],
  ["reads a success's after a deletion", [done], withResults, over, deleting, "Saving urgent readResults! @30000"],
  [
    "but no failure's",
    [failed],
    { results: { names: ["R"], ofFailures: true } },
    over,
    deleting,
    "Failed urgent removeFinalizer",
  ],
  [
    "finishes once they are read",
    [done],
    withResults,
    over,
    { replies: { resultsRead: new Map([["p0-1", { written: { R: "1" } }]]) } },
    "Succeeded urgent removeFinalizer",
  ],
  [
    "fails if they turn out missing",
    [done],
    withResults,
    over,
    {
      step: { ending: { outcome: "Succeeded", why: because("Succeeded") } },
      replies: { resultsRead: new Map([["p0-1", { written: {}, problem: because("ResultMissing") }]]) },
    },
    "Failed urgent removeFinalizer",
  ],
  [
    "keeps a failed pod for its log's tail",
    [failed, second],
    { logTail: 5, indexes: 2, keepsGoing: true },
    over,
    {},
    "Starting background readLogTails",
  ],
  [
    "finishes once it has that",
    [failed],
    { logTail: 5 },
    over,
    { replies: { logTails: new Map([["p0-1", "end"]]) } },
    "Failed urgent removeFinalizer",
  ],
  ["or is deleted", [failed], { logTail: 5 }, over, deleting, "Failed urgent removeFinalizer"],
  ["stores its verdict, then its outputs", [done], saving, beingDeleted, {}, "Saving urgent +followLog saveOutputs"],
  ["once its creates are withdrawn", [done], saving, over, creating(), "Saving urgent +withdraw35000"],
  [
    "does not give a save up for a cancel",
    [done],
    saving,
    over,
    { ...calling("saveOutputs", { since: 0 }), interrupt },
    "Saving -",
  ],
  ["nor at once for a deletion", [done], saving, over, { ...calling("saveOutputs"), ...deleting }, "Saving - @1000"],
  [
    "but once it hangs",
    [done],
    saving,
    over,
    { ...calling("saveOutputs", { since: 8000 }), ...deleting },
    "Canceled urgent +withdraw0 removeFinalizer",
  ],
  [
    "tries a save again that may pass",
    [done],
    saving,
    over,
    { replies: { saveDelayed: because("SaveDelayed") } },
    "SaveDelayed urgent @2500",
  ],
  [
    "or a read of results",
    [done],
    withResults,
    over,
    { replies: { saveDelayed: because("SaveDelayed") } },
    "SaveDelayed urgent @250",
  ],
  [
    "fails for one that was refused",
    [done],
    saving,
    over,
    { replies: { saved: { stored: [], problem: because("OutputRefused") } } },
    "Failed urgent removeFinalizer",
  ],
])("a step of pods %s", (_name, attempts, plan, workloads, facts, want) => {
  expect(outline(decide(attempts, plan, workloads, facts))).toBe(want);
});

test("it says whether it has outputs, and which it has stored", () => {
  const [saved, none] = [
    decide([done], saving, over, { replies: { saved: { stored } } }),
    decide([failed], saving, over),
  ];
  expect([saved.hasOutputs, saved.outputs, saved.state.phase, none.hasOutputs]).toEqual([
    true,
    stored,
    "Succeeded",
    false,
  ]);
});

test("it reads the results of 16 pods at a time", () => {
  const attempts = Array.from({ length: 17 }, (_, index) => attemptWith("succeeded", { index }));
  expect(decide(attempts, { ...withResults, indexes: 17 }, {}).after[0].attempts).toEqual(attempts.slice(0, 16));
});
