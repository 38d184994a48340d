import { expect, test } from "vitest";
import { finishedRun, queuedRun, unstartedRun } from "../../../test/support/engine.js";
import { deletable, prune } from "./history.js";

const namesOf = (runs) => runs.map(({ name }) => name);
const ended = (at, phase, others) => finishedRun(at, phase, { name: `${phase}-${at}`, ...others });
const history = { succeeded: 2, failed: 1, skipped: 0 };

test.each([
  [
    "the oldest of each outcome",
    [
      ended(1, "Succeeded"),
      ended(5, "Succeeded"),
      queuedRun(),
      ended(3, "Succeeded"),
      ended(2, "Failed"),
      ended(4, "Canceled"),
      ended(6, "Skipped"),
    ],
    ["Skipped-6", "Failed-2", "Succeeded-1"],
  ],
  [
    "no failure for a refused resume",
    [
      ended(1, "Failed"),
      unstartedRun(3, "Failed", { name: "refused", resumes: "x" }),
      unstartedRun(4, "Failed", { resumes: "x" }),
    ],
    ["refused"],
  ],
  [
    "no child, which goes with its parent and takes no room",
    [
      ended(1, "Failed", { parent: { isOwner: true } }),
      ended(3, "Failed"),
      ended(5, "Failed", { parent: { isOwner: true } }),
    ],
    [],
  ],
  ["one for a resume that ran", [ended(1, "Failed"), ended(3, "Failed", { resumes: "x" })], ["Failed-1"]],
  ["one for another run that never started", [ended(1, "Failed"), unstartedRun(3, "Failed")], ["Failed-1"]],
])("pruning takes %s", (_name, runs, want) => {
  const { expired, wakeAt } = prune(runs, history, 0);
  expect([namesOf(expired), wakeAt]).toEqual([want, undefined]);
  expect(prune(runs, undefined, 0)).toEqual({ expired: [] });
});

test("a time to live takes runs sooner", () => {
  const { expired, wakeAt } = prune([ended(1, "Succeeded"), ended(3, "Succeeded")], { ...history, ttlMs: 500 }, 2500);
  expect([namesOf(expired), wakeAt]).toEqual([["Succeeded-1"], 4500]);
});

test("an expired run stays while something keeps it", () => {
  const expired = Object.entries({
    free: {},
    synced: { isKeptInSync: true },
    resumed: {},
    unarchived: {},
    notifying: {
      object: { metadata: {}, status: { outbox: [{ id: "", time: "", channel: "", type: "", source: "", text: "" }] } },
    },
    deleted: { object: { metadata: { deletionTimestamp: "2030-01-01T00:00:00Z" } } },
    later: { object: { metadata: {}, status: { memory: { format: 99 } } } },
  }).map(([name, others]) => ended(1, "Failed", { name, object: { metadata: {} }, ...others }));
  const runs = [queuedRun(), queuedRun({ resumes: "resumed" }), ended(3, "Failed", { resumes: "free" })];
  expect(namesOf(deletable(expired, runs, ({ name }) => name === "unarchived"))).toEqual(["free"]);
});
