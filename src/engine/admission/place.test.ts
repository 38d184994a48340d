import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { activeRun, finishedRun, queuedRun } from "../../../test/support/engine.js";
import { arrivalOf, lacksOwnGates, placeAs, restoredState, turnOf } from "./place.js";

test.each(["1", "4711", "9007199254740991", "9007199254740992"])("version %s is its own arrival", (version) => {
  expect(String(arrivalOf(version))).toBe(version);
});

test("the next version arrives later, also above 2^53 and once stored as JSON", () => {
  const stored = (version) => JSON.parse(JSON.stringify(arrivalOf(String(version))));
  const examples = [-1n, 0n, 1n, 2n].map((step) => [2n ** 53n + step]);
  fc.assert(
    fc.property(fc.bigInt(1n, 2n ** 63n), (version) => {
      expect(stored(version + 1n)).toBeGreaterThan(stored(version));
    }),
    { examples, seed: 1 },
  );
});

describe("a run's place", () => {
  const gates = [{ key: "lock" }, { key: "policy", clusterWide: true }];
  const object = { metadata: { uid: "u", namespace: "n", resourceVersion: "30" } };
  const usual = {
    uid: "u",
    namespace: "n",
    name: "run",
    arrival: 30,
    rank: [7, 30],
    gates,
    keys: ["lock", "policy"],
    state: "ready",
  };

  test.each([
    ["follows its creation, then its version", {}, {}],
    ["keeps the version first seen", { place: { arrival: 20 } }, { arrival: 20, rank: [7, 20] }],
    ["or the one that is stored", { place: { arrival: 20 }, state: { arrival: 10 } }, { arrival: 10, rank: [7, 10] }],
    ["follows a backfill's slot", { controls: { backfillSlot: 2, tieBreak: 1 } }, { rank: [2, 1], isBackfill: true }],
    [
      "has a holder's old gates, and new policies",
      { state: { start: { gates: ["old"] } } },
      { keys: ["old", "policy"] },
    ],
    ["each once", { state: { start: { gates: ["policy"] } } }, { keys: ["policy"] }],
  ])("%s", (_name, { place, state, controls }, want) => {
    const run = queuedRun({ createdAt: 7, state });
    expect(placeAs("ready", { object, run, controls: { gates, ...controls }, place })).toEqual({ ...usual, ...want });
  });

  test.each([
    ["unexamined", [], true],
    ["blocked", gates.slice(1), true],
    ["blocked", gates, false],
    ["ready", [], false],
    ["holding", [], false],
  ])("when %s at %j, may still lack its definition's gates: %s", (state, gates, want) => {
    expect(lacksOwnGates({ state, gates })).toBe(want);
  });

  test("keeps its turn", () => {
    expect([undefined, { turn: 2 }].map((place) => turnOf({ place, nextTurn: 9 }))).toEqual([9, 2]);
  });

  test.each([
    [queuedRun(), undefined, "unexamined"],
    [queuedRun(), { state: "holding", reservedFor: "3" }, undefined],
    [activeRun(1), undefined, "holding"],
    [activeRun(1), { state: "holding" }, "holding"],
    [activeRun(1), { state: "ready" }, undefined],
    [finishedRun(1, "Failed"), undefined, undefined],
  ])("is restored from stored state (%#)", (run, present, want) => {
    expect(restoredState(run, present)).toBe(want);
  });
});
