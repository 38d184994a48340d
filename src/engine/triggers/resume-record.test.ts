import { describe, expect, test } from "vitest";
import { activeRun, finishedRun, inputsAt, minutelySchedule, unstartedRun } from "../../../test/support/engine.js";
import { prune } from "./history.js";
import { handlersSince, noteForResuming, startedOn, whySuperseded, withEntry } from "./resume-record.js";
import { inputsDigest } from "./revision.js";
import { noteSlot } from "./slot-record.js";

const calendar = { next: (after) => (Math.floor(after / 100) + 1) * 100 };
const definition = { isResumable: true, schedule: { calendar, pattern: "p" } };
const on = (digest) => ({ revision: { keyId: "k", parts: { work: digest } } });
const run = (logicalTime, phase, trigger = {}, state = { claim: { inputs: on("a") } }) => ({
  trigger: { at: 0, ...trigger },
  state: { phase, start: { logicalTime }, finish: { logicalTime: logicalTime + 1 }, ...state },
});
const memoryOf = (runs) =>
  runs.reduce((memory, each) => noteSlot(noteForResuming(memory, each, definition), each, definition), {});
const success = (logicalTime, digest) => run(logicalTime, "Succeeded", {}, { claim: { inputs: on(digest) } });
const backfill = (logicalTime, repeats) => run(logicalTime, "Succeeded", { repeats, backfill: true }, {});
const many = Array.from({ length: 30 }, (_, place) => backfill(30 + place, 200 + place * 100));

test.each([
  ["its revision came back after another", run(10, "Failed"), [success(20, "b"), success(30, "a")], /revision/],
  ["the other revision came before it", run(10, "Failed"), [success(5, "b"), success(30, "a")], undefined],
  [
    "it had other parameters",
    run(10, "Failed", {}, { startedOn: inputsDigest(on("a")) }),
    [success(20, "a")],
    undefined,
  ],
  ["its revision is not known", run(10, "Failed", {}, {}), [success(20, "a")], /revision/],
  ["its slot was made up long ago", run(10, "Failed", { slot: 100 }), [backfill(20, 100), ...many], /slot/],
  ["so was the slot that it repeats", run(10, "Failed", { repeats: 100 }), [backfill(20, 100), ...many], /slot/],
  ["it repeats a slot that had succeeded", run(10, "Failed", { repeats: 100 }), [backfill(5, 100)], undefined],
  ["only other slots were made up", run(10, "Failed", { slot: 100 }), many, undefined],
])("when %s", (_name, failed, others, want) => {
  for (const runs of [others, [...others, ...others].toReversed()])
    expect(whySuperseded(failed, memoryOf(runs), definition)).toEqual(want && expect.stringMatching(want));
});

test("a resume that inherits a slot succeeds for it, although it has no claim", () => {
  const resume = run(20, "Succeeded", { repeats: 100, inheritsSlot: true }, {});
  expect(memoryOf([resume]).slotRecord.ranges).toEqual([[100, 100]]);
});

test("refused resumes push each other out of the history, and not the run that they name", () => {
  const refused = [20, 30].map((logicalTime) => ({
    ...run(logicalTime, "Failed", {}, { start: undefined }),
    resumes: "first",
  }));
  expect(prune([run(10, "Failed"), ...refused], { succeeded: 1, failed: 1, skipped: 1 }, 0).expired).toEqual([
    refused[0],
  ]);
});

describe("the record for resuming", () => {
  const resumable = { isResumable: true };
  const handlers = ["undo"];
  const backfill = { backfill: true, repeats: 60_000 };

  test.each([
    [
      "a handler",
      finishedRun(1, "Failed", { handlers, inputs: inputsAt("a"), trigger: backfill }),
      resumable,
      { handlers: [[2, "undo"]] },
    ],
    ["a request's slot", finishedRun(1, "Succeeded", { trigger: backfill }), resumable, { slots: [[1, 60_000]] }],
    ["not a schedule's own", finishedRun(1, "Succeeded", { trigger: { slot: 60_000 } }), resumable, undefined],
    ["nothing of a run under way", activeRun(1, { handlers }), resumable, undefined],
    ["or of one that never started", unstartedRun(1, "Failed", { handlers }), resumable, undefined],
    ["or in another API", finishedRun(1, "Failed", { handlers }), {}, undefined],
  ])("keeps %s", (_name, run, definition, want) => {
    expect(noteForResuming({}, run, definition).resumeRecord).toEqual(want);
  });

  test.each([
    [3, "b", "5a 4b"],
    [6, "b", "6b 5a"],
    [6, "a", "6a 4b"],
    [6, "c", "6c 5a"],
    [4, "ab", "5a 4ab"],
    [4, "c", "5a 4b"],
  ])("has the two newest entries after %i %s", (logicalTime, value, want) => {
    const entries = withEntry(
      [
        [5, "a"],
        [4, "b"],
      ],
      logicalTime,
      value,
      2,
    );
    expect(entries.map((entry) => entry.join("")).join(" ")).toBe(want);
  });

  test("counts the handlers that ended after a run had started", () => {
    expect(
      handlersSince(activeRun(5), {
        resumeRecord: {
          handlers: [
            [6, "later"],
            [5, "earlier"],
          ],
        },
      }),
    ).toEqual(["later"]);
    expect(startedOn(activeRun(5))).toBe("");
  });

  const slotRecord = { pattern: "p", since: 0, ranges: [[0, 120_000]] };
  const doneSlot = "has succeeded for its slot, 1970-01-01T00:01:00Z";
  test.each([
    [{}, { outputs: { "Secret/old": 5, "Secret/db": 6 } }, "has written Secret db"],
    [{}, { slotRecord }, undefined],
    [backfill, { resumeRecord: { slots: [[6, 60_000]] } }, doneSlot],
    [backfill, { slotRecord }, undefined],
    [{ slot: 60_000 }, { slotRecord }, doneSlot],
    [{ slot: 61_000 }, { slotRecord }, undefined],
  ])("says what a later run has done for %j, by %j", (trigger, memory, want) => {
    expect(whySuperseded(finishedRun(5, "Failed", { trigger }), memory, { schedule: minutelySchedule() })).toBe(want);
  });
});

test.each([
  [{}, "revision"],
  [{ once: { key: "v2" } }, "key or revision"],
])("a later success of %j is said to be for a later %s", (own, what) => {
  expect(whySuperseded(run(10, "Failed"), memoryOf([success(20, "b")]), own)).toBe(`has succeeded for a later ${what}`);
});
