import { expect, test } from "vitest";
import { activeRun, because, definitionFacts, finishedRun, unstartedRun } from "../../../test/support/engine.js";
import { alarmResultOf, resultOf, rolledBackRun } from "./result.js";

const last = (phase, others) => ({ lastRun: { logicalTime: 9, name: "last", phase, ...others } });
const underWay = activeRun(9, { name: "last" });

test.each([
  ["none before any run", {}, [], undefined],
  ["the last run's", last("Failed"), [activeRun(1), finishedRun(9, "Failed", { name: "last" })], "Failed"],
  [
    "even once it is deleted, and others are left",
    last("Failed"),
    [finishedRun(1, "Succeeded"), activeRun(3)],
    "Failed",
  ],
  ["a success after a rollback", { ...last("Failed"), rolledBack: 9 }, [], "Succeeded"],
  ["none while the first run is under way", last("Running"), [underWay], undefined],
  [
    "the one before, meanwhile",
    last("Running"),
    [
      finishedRun(1, "Succeeded"),
      unstartedRun(5, "Failed"),
      finishedRun(3, "Canceled"),
      unstartedRun(7, "Skipped"),
      underWay,
    ],
    "Failed",
  ],
  ["a pruned success", { ...last("Running"), lastSuccessAt: 2001 }, [finishedRun(1, "Failed"), underWay], "Succeeded"],
  [
    "not one from before the failure",
    { ...last("Running"), lastSuccessAt: 2000 },
    [finishedRun(1, "Failed"), underWay],
    "Failed",
  ],
])("the result is %s", (_name, memory, runs, want) => {
  const facts = definitionFacts({ memory, runs });
  expect([resultOf(facts), alarmResultOf(facts)]).toEqual([want, want]);
});

test.each([
  [undefined, "Canceled"],
  [4, "Succeeded"],
])("alarms can go by the last triggered run (rolled back: %s)", (rolledBack, want) => {
  const memory = { ...last("Failed"), lastTriggered: { logicalTime: 4, phase: "Canceled" }, rolledBack };
  expect(alarmResultOf(definitionFacts({ definition: { alarmsFollowTriggers: true }, memory }))).toBe(want);
});

test.each([
  ["a failed key that gave way to one that is done", {}, 9],
  ["a request for it", { lastRun: { cause: "Manual" } }, 9],
  ["no run of a slot", { lastRun: { cause: "Schedule" } }, undefined],
  ["none under way", { lastRun: { finishedAt: undefined } }, undefined],
  ["none that served nothing", { served: { logicalTime: 8 } }, undefined],
  ["none before anything was served", { memory: { served: undefined } }, undefined],
  ["no success", { served: { failure: undefined } }, undefined],
  ["not the present key", { served: { once: { key: "v1" } } }, undefined],
  ["a key that is no longer noted", { served: { once: undefined } }, 9],
  ["none until the present key is done", { memory: { onceKeys: [] } }, undefined],
  ["none without once", { definition: { once: undefined } }, undefined],
  ["none where a start is enough", { definition: { once: { key: "v1", until: "started" } } }, undefined],
  ["none of a follower", { definition: { after: ["up"] } }, undefined],
  ["none of a revision that never succeeded", { definition: { onChange: {} } }, undefined],
  ["one of a revision that did", { definition: { onChange: {} }, served: { succeeded: true } }, 9],
  ["for good", { memory: { rolledBack: 9, onceKeys: [] } }, 9],
])("rolled back is %s", (_name, given, want) => {
  const definition = { once: { key: "v1", until: "succeeded" }, ...given.definition };
  const served = { logicalTime: 9, once: { key: "v2" }, failure: because("Error"), ...given.served };
  const memory = {
    ...last("Failed", { cause: "Once", finishedAt: 1, ...given.lastRun }),
    served,
    onceKeys: ["v1"],
    ...given.memory,
  };
  expect(rolledBackRun(definitionFacts({ definition, memory }))).toBe(want);
});
