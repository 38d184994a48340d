import { expect, test } from "vitest";
import { absorb, isRecorded } from "./absorb.js";

test("runs that share a logicalTime are all recorded, in whatever order they are read", () => {
  const definition = { createdAt: 0 };
  const runs = ["a", "c", "b"].map((name) => ({
    name,
    trigger: { cause: { type: "Manual", message: "" }, at: 0 },
    createdAt: 0,
    state: { phase: "Failed", steps: [], finish: { at: 1000, logicalTime: 1000 } },
  }));
  const memory = absorb({}, runs, definition, 2000);
  expect(runs.map((run) => isRecorded(memory, run, definition, 2000))).toEqual([true, true, true]);
});
