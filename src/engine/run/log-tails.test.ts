import { expect, test } from "vitest";
import { attemptWith } from "../../../test/support/engine.js";
import { awaitingTails, withFewTails, withTails } from "./log-tails.js";

const failures = (count, others) =>
  Array.from({ length: count }, (_, index) => attemptWith("failed", { index, ...others }));

test.each([
  ["a failed or stopped attempt", [attemptWith("failed"), attemptWith("stopped", { index: 1 })], [0, 1]],
  ["no other", [attemptWith("succeeded"), attemptWith(undefined, { uid: "u", endedAt: 1 })], []],
  [
    "none that runs, had no pod, or has its tail",
    [{ endedAt: undefined }, { uid: undefined }, { logTail: "" }].map((own) => attemptWith("failed", own)),
    [],
  ],
  ["only the newest 8", failures(10), [2, 3, 4, 5, 6, 7, 8, 9]],
])("a log's tail is read for %s", (_name, attempts, want) => {
  expect(awaitingTails({ attempts }, { logTail: 5 }).map(({ index }) => index)).toEqual(want);
  expect(awaitingTails({ attempts }, {})).toEqual([]);
});

const line = `${"a".repeat(1023)}\n`;
test.each([
  ["whole, up to 8 KiB", `x\n${"a".repeat(8189)}`, `x\n${"a".repeat(8189)}`],
  ["from a line's start", line.repeat(9), line.repeat(7)],
  ["or within its only line", `${"a".repeat(9000)}\n`, `${"a".repeat(8190)}\n`],
  ["by the bytes that it takes in a status", "<".repeat(2000), "<".repeat(1365)],
  ["in whole characters", `😀${"a".repeat(8190)}`, "a".repeat(8190)],
  ["with those after the cut", `${"a".repeat(9000)}😀`, `${"a".repeat(8188)}😀`],
])("it is kept %s", (_name, text, want) => {
  const step = {
    attempts: [
      attemptWith("failed"),
      attemptWith("failed", { index: 1, logTail: "first" }),
      attemptWith("failed", { index: 2 }),
    ],
  };
  const { attempts } = withTails(
    step,
    new Map([
      ["p0-1", text],
      ["p1-1", "second"],
    ]),
  );
  expect(attempts.map(({ logTail }) => logTail)).toEqual([want, "first", undefined]);
});

test("of all steps, the 8 that ended last keep theirs", () => {
  const steps = [
    { attempts: failures(7, { logTail: "t", endedAt: 9 }) },
    { attempts: [1, 3, 2].map((endedAt) => ({ endedAt, logTail: "t" })) },
    { attempts: [{ endedAt: 10 }] },
  ];
  expect(withFewTails(steps).map(({ attempts }) => attempts.map(({ logTail }) => logTail))).toEqual([
    Array(7).fill("t"),
    ["", "t", ""],
    [undefined],
  ]);
});
