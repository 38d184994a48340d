import { expect, test } from "vitest";
import { activeRun, because, startedStep } from "../../../../test/support/engine.js";
import { runLimit } from "../decide.js";
import { decideApproval, decidePause } from "./approval.js";

const now = 10_000;
const entries = [{ by: "bo", digest: "d" }];
const probe = (isEnforced, count = 3) => ({ replies: { approvalProbe: { entries: count, isEnforced } } });
const work = { decide: (step) => ({ state: { ...step, why: because("Working") } }) };

function decide(sighting, { step, run, replies = {}, plan, ...facts } = {}) {
  const stored = startedStep([], {
    name: "apply",
    why: because("Stored"),
    approval: { digest: "d", by: [], seen: 0 },
    ...step,
  });
  const approvals = new Map(
    sighting && [["apply", { entries: [], entriesInAll: 3, proposal: { digest: "d" }, ...sighting }]],
  );
  const seen = { run: activeRun(0, { requestedBy: "ana", ...run }), replies, approvals };
  return decideApproval(stored, { count: 1, expiresAfterMs: 60_000, ...plan }, { now, seen, ...facts }, work);
}

test.each([
  ["first stores the results that it rests on", undefined, {}, "Starting urgent @0"],
  ["waits until it expires", {}, {}, "AwaitingApproval urgent @50000"],
  ["tries a forged approval after each new one", { entries }, probe(true, 2), "Stored probeApprovals"],
  ["begins its work if that is refused", { entries }, probe(true), "Working urgent"],
  ["not if it passes", { entries }, probe(false), "AwaitingApproval urgent @50000"],
  ["nor for its requester", { entries: [{ by: "ana", digest: "d" }] }, probe(true), "AwaitingApproval urgent @50000"],
  [
    "nor once what it would do has changed",
    { entries, proposal: { digest: "new" } },
    probe(true),
    "AwaitingApproval urgent @50000",
  ],
  [
    "still waits for a freeze",
    { entries, hold: { why: because("Frozen"), until: now + 5 } },
    probe(true),
    "Frozen urgent @5",
  ],
  ["repeats no work that it took over", { entries }, { ...probe(true), step: { resumed: true } }, "Succeeded urgent"],
  ["asks no more once it is granted", undefined, { step: { approval: { grantedAt: 1 } } }, "Working"],
  ["fails if it is rejected", { rejectedBy: "bo" }, {}, "Failed Rejected urgent unapproved"],
  ["or has expired", {}, { plan: { expiresAfterMs: now } }, "Failed ApprovalExpired urgent unapproved"],
  [
    "or anyone could approve it",
    {},
    { run: { state: { requesters: [""] } } },
    "Failed RequesterUnknown urgent unapproved",
  ],
  [
    "ends with its run",
    { entries },
    { ...probe(true), interrupt: { outcome: "Canceled", why: because("Deleted") } },
    "Canceled Deleted urgent unapproved",
  ],
])("a step with approval %s", (_name, sighting, facts, want) => {
  const { state, store, after = [], wakeAt } = decide(sighting, facts);
  const parts = [
    state.unapproved && state.phase,
    state.why.reason,
    store,
    ...after.map(({ kind }) => kind),
    state.unapproved && "unapproved",
    wakeAt && `@${wakeAt - now}`,
  ];
  expect(parts.filter(Boolean).join(" ")).toBe(want);
});

test("a step that begins to wait has no approvals, and expires counting from its start", () => {
  const { phase, approval } = decide(undefined, { step: { start: { at: 4000 }, approval: undefined } }).state;
  expect([phase, approval]).toEqual(["Pending", { count: 1, expiresAt: 64_000, by: [], seen: 0 }]);
});

test("a pause succeeds in its approvers' names", () => {
  const { approval } = decide({ entries: [...entries, { by: "cy", digest: "d" }] }, probe(true)).state;
  const { state, store } = decidePause(startedStep([], { approval }), { now });
  expect(store).toBe("urgent");
  expect(state).toMatchObject({
    phase: "Succeeded",
    why: because("Succeeded", "Approved by bo, cy"),
    approval: { grantedAt: now },
  });
  expect(decidePause(state, { now: now + 1 })).toEqual({ state });
});

const waited = (from, grantedAt, finish) => ({ start: { at: from }, approval: { grantedAt }, finish });
test.each([
  ["a wait", [waited(10, 30), { start: { at: 0 }, finish: { at: 99 } }], 120],
  ["one that was rejected", [waited(10, undefined, { at: 15 })], 105],
  ["waits that overlap once", [waited(20, 40), waited(10, 30), waited(22, 25), waited(50, 51)], 131],
  ["all the time, while a step waits", [waited(10), { start: { at: 0 } }], undefined],
])("the run's timeout leaves out %s", (_name, steps, want) => {
  expect(runLimit({ run: activeRun(0, { state: { steps } }), pipeline: { runMs: 100 } })?.at).toBe(want);
});
