import { expect, test } from "vitest";
import { compareStamp } from "./stamp.js";

test.each([
  ["nothing", undefined, "write"],
  ["an older run", { definitionUid: "a", logicalTime: 4 }, "write"],
  ["itself", { definitionUid: "a", logicalTime: 5 }, "alreadyWritten"],
  ["a newer run", { definitionUid: "a", logicalTime: 6 }, "superseded"],
  ["a predecessor's run", { definitionUid: "b", logicalTime: 4 }, "write"],
  ["another definition's equal logicalTime", { definitionUid: "b", logicalTime: 5 }, "write"],
  ["a successor's run", { definitionUid: "b", logicalTime: 6 }, "superseded"],
])("a run that finds the stamp of %s", (_name, existing, want) => {
  expect(compareStamp(existing, { definitionUid: "a", logicalTime: 5 })).toBe(want);
});
