import { expect, test } from "vitest";
import { compareStamp } from "./stamp.js";

test.each([
  ["nothing", undefined, "write"],
  ["an older run", { definitionUid: "a", ticket: 4 }, "write"],
  ["itself", { definitionUid: "a", ticket: 5 }, "alreadyWritten"],
  ["a newer run", { definitionUid: "a", ticket: 6 }, "superseded"],
  ["a predecessor's run", { definitionUid: "b", ticket: 4 }, "write"],
  ["another definition's equal ticket", { definitionUid: "b", ticket: 5 }, "write"],
  ["a successor's run", { definitionUid: "b", ticket: 6 }, "superseded"],
])("a run that finds the stamp of %s", (_name, existing, want) => {
  expect(compareStamp(existing, { definitionUid: "a", ticket: 5 })).toBe(want);
});
