import { expect, test } from "vitest";
import { shellScript } from "../../../test/support/native.js";
import { slimStatus } from "./slim.js";

const attempts = ["Failed", "Stopped"].map((result) => ({ result, message: "words", logTail: "lines" }));
const [bare, stopped] = [[{ result: "Failed" }, { result: "Stopped" }], [{ result: "Stopped", message: "words" }]];
const outline = { errandUid: "u", rules: 2, defaults: { A: "1" }, retry: {}, timeouts: {} };
const results = { R: "1" };
const statusOf = (phase, work, others) => ({
  phase,
  finishTime: "t",
  attempts,
  results,
  parameters: { A: "1" },
  conditions: [],
  work: { ...outline, script: shellScript(), ...work },
  ...others,
});

test("an unfinished run keeps all its status", () => {
  const status = statusOf("Running", {}, { finishTime: undefined });
  expect([slimStatus(status), slimStatus({ phase: "Queued" })]).toEqual([status, { phase: "Queued" }]);
});

const [parallel, resumed, released] = [
  { parallel: { count: 2 } },
  { resumed: { claim: "c" } },
  { workspace: { release: "OnSuccess" } },
];
test.each([
  ["Succeeded", { ...parallel, workspace: {} }, { attempts: stopped }],
  ["Succeeded", resumed, { attempts: stopped, work: { ...outline, ...resumed } }],
  ["Succeeded", released, { attempts: stopped, work: { ...outline, ...released } }],
  ["Failed", {}, { attempts: stopped, work: outline }],
  ["Failed", parallel, { attempts: bare, results, work: { ...outline, ...parallel } }],
  ["Canceled", released, { attempts: bare, results, work: { ...outline, ...released } }],
])("a run that has %s with %j keeps what is still needed", (phase, work, want) => {
  expect(slimStatus(statusOf(phase, work))).toEqual({ phase, finishTime: "t", ...want });
});

test.each([
  ["Succeeded", { attempts: stopped, results }],
  ["Failed", { attempts: bare, results, work: outline }],
])("a child that has %s keeps what its parent reads", (phase, want) => {
  const cause = { type: "Step" };
  expect(slimStatus(statusOf(phase, {}, { cause }))).toEqual({ phase, finishTime: "t", cause, ...want });
});

test("a run that ended without starting has no work to keep", () => {
  const status = { phase: "Skipped", finishTime: "t" };
  expect(slimStatus(status)).toEqual(status);
});

test("of its steps, those that a resume or the Errand still needs", () => {
  const declared = [
    { name: "a", results: ["R"] },
    { name: "b", needs: ["a"] },
    { name: "undo", when: "Always" },
  ];
  const steps = [{ name: "a", attempts }, { name: "b" }, { name: "undo", startTime: "t" }];
  const slim = (phase) =>
    slimStatus(statusOf(phase, { steps: declared.map((step) => ({ ...step, script: shellScript() })) }, { steps }));
  expect(slim("Failed").steps).toEqual([{ name: "a", attempts: bare }, steps[1], steps[2]]);
  expect(slim("Succeeded").steps).toEqual([{ name: "a", attempts: stopped }, steps[2]]);
  expect(slim("Succeeded").work.steps).toEqual(declared);
});
