import { expect, test } from "vitest";
import {
  activeRun,
  because,
  definitionFacts,
  finishedRun,
  inputsAt,
  queuedRun,
  servedAt,
} from "../../../test/support/engine.js";
import { dueCause, followsState, isNeedless, remember, sharedRun } from "./due.js";

const once = { key: "v1", edit: "e" };
const withOnce = { definition: { once }, inputs: inputsAt("a", { once }) };
const onChange = { definition: { onChange: {} } };

test.each([
  [{}, {}, false],
  [{ after: [] }, {}, false],
  [{ once }, {}, true],
  [{ onChange: {} }, {}, true],
  [{ after: ["a"] }, {}, true],
  [{ afterRollout: ["a"] }, {}, true],
  [{ requested: true }, {}, true],
  [{}, { requests: {} }, true],
])("whether %j with the memory %j follows state", (definition, memory, want) => {
  expect(followsState(definition, memory)).toBe(want);
});

const baseline = servedAt("a", { logicalTime: 0, since: 0, succeeded: true });
const underWay = [finishedRun(0, "Failed"), activeRun(7), activeRun(1, { inputs: inputsAt("a") })];
const upstreams = (definition, at) => ({
  definition: { createdAt: 5000, ...definition },
  inputs: inputsAt("a", { after: { up: 4 } }),
  upstreamSuccessTimes: new Map([["up", at]]),
});
const rollouts = (stored, current) => ({
  definition: { afterRollout: ["api"] },
  memory: { rollouts: stored },
  inputs: current && inputsAt("a", { rollouts: current }),
});

test.each([
  ["nothing of a plain definition", {}, {}],
  ["that it awaits a baseline", { definition: { baselineAt: 5 } }, { awaitsBaseline: true }],
  ["that it no longer does", { memory: { awaitsBaseline: true } }, {}],
  ["all else meanwhile", { memory: { awaitsBaseline: true, onceKeys: ["v1"] } }, { onceKeys: ["v1"] }],
  ["a baseline as served", { definition: { baseline: true }, inputs: inputsAt("a") }, { served: baseline }],
  ["its once key as done", { ...withOnce, definition: { baseline: true } }, { served: baseline, onceKeys: ["v1"] }],
  ["no baseline without inputs", { definition: { baseline: true } }, {}],
  [
    "no second baseline",
    { definition: { baseline: true }, memory: { served: servedAt("b") }, inputs: inputsAt("a") },
    { served: servedAt("b") },
  ],
  ["what was served, without inputs", { memory: { served: servedAt("a") } }, { served: servedAt("a") }],
  [
    "the key that was tried",
    { ...withOnce, memory: { served: servedAt("a", { once }) } },
    { served: servedAt("a", { once }) },
  ],
  [
    "not one that it has left",
    { ...withOnce, memory: { served: servedAt("a", { once: { key: "v0" } }) } },
    { served: servedAt("a") },
  ],
  [
    "digests under a new hash key",
    { memory: { served: servedAt("x", { revision: { keyId: "old", parts: {} } }) }, inputs: inputsAt("a") },
    { served: servedAt("a") },
  ],
  [
    "all inputs while its spec is refused",
    {
      definition: { problem: because("Invalid") },
      memory: { served: servedAt("a") },
      inputs: { revision: { keyId: "k", parts: {} } },
    },
    { served: servedAt("a") },
  ],
  [
    "a change under its run",
    { ...onChange, memory: { served: servedAt("a") }, inputs: inputsAt("b"), runs: underWay },
    { served: servedAt("a", { stale: true }) },
  ],
  [
    "not without onChange",
    { memory: { served: servedAt("a") }, inputs: inputsAt("b"), runs: underWay },
    { served: servedAt("a") },
  ],
  [
    "nor under other runs",
    {
      ...onChange,
      memory: { served: servedAt("a") },
      inputs: inputsAt("b"),
      runs: [activeRun(7), finishedRun(1, "Failed", { inputs: inputsAt("a") })],
    },
    { served: servedAt("a") },
  ],
  [
    "a vetoed change as the baseline",
    { definition: { onChange: { counts: () => false } }, memory: { served: servedAt("a") }, inputs: inputsAt("b") },
    { served: servedAt("b") },
  ],
  ["an upstream's old success as served", upstreams({ unedited: true }, 6000), { after: { up: 4 } }],
  ["not one from after its own creation", upstreams({ unedited: true }, 6001), { after: { up: 0 } }],
  ["unless an edit made the edge", upstreams({}, 6001), { after: { up: 4 } }],
  [
    "a success of unknown time as served",
    { ...upstreams({ unedited: true }), upstreamSuccessTimes: undefined },
    { after: { up: 4 } },
  ],
  [
    "cursors of present upstreams only",
    { ...upstreams({}), memory: { after: { up: 2, gone: 1 } } },
    { after: { up: 2 } },
  ],
  ["none without after", { memory: { after: { up: 2 } } }, {}],
  ["a rollout at first sight", rollouts(undefined, { api: "t1.w" }), { rollouts: { api: "t1.w" } }],
  ["the last one served", rollouts({ api: "t1.w", gone: "x" }, { api: "t2.w" }), { rollouts: { api: "t1.w" } }],
  ["the workload of a bare template", rollouts({ api: "t1" }, { api: "t1.w" }), { rollouts: { api: "t1.w" } }],
  ["none that it cannot see", rollouts(undefined, undefined), { rollouts: {} }],
  ["none without afterRollout", { memory: { rollouts: { api: "t1" } } }, {}],
  [
    "a request",
    { definition: { requested: true }, memory: { requests: { made: 2, served: 1 } } },
    { requests: { made: 3, served: 1, open: true } },
  ],
  [
    "an open request once",
    { definition: { requested: true }, memory: { requests: { made: 2, served: 1, open: true } } },
    { requests: { made: 2, served: 1, open: true } },
  ],
  [
    "that it was withdrawn",
    { memory: { requests: { made: 2, served: 1, open: true } } },
    { requests: { made: 2, served: 1 } },
  ],
])("a definition remembers %s", (_name, given, want) => {
  expect(remember(definitionFacts(given))).toEqual(want);
});

const untried = ["Once", "Its one run for key v1"];
const claiming = (key) => ({ inputs: inputsAt("a", { once: key && { key } }) });
const changedParts = (names) => ({
  ...onChange,
  memory: { served: servedAt("a") },
  inputs: { revision: { keyId: "k", parts: Object.fromEntries([...names].map((name) => [name, "1"])) } },
});

test.each([
  ["nothing without triggers", {}, undefined],
  ["a request", { memory: { requests: { made: 2, served: 1 } } }, ["Manual", "Asked for"]],
  ["no served request", { memory: { requests: { made: 2, served: 2 } } }, undefined],
  ["a new key", withOnce, untried],
  ["once with no key", { definition: { once: { key: "", edit: "e" } } }, ["Once", "Its one run"]],
  ["no key that is done", { ...withOnce, memory: { onceKeys: ["v1"] } }, undefined],
  ["none that is under way", { ...withOnce, runs: [queuedRun(), activeRun(1, claiming("v1"))] }, undefined],
  [
    "a key beside other runs",
    {
      ...withOnce,
      runs: [
        activeRun(1),
        activeRun(2, claiming()),
        activeRun(3, claiming("v0")),
        finishedRun(4, "Failed", claiming("v1")),
      ],
    },
    untried,
  ],
  ["no key that was tried", { ...withOnce, memory: { served: servedAt("a", { once }) } }, undefined],
  [
    "a key after another was tried",
    { ...withOnce, memory: { served: servedAt("a", { once: { ...once, key: "v0" } }) } },
    untried,
  ],
  ["a key after none was", { ...withOnce, memory: { served: servedAt("a") } }, untried],
  [
    "a tried key after an edit",
    { ...withOnce, memory: { served: servedAt("a", { once: { ...once, edit: "d" } }) } },
    untried,
  ],
  ["a tried key after a change", { ...withOnce, memory: { served: servedAt("z", { once }) } }, untried],
  ["the first revision", onChange, ["Change", "The first revision"]],
  ["no served revision", { ...onChange, memory: { served: servedAt("a") }, inputs: inputsAt("a") }, undefined],
  ["none without inputs", { ...onChange, memory: { served: servedAt("a") } }, undefined],
  ["five changes by name", changedParts("abcde"), ["Change", "a, b, c, d, e changed"]],
  ["more by number", changedParts("abcdefg"), ["Change", "a, b, c, d, e and 2 more changed"]],
  [
    "a change that counts",
    { ...changedParts("a"), definition: { onChange: { counts: () => true } } },
    ["Change", "a changed"],
  ],
  [
    "a change under the last run",
    { ...onChange, memory: { served: servedAt("a", { stale: true }) }, inputs: inputsAt("a") },
    ["Change", "The revision changed during the last run"],
  ],
  [
    "new successes",
    { memory: { after: { a: 1, b: 2, c: 1 } }, inputs: inputsAt("a", { after: { a: 2, b: 2, c: 3, unseen: 9 } }) },
    ["After", "a, c succeeded"],
  ],
  [
    "new rollouts",
    {
      memory: { rollouts: { a: "1", b: "1", c: "1" } },
      inputs: inputsAt("a", { rollouts: { a: "2", b: "1", c: "", unseen: "1" } }),
    },
    ["Rollout", "a finished rolling out"],
  ],
])("what is due: %s", (_name, given, want) => {
  expect(dueCause(definitionFacts(given))).toEqual(want && { type: want[0], message: want[1] });
});

test("only a queued run that state made is shared", () => {
  const trigger = { sequence: 1 };
  expect(sharedRun([queuedRun(), activeRun(1, { trigger }), queuedRun({ name: "shared", trigger })]).name).toBe(
    "shared",
  );
});

test.each([
  ["Once", {}, true],
  ["Once", withOnce, false],
  ["Change", {}, false],
])("whether a queued %s run is needless (%#)", (type, given, want) => {
  expect(isNeedless(queuedRun({ trigger: { cause: { type } } }), definitionFacts(given))).toBe(want);
});
