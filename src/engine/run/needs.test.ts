import { expect, test } from "vitest";
import { because, podPlan } from "../../../test/support/engine.js";
import { including, lineageOf, open, withFailureAllowed } from "./needs.js";

const queued = { name: "s", phase: "Queued", attempts: [] };
const interrupt = { outcome: "Failed", why: because("RunTimeout", "Too long") };
const reads = [{ kind: "Secret", name: "db" }];
const keyed = { keysFrom: "KEYS", keyFormat: "linesOrJson" };
const keys = (KEYS, left = 9999) => ({ values: { KEYS }, attemptsLeft: () => left });
const lines = (count) => Array.from({ length: count }, (_, at) => at).join("\n");

test.each([
  ["waits for what it needs", {}, { lineage: { unfinished: "a" }, interrupt }, "waits"],
  ["starts after a success", {}, {}, "starts"],
  [
    "not after a failure",
    { when: "NoFailure" },
    { lineage: { failed: "a" } },
    "Skipped NeedFailed: It needs step a, which failed",
  ],
  ["or a skip", {}, { lineage: { skipped: "a" } }, "Skipped NeedSkipped: It needs step a, which was skipped"],
  ["unless it only minds failures", { when: "NoFailure" }, { lineage: { skipped: "a" } }, "starts"],
  [
    "which a skipped approval overrules",
    { when: "NoFailure" },
    { lineage: { unapproved: "a" } },
    "Skipped NeedSkipped: It needs step a, which was skipped",
  ],
  ["though not for a handler", { when: "Always" }, { lineage: { unapproved: "a" } }, "starts"],
  ["is canceled with its run", {}, { lineage: { failed: "a" }, interrupt }, "Canceled RunTimeout: Too long"],
  ["handles a failure", { when: "Failure" }, { lineage: { failed: "a", skipped: "b" } }, "starts"],
  ["or a timeout", { when: "Failure" }, { lineage: { timedOut: "a" } }, "starts"],
  ["and nothing else", { when: "Failure" }, { interrupt }, "Skipped NothingFailed: No step that it needs has failed"],
  ["runs if its condition is true", { if: "GO" }, { values: { GO: " True\n" } }, "starts"],
  ["not if it is false", { if: "GO" }, { values: { GO: "false" } }, "Skipped ConditionFalse: GO is false"],
  ["or missing", { if: "GO" }, {}, "Skipped NoResult: It needs the result GO, which its step did not give"],
  [
    "fails if it is neither",
    { if: "GO" },
    { values: { GO: "a".repeat(41) } },
    `Failed InvalidCondition: if: GO is "${"a".repeat(40)}…"; it must be true or false`,
  ],
  [
    "and shows 40 characters in full",
    { if: "GO" },
    { values: { GO: "a".repeat(40) } },
    `Failed InvalidCondition: if: GO is "${"a".repeat(40)}"; it must be true or false`,
  ],
  [
    "or, under the old rules, misspelt",
    { if: "GO" },
    { values: { GO: "True" }, hasOldRules: true },
    'Failed InvalidCondition: if: GO is "True"; it must be true or false',
  ],
  ["reads what this run wrote", { reads }, { outputs: [{ kind: "Secret", name: "other" }, ...reads] }, "starts"],
  [
    "and nothing older",
    { reads },
    {
      outputs: [
        { kind: "ConfigMap", name: "db" },
        { kind: "Secret", name: "other" },
      ],
    },
    "Skipped NoOutput: It reads Secret db, which this run did not write",
  ],
  ["has an index for each key", keyed, keys(`a\n${"b".repeat(253)}`, 4), "starts 2"],
  ["is skipped without any list", keyed, {}, "Skipped NoResult: It needs the result KEYS, which its step did not give"],
  [
    "fails for a key that is too long",
    keyed,
    keys("b".repeat(254)),
    "Failed InvalidParallel: keysFrom: KEYS has a key of over 253 characters. Write one key a line",
  ],
  [
    "or comes twice",
    keyed,
    keys("a\nb\na"),
    'Failed InvalidParallel: keysFrom: KEYS has the key "a" twice. Write each once',
  ],
  [
    "or more than its attempts have room for",
    keyed,
    keys("a\nb", 3),
    "Failed InvalidParallel: keysFrom: KEYS has 2 keys; this step has room for 1. Write fewer, or lower retry.maxAttempts",
  ],
  [
    "or more than 1,000",
    keyed,
    keys(lines(1001)),
    "Failed InvalidParallel: keysFrom: KEYS has 1001 keys; this step has room for 1000. Write fewer",
  ],
  ["or a list that is none", keyed, keys("[[]]"), expect.stringMatching(/^Failed InvalidParallel: keysFrom: KEYS \w/)],
])("a step %s", (_name, own, facts, want) => {
  const step = { when: "Success", plan: podPlan({ retry: { maxAttempts: 2 } }), ...own };
  const { start, finish, phase, why, indexes = "" } = open(queued, step, { now: 5, lineage: {}, values: {}, ...facts });
  expect(
    finish?.at === 5
      ? `${phase} ${why.reason}: ${why.message}`
      : `${start?.at === 5 ? "starts" : "waits"} ${indexes}`.trim(),
  ).toEqual(want);
});

test.each([
  ["Running", "Success", {}, { unfinished: "s" }],
  ["Failed", "Success", {}, { failed: "s" }],
  ["Failed", "NoFailure", { failed: "a", skipped: "b" }, { failed: "a", skipped: "b" }],
  ["Skipped", "Success", {}, { skipped: "s" }],
  ["Canceled", "Success", {}, { timedOut: "s" }],
  ["Succeeded", "Always", { skipped: "a" }, { skipped: "a" }],
  ["Succeeded", "NoFailure", { skipped: "a", timedOut: "b" }, { timedOut: "b" }],
])("what a step hands on that is %s, and runs on %s", (phase, when, lineage, want) => {
  const state = {
    name: "s",
    phase,
    finish: phase === "Running" ? undefined : {},
    why: phase === "Canceled" ? interrupt.why : undefined,
  };
  expect(lineageOf([undefined, {}, including(state, { when }, lineage)])).toEqual(want);
});

test.each([
  ["is skipped for what it needs", { isGuard: true }, { lineage: { skipped: "a" } }, { unapproved: "s", skipped: "a" }],
  ["is skipped for a missing result", { isGuard: true, if: "GO" }, {}, { unapproved: "s" }],
  ["is skipped after another", { isGuard: true }, { lineage: { unapproved: "a" } }, { unapproved: "a" }],
  ["is skipped by its own condition", { isGuard: true, if: "GO" }, { values: { GO: "false" } }, { skipped: "s" }],
  ["fails for its condition", { isGuard: true, if: "GO" }, { values: { GO: "maybe" } }, { failed: "s" }],
])("what a step with an approval hands on that %s", (_name, own, given, want) => {
  const [step, facts] = [
    { when: "Success", ...own },
    { now: 5, lineage: {}, values: {}, ...given },
  ];
  expect(lineageOf([including(open(queued, step, facts), step, facts.lineage)])).toEqual(want);
});

test.each([
  ["a step that ends before it could ask", { isGuard: true, if: "GO" }, true],
  ["not one that starts", { isGuard: true }, undefined],
  ["nor one that needs no approval", { if: "GO" }, undefined],
])("unapproved is %s", (_name, step, want) => {
  expect(open(queued, step, { now: 5, lineage: {}, values: {} }).unapproved).toBe(want);
});

test.each([
  ["Error", true],
  ["RunTimeout", undefined],
])("while its run times out, whether a step's failure for %s is allowed", (reason, want) => {
  const failed = { phase: "Failed", why: because(reason) };
  expect(withFailureAllowed(failed, { allowFailure: { gives: [] } }, interrupt).failureAllowed).toBe(want);
});
