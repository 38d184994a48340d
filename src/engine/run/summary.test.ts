import { expect, test } from "vitest";
import { attemptWith, because, startedStep } from "../../../test/support/engine.js";
import { outcomeOf, summarize } from "./summary.js";

const ended = (name, phase, at = 1, reason = phase) => ({
  name,
  phase,
  why: because(reason, `Why ${name}`),
  finish: { at },
  attempts: [],
});
const [timeout, cancel] = [
  ["Failed", "RunTimeout"],
  ["Canceled", "Canceled"],
].map(([outcome, reason]) => ({ outcome, why: because(reason, "Told to") }));
const many = (count, phase) => Array.from({ length: count }, (_, place) => ended(`s${place}`, phase));

test.each([
  ["none while a step goes on", [ended("a", "Failed"), startedStep()], undefined, undefined],
  ["its only step's", [ended(undefined, "Succeeded")], undefined, "Succeeded Succeeded: Why undefined"],
  ["a count", [ended("a", "Succeeded")], cancel, "Succeeded Succeeded: 1 of 1 steps succeeded"],
  [
    "with what was skipped",
    [ended("a", "Succeeded"), ...many(2, "Skipped")],
    undefined,
    "Succeeded Succeeded: 1 of 3 steps succeeded. Skipped: s0, s1",
  ],
  [
    "the first failure",
    [ended("a", "Failed", 2), ended("b", "Failed", 1, "Error"), ended("c", "Canceled")],
    cancel,
    "Failed Error: Step b: Why b. Step a failed too",
  ],
  [
    "and five more by name",
    many(8, "Failed"),
    undefined,
    "Failed Failed: Step s0: Why s0. Steps s1, s2, s3, s4, s5 and 2 more failed too",
  ],
  ["a failure with no reason", [{ ...ended("a", "Failed"), why: undefined }], undefined, "Failed Failed: Step a: "],
  ["what stopped a step", [ended("a", "Canceled")], cancel, "Canceled Canceled: Told to"],
  [
    "also a timeout",
    [ended("a", "Succeeded"), ended("b", "Canceled", 1, "RunTimeout")],
    timeout,
    "Failed RunTimeout: Told to",
  ],
  ["but not one that stopped none", [ended("a", "Canceled", 1, "Deleted")], timeout, "Canceled Deleted: Step a: Why a"],
])("a run's outcome is %s", (_name, steps, interruption, want) => {
  const ending = outcomeOf(steps, interruption);
  expect(ending && `${ending.outcome} ${ending.why.reason}: ${ending.why.message}`).toBe(want);
});

const active = (name, phase, why) =>
  startedStep([attemptWith(undefined, { why, startedAt: phase === "Running" ? 1 : undefined })], {
    name,
    phase,
    why: why ?? because(phase, `Why ${name}`),
  });
test.each([
  [[ended("a", "Failed"), active("b", "Running")], undefined, "Running Running: Step b: Why b"],
  [[active("a", "Pending"), active("b", "Running")], undefined, "Running Running: Steps a, b are under way"],
  [[active("a", "Pending"), active("b", "Pending")], undefined, "Pending Starting: Steps a, b are under way"],
  [
    [active("a", "Running"), active("b", "Pending", because("Unschedulable", "No node"))],
    undefined,
    "Running Unschedulable: Step b: No node",
  ],
  [[ended("a", "Canceled"), active("b", "Running")], cancel, "Running Ending: Told to; waiting for b to end"],
  [[active(undefined, "Pending")], undefined, "Pending Pending: Why undefined"],
])("meanwhile it says what its steps do (%#)", (steps, interruption, want) => {
  const { phase, why, ending } = summarize(steps, interruption);
  expect([`${phase} ${why.reason}: ${why.message}`, ending]).toEqual([want, interruption]);
});

test("a run of one unnamed step ends as that step does", () => {
  const steps = [{ ...active(undefined, "Running"), ending: timeout }];
  expect(summarize(steps, undefined)).toEqual({ phase: "Running", why: steps[0].why, ending: timeout, steps });
});

test("attempts without a message take no room from those with one", () => {
  const quiet = { ...ended("a", "Succeeded"), attempts: Array(20).fill(attemptWith("succeeded")) };
  const failed = { ...ended("b", "Failed"), attempts: [attemptWith("failed", { why: because("Error") })] };
  expect(summarize([quiet, failed], undefined).steps[1].attempts).toEqual(failed.attempts);
});

test("only ten long messages of steps are kept, and twenty of attempts", () => {
  const failed = (length) => {
    const why = because("Error", "a".repeat(length));
    return { ...ended("a", "Failed"), why, attempts: [1, 2].map((number) => attemptWith("failed", { number, why })) };
  };
  const ending = { outcome: "Failed", why: failed(121).why };
  const { steps } = summarize([failed(120), ...Array(11).fill(failed(121)), { ...failed(1), ending }], undefined);
  expect([...steps.slice(9, 12), steps[12].ending].map(({ why }) => why.message.length)).toEqual([121, 121, 120, 120]);
  expect(steps.flatMap(({ attempts }) => attempts).filter(({ why }) => why.message)).toHaveLength(20);
});
