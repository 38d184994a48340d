import { expect, test } from "vitest";
import { withRedo } from "./redo.js";

function redoOf(given, kept = ["migrate"]) {
  const link = { offerToResume: async () => ({ possible: true, redo: { handlers: ["undo"], undone: [], kept } }) };
  return withRedo({ link }, {}, {}, given).then(({ redo }) => redo);
}

test.each([
  [["none"], []],
  [
    ["a", "b"],
    ["a", "b"],
  ],
])("--redo %j asks for %j", async (given, want) => {
  expect(await redoOf(given)).toEqual(want);
});

test.each([
  [["none", "migrate"], undefined, "excludes naming a step"],
  [[""], undefined, "needs the name of a step"],
  [["none"], ["none"], "could mean the step of that name"],
])("--redo %j is refused where the steps are %j", async (given, kept, message) => {
  await expect(redoOf(given, kept)).rejects.toThrow(message);
});
