import { expect, test } from "vitest";
import { queuedRun } from "../../../test/support/engine.js";
import { isCreatedAgain } from "./copies.js";

test.each([
  ["a newer run behind the cursor is a copy", { sequence: 2, lastCreatedAt: 4 }, true],
  ["the newest run itself is none", { sequence: 2, lastCreatedAt: 5 }, false],
  ["nor one ahead of the cursor", { sequence: 1, lastCreatedAt: 4 }, false],
  ["nor one from before creations were remembered", { sequence: 2 }, false],
])("%s", (_name, memory, want) => {
  expect(isCreatedAgain(queuedRun({ createdAt: 5, trigger: { sequence: 2 } }), memory)).toBe(want);
});
