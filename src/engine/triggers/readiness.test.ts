import { describe, expect, test } from "vitest";
import {
  activeRun,
  because,
  definitionFacts,
  finishedRun,
  inputsAt,
  queuedRun,
  servedAt,
} from "../../../test/support/engine.js";
import { successTimeOf } from "./absorb.js";
import { dueCause, remember } from "./due.js";
import { influenceOf, readinessOf } from "./readiness.js";

const revision = (work) => ({ keyId: "k", parts: { work } });
const failed = { revision: revision("v1"), logicalTime: 1, since: 1, failure: { reason: "Error", message: "" } };
const edited = { revision: revision("v2") };

test.each([
  ["a follower", { after: ["a"] }, { revision: revision("v1") }, "failed"],
  ["a follower that was edited", { after: ["a"] }, edited, "failed"],
  ["a follower that was edited to run only when asked", {}, undefined, "failed"],
  ["an errand that is due again", { onChange: {} }, edited, "busy"],
  ["one that is due again but suspended", { onChange: {}, suspended: true }, edited, "failed"],
  ["one that is due again but invalid", { onChange: {}, problem: { reason: "Invalid" } }, edited, "failed"],
])("after a failure, %s", (_name, definition, inputs, want) => {
  expect(influenceOf({ definition, inputs, memory: { served: failed }, runs: [] }, 0)).toBe(want);
});

test.each([
  ["before it was made", 5000, undefined],
  ["after it was made", 15_000, "After"],
  ["by a clock that was set ahead", 90_000_000, undefined],
])("a new follower, and a success %s, whose logical time is a day ahead", (_name, lastSuccessAt, want) => {
  const successLogicalTime = 90_000_001;
  const facts = {
    definition: { createdAt: 10_000, unedited: true, after: ["a"] },
    memory: {},
    runs: [],
    inputs: { revision: revision("v1"), after: { a: successLogicalTime } },
    upstreamSuccessTimes: new Map([["a", successTimeOf({ successLogicalTime, lastSuccessAt }, [], 20_000)]]),
  };
  expect(dueCause({ ...facts, memory: remember(facts) })?.type).toBe(want);
});

describe("how a definition stands", () => {
  const once = { key: "v1", edit: "e" };
  const failure = because("Error");
  const keyed = (memory, runs = []) => ({ definition: { once }, memory, runs, inputs: inputsAt("a", { once }) });
  const changing = (served, digest = "a", definition = {}) => ({
    definition: { onChange: {}, ...definition },
    memory: { served: servedAt("a", served) },
    inputs: inputsAt(digest),
  });
  const tried = (others) => ({ served: servedAt("a", { once, ...others }) });
  const running = { why: because("Running"), steps: [{ start: {}, attempts: [{}] }] };
  const waiting = because("Debouncing");

  test.each([
    [{}, undefined, ["ready", because("Valid", "The spec is valid")], "settled"],
    [{}, waiting, ["ready", waiting, "trigger"], "settled"],
    [{ definition: { problem: failure } }, undefined, ["stalled", failure, "problem"], "settled"],
    [
      keyed({ onceKeys: ["v1"] }),
      undefined,
      ["ready", because("Succeeded", "The present key has succeeded")],
      "settled",
    ],
    [
      changing({ succeeded: true }),
      undefined,
      ["ready", because("Succeeded", "The present revision has succeeded")],
      "settled",
    ],
    [
      changing({ succeeded: true }, "b"),
      undefined,
      ["reconciling", because("Due", "Secret db changed"), "trigger"],
      "busy",
    ],
    [
      { definition: { onChange: {} } },
      undefined,
      ["reconciling", because("Due", "The first revision"), "trigger"],
      "busy",
    ],
    [keyed({}), undefined, ["reconciling", because("Due", "Its one run for key v1 is due"), "trigger"], "busy"],
    [
      keyed({}, [queuedRun(), activeRun(1, { name: "claimed", inputs: inputsAt("a"), state: running })]),
      undefined,
      ["reconciling", because("Running", "Run claimed is under way"), "run"],
      "busy",
    ],
    [keyed({}, [activeRun(1)]), waiting, ["reconciling", waiting, "trigger"], "busy"],
    [
      keyed(tried(), [queuedRun({ startAfter: 50 })]),
      waiting,
      ["reconciling", because("Queued", "Run run is queued"), "run"],
      "busy",
    ],
    [
      keyed({}, [activeRun(1, { name: "claimed", inputs: inputsAt("a"), state: running }), queuedRun()]),
      undefined,
      ["reconciling", because("Running", "Run claimed is under way"), "run"],
      "busy",
    ],
    [
      keyed({}, [
        activeRun(1),
        queuedRun({ name: "shared", trigger: { sequence: 1 }, state: { why: because("Frozen") } }),
      ]),
      undefined,
      ["reconciling", because("Frozen", "Run shared: It happened"), "run"],
      "busy",
    ],
    [
      keyed(tried({ failure }), [queuedRun({ startAfter: 51 }), finishedRun(1, "Failed")]),
      undefined,
      ["stalled", failure, "run"],
      "failed",
    ],
    [
      changing({}),
      undefined,
      ["stalled", because("RunLost", "The last run vanished; ask for another"), "problem"],
      "failed",
    ],
  ])("case %#", (given, wait, [state, why, about], influence) => {
    const facts = definitionFacts(given);
    expect([readinessOf(facts, wait, 50), influenceOf(facts, 50)]).toEqual([{ state, why, about }, influence]);
  });

  test.each([
    ["a suspended change", changing({ succeeded: true }, "b", { suspended: true }), "settled"],
    ["an edit that stalls it after a failure", changing({ failure }, "b", { problem: failure }), "failed"],
    ["a failed repeat of a success", changing({ failure, succeeded: true }), "settled"],
    ["the same in a follower", changing({ failure, succeeded: true }, "a", { after: ["up"] }), "failed"],
    ["a rollback", keyed({ ...tried({ failure }), onceKeys: ["v1"] }), "settled"],
    ["a failure with no trigger", { memory: tried({ failure }) }, "failed"],
  ])("what %s means downstream", (_name, given, want) => {
    expect(influenceOf(definitionFacts(given), 50)).toBe(want);
  });
});

const forKey = (key) => ({ inputs: { once: { key } } });
const done = { state: "ready", why: because("Succeeded", "The present key has succeeded") };
test.each([
  [
    "waits for a run under way for another key",
    activeRun(1, forKey("v2")),
    {
      state: "reconciling",
      why: because("Running", 'Run run is still under way for the former key "v2"'),
      about: "run",
    },
  ],
  ["not for one that has finished", finishedRun(1, "Failed", forKey("v2")), done],
  ["nor for one for its own key", activeRun(1, forKey("v1")), done],
  ["or for no key", activeRun(1, { inputs: inputsAt("a") }), done],
  ["or with other parameters", activeRun(1), done],
])("a definition whose key is done %s", (_name, run, want) => {
  const facts = { definition: { once: { key: "v1" } }, memory: { onceKeys: ["v1"] }, runs: [run] };
  expect(readinessOf(facts, undefined, 0)).toEqual(want);
});
