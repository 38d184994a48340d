import { expect, test } from "vitest";
import { prune } from "./history.js";
import { noteForResuming, whySuperseded } from "./resume-record.js";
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
