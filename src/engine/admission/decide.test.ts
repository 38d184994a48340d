import { describe, expect, test } from "vitest";
import { because, inputsAt, queuedRun } from "../../../test/support/engine.js";
import { singleStep } from "../../model/pipeline.js";
import { NO_RETRY } from "../../model/plan.js";
import { decideAdmission, unmetReading } from "./decide.js";

const now = 100_000;
const lock = { key: "lock/db", label: "lock db", reason: "WaitingForLock", limit: 1, whenFull: "wait" };
const plan = { kind: "Pod", indexes: 1, parallelism: 1, until: "AllSucceed", retry: NO_RETRY, timeouts: {} };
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
  ["does if it has reserved nothing", { ...statusDenied(now - 60_000), place: undefined }, "blocked"],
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

describe("a queued run in full", () => {
  const decideWith = ({ run: own, controls, value, ...given }) =>
    decideAdmission({
      ...ready,
      run: queuedRun({ createdAt: now - 5000, ...own }),
      controls: { gates: [lock], ...controls },
      reading: { kind: "ok", value: { ...ready.reading.value, ...value } },
      ...given,
    });
  const writeOf = ({ stages }) => stages.flat().find(({ kind }) => kind === "storeState");
  const frozen = (from, until) => ({ policies: [{ name: "p", freezes: [{ name: "f", kind: "once", from, until }] }] });
  const deleted = { object: { metadata: { ...ready.object.metadata, deletionTimestamp: "1970-01-01T00:00:01Z" } } };
  const approval = { count: 1, expiresAt: now + 60, entries: [] };
  const approved = { ...approval, entries: [{ by: "bo", digest: "d" }] };
  const shown = {
    run: { state: { approval: { digest: "d", by: [], seen: 0 } } },
    value: { proposal: { digest: "d" } },
  };
  const probed = (entries, isEnforced) => ({
    ...shown,
    controls: { approval: approved },
    replies: { approvalProbe: { entries, isEnforced } },
  });
  const missing = { reading: { kind: "wait", why: why("Input"), until: now + 9 } };
  const later = { ...free, waiters: [{ name: "later", rank: [now, 0] }] };
  const crowded = { controls: { gates: [{ ...lock, maxWaiting: 0 }] } };
  const waited = { run: { state: { why: why("Input") } } };
  const started = "holding Pending/Starting createWorkloads";

  test.each([
    [
      "is skipped as its dialect says",
      { reading: { kind: "skip", why: why("Excepted") } },
      "- Skipped/Excepted releaseGates",
    ],
    ["or as a copy", { reading: { kind: "skip", why: why("CopyOfRun") } }, "- Skipped/CopyOfRun releaseGates"],
    [
      "is canceled by its deletion, even if incomplete",
      { ...deleted, reading: { kind: "patchFirst" } },
      "- Canceled/Deleted releaseGates",
    ],
    ["fails without room for its marks", { replies: { adoptionRefused: why("Large") } }, "- Failed/Large releaseGates"],
    ["does nothing until policies are read", { policies: undefined }, "-"],
    ["says so if they cannot be", { policiesUnknown: why("Unreadable") }, "blocked Queued/Unreadable"],
    [
      "waits out a freeze, however long",
      { ...frozen(0, now + 5), controls: { queuedTimeoutMs: 1 } },
      "blocked Queued/Frozen",
      5,
    ],
    ["or overrides it", { ...frozen(0, now + 5), controls: { overridesFreeze: true } }, started],
    [
      "is skipped for a slot that was frozen",
      { ...frozen(0, 10), run: { trigger: { slot: 5 } } },
      "- Skipped/Frozen releaseGates",
    ],
    [
      "has its time in the queue afresh after a freeze",
      { queueAt: () => held, run: { state: { why: why("Frozen") } }, controls: { queuedTimeoutMs: 10 } },
      "ready Queued/WaitingForLock",
      10,
    ],
    [
      "and not afresh again",
      {
        queueAt: () => held,
        run: { state: { why: why("Input"), thawedAt: now - 3 } },
        controls: { queuedTimeoutMs: 10 },
      },
      "ready Queued/WaitingForLock",
      7,
    ],
    [
      "counts that time from when it is due",
      { run: { startAfter: now }, hold: why("Up"), controls: { queuedTimeoutMs: 10 } },
      "blocked Queued/Up",
      10,
    ],
    ["wakes for its time", { ...missing, run: { startAfter: now + 3 } }, "blocked Queued/NotYetDue", 3],
    ["for another look at an input", missing, "blocked Queued/Input", 9],
    ["for a cancel to come", { ...missing, controls: { cancelAt: now + 1 } }, "blocked Queued/Input", 1],
    ["which acts at its time", { controls: { cancelAt: now } }, "- Canceled/Canceled releaseGates"],
    [
      "looks again as a child, after half the time since the second before its creation",
      { queueAt: () => held, controls: { ancestors: ["parent"] } },
      "ready Queued/WaitingForLock",
      3000,
    ],
    ["looks again at a start in doubt", { place: inDoubt([lock]), hold: why("Up") }, "holding Queued/Up", 15_000],
    ["until that can no longer land", statusDenied(now - 120_000), "blocked", 250],
    ["awaits approval", { controls: { approval } }, "blocked Queued/AwaitingApproval", 60],
    ["but first its inputs", { ...missing, controls: { approval } }, "blocked Queued/Input", 9],
    [
      "is skipped once rejected",
      { controls: { approval: { ...approval, rejectedBy: "bo" } } },
      "- Skipped/Rejected releaseGates",
    ],
    [
      "fails if anyone could approve it",
      { controls: { approval }, run: { state: { requesters: [""] } } },
      "- Failed/RequesterUnknown releaseGates",
    ],
    ["tries a forged approval after each new one", probed(0, true), "- probeApprovals"],
    ["starts if that is refused", probed(1, true), started],
    ["and not if it passes", probed(1, false), "blocked Queued/AwaitingApproval", 60],
    [
      "nor if what would run has changed",
      { ...probed(1, true), value: { proposal: { digest: "new" } } },
      "blocked Queued/AwaitingApproval",
      60,
    ],
    ["starts once approval is no longer needed", shown, started],
    [
      "is skipped at a gate that skips",
      { queueAt: () => held, controls: { gates: [{ ...lock, whenFull: "skip" }] } },
      "ready Skipped/WaitingForLock releaseGates",
    ],
    ["or a full queue", { ...crowded, queueAt: () => held }, "ready Skipped/QueueFull releaseGates"],
    ["also while it is blocked", { ...crowded, ...missing }, "blocked Skipped/QueueFull releaseGates"],
    ["unless it was waiting already", { ...crowded, ...missing, ...waited }, "blocked Queued/Input", 9],
    [
      "gives way to a newer run",
      { ...missing, queueAt: () => later, controls: { gates: [{ ...lock, keepsNewest: true }] } },
      "blocked Skipped/Replaced releaseGates",
    ],
    [
      "stops the inherited Jobs that it replaces",
      {
        controls: { gates: [{ ...lock, whenFull: "replace" }] },
        queueAt: () => ({
          ...held,
          inheritedJobs: new Map([
            ["a", { metadata: {}, spec: {} }],
            ["b", { metadata: {}, spec: {} }],
            ["going", { metadata: { ...deleted.object.metadata, finalizers: ["foregroundDeletion"] }, spec: {} }],
          ]),
        }),
      },
      "ready stopWorkload stopWorkload Queued/WaitingForLock",
    ],
  ])("%s", (_name, given, want, wakesIn = undefined) => {
    const decision = decideWith(given);
    expect([outline(decision), decision.wakeAt]).toEqual([want, wakesIn && now + wakesIn]);
  });

  const inputs = inputsAt("a", { rollouts: { api: "2", web: "" } });
  const claim = { logicalTime: 7, inputs: inputsAt("a", { rollouts: { api: "2", web: "1" } }) };
  const triggered = { run: { trigger: { sequence: 1, rollouts: { api: "1", web: "1" } } } };
  const digest = expect.stringMatching(/^\w{12}$/);
  test.each([
    ["its inputs, and the rollouts that it was made for", triggered, { claim }],
    ["nothing with other parameters", { value: { counts: false } }, { startedOn: digest }],
    ["what the run that it resumes began on", { ...triggered, value: { doneFor: inputs } }, { claim }],
    [
      "nothing if that has changed",
      { value: { doneFor: inputsAt("b"), headStart: { startedOn: "old" } } },
      { startedOn: "old" },
    ],
    ["its trigger even by a cancel", { ...triggered, controls: { cancelAt: 0 } }, { claim }],
    ["but not as a request", { controls: { cancelAt: 0 } }, {}],
    ["or as a copy", { ...triggered, reading: { kind: "skip", why: why("CopyOfRun") } }, {}],
    ["though by any other skip", { ...triggered, reading: { kind: "skip", why: why("Excepted") } }, { claim }],
  ])("claims %s", (_name, given, want) => {
    const { claim, startedOn } = writeOf(decideWith({ inputs, ...given })).state;
    expect({ claim, startedOn }).toEqual(want);
  });

  test.each([
    [{ controls: { cancelAt: 0 } }, "The run was canceled"],
    [deleted, "The run was deleted"],
    [{ needless: true }, "Its key no longer needs a run"],
    [{ place: inDoubt([]) }, "Its limits or locks changed while it was being started"],
    [{ run: { startAfter: 120_000 } }, "Waiting until 1970-01-01T00:02:00Z"],
    [{ hold: because("Up", "Upstream"), controls: { queuedTimeoutMs: 5000 } }, "Still queued after 5s: Upstream"],
  ])("says why (%#)", (given, message) => {
    expect(writeOf(decideWith(given)).state.why.message).toBe(message);
  });

  test("notes no thaw while the freeze lasts", () => {
    const { state } = writeOf(decideWith({ ...frozen(0, now + 5), run: { state: { why: why("Frozen") } } }));
    expect([state.why.reason, state.thawedAt]).toEqual(["Frozen", undefined]);
  });

  test("stores a wait in the background, and takes a turn only at a cluster-wide gate", () => {
    const waiting = (clusterWide) =>
      decideWith({ adoption: {}, queueAt: () => held, controls: { gates: [{ ...lock, clusterWide }] } });
    expect(waiting().stages).toMatchObject([
      [{ urgent: false, state: { arrival: 3 } }],
      [{ kind: "adopt", urgent: false }],
    ]);
    expect([waiting().place.turn, waiting(true).place.turn]).toEqual([undefined, 1]);
  });

  test("fails for what the install lacks, unless that would use a change up", () => {
    const reading = (trigger) => unmetReading({ run: queuedRun({ trigger }), now: 5 }, why("Off"), 10);
    expect([reading({}), reading({ sequence: 1 })]).toEqual([
      { kind: "invalid", why: why("Off") },
      { kind: "wait", why: why("Off"), until: 15 },
    ]);
  });
});
