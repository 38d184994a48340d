import { describe, expect, test } from "vitest";
import { attemptWith, because } from "../../../test/support/engine.js";
import { attemptToSave, compareStamp, endingAfter, endingAfterCut, targetsToProbe, targetsToWrite } from "./outputs.js";

const [fresh, written, always] = [
  { name: "fresh" },
  { name: "written", written: true },
  { name: "always", always: true },
];

test.each([
  ["a lone target needs no dry run", [fresh], []],
  ["nor does one that is left", [fresh, written], []],
  ["nor do those that are stored in any case", [always, always], []],
  ["two that must go together do", [fresh, always, written], [fresh, always]],
])("%s", (_name, targets, want) => {
  expect(targetsToProbe({ targets })).toEqual(want);
});

test.each([
  [[], "Refused"],
  [[{ kind: "Secret", name: "a" }], "Refused. Written all the same: Secret a"],
])("a save that fails after writing %j says so", (stored, message) => {
  const success = { outcome: "Succeeded", why: { reason: "Succeeded", message: "Done" } };
  const problem = { reason: "OutputRefused", message: "Refused" };
  expect(endingAfter(success, { stored, problem })).toEqual({ outcome: "Failed", why: { ...problem, message } });
});

describe("a save", () => {
  test.each([
    ["onSuccess", ["failed", "succeeded"], 2],
    ["onSuccess", ["failed"], undefined],
    ["onSuccess", [], undefined],
    ["always", ["failed", "stopped", undefined], 2],
    ["never", ["succeeded"], undefined],
  ])("under %s, after %j, is of the last attempt that had a pod", (collect, verdicts, want) => {
    const attempts = verdicts.map((verdict, place) => attemptWith(verdict, { number: place + 1 }));
    expect(attemptToSave({ attempts }, { collect })?.number).toBe(want);
  });

  const [a, b, always, written] = [{ name: "a" }, { name: "b" }, { always: true }, { written: true }];
  test.each([
    [[a, b, written], undefined, [a, b, written], [a, b]],
    [[a, written], undefined, [a, written], []],
    [[a, always], undefined, [a, always], [a, always]],
    [[a, always, always, written], because("Bad"), [always, always, written], []],
  ])("of %j with the problem %j writes some, and tries some first", (targets, problem, ...want) => {
    expect([targetsToWrite({ targets, problem }), targetsToProbe({ targets, problem })]).toEqual(want);
  });

  const [success, failure] = [
    { outcome: "Succeeded", why: because("Succeeded", "Done.") },
    { outcome: "Failed", why: because("Error", "Exit 3") },
  ];
  const problem = because("OutputRefused", "Denied");
  const two = ["a", "b"].map((name) => ({ kind: "Secret", name }));
  const shown = ({ outcome, why }) => `${outcome} ${why.reason}: ${why.message}`;

  test.each([
    [success, { stored: two }, "Succeeded Succeeded: Done."],
    [success, { problem, stored: two }, "Failed OutputRefused: Denied. Written all the same: Secret a, Secret b"],
    [failure, { problem }, "Failed Error: Exit 3. Also: Denied"],
    [
      success,
      { superseded: [two[0]] },
      "Succeeded Superseded: Done. Not written, because a later run superseded it: Secret a",
    ],
    [
      failure,
      { superseded: [two[0]] },
      "Failed Error: Exit 3. Not written, because a later run superseded it: Secret a",
    ],
    [
      success,
      { problem, superseded: [two[0]] },
      "Failed OutputRefused: Denied. Not written, because a later run superseded it: Secret a",
    ],
    [success, { warnings: [..."abc"] }, "Succeeded Succeeded: Done. Warning: a. Warning: b. Warning: c"],
    [
      success,
      { warnings: [..."abcde"] },
      "Succeeded Succeeded: Done. Warning: a. Warning: b. Warning: c. Warnings not shown: 2",
    ],
  ])("decides the outcome (%#)", (ending, saved, want) => {
    expect(shown(endingAfter(ending, { stored: [], ...saved }))).toBe(want);
  });

  test("that was cut is never a success", () => {
    const deletion = { outcome: "Canceled", why: because("Deleted", "Deleted") };
    const note = "Storing the outputs hung and was given up, so they may not be stored";
    expect([success, failure].map((ending) => shown(endingAfterCut(ending, deletion)))).toEqual([
      `Canceled Deleted: Deleted. ${note}`,
      `Failed Error: Exit 3. Also: ${note}`,
    ]);
  });
});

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
