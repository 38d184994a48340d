import fc from "fast-check";
import { expect, test } from "vitest";
import { chainsOf, holdOn } from "./chain.js";

const NAMES = [..."abcdefghi"];
const edges = fc.array(fc.tuple(fc.constantFrom(...NAMES), fc.constantFrom(...NAMES)), { maxLength: 24, size: "max" });
const influence = fc.constantFrom("settled", "settled", "settled", "busy", "failed");

test.each([
  ["any graph", () => true],
  ["a graph without cycles", ([from, to]) => from > to],
])("in %s, one walk for all gives each the answer of a walk of its own", (_name, keeps) => {
  const influences = fc.record(Object.fromEntries(NAMES.map((name) => [name, influence])));
  fc.assert(
    fc.property(edges, influences, (pairs, of) => {
      const upstreams = new Map();
      for (const [from, to] of pairs.filter(keeps)) upstreams.set(from, [...(upstreams.get(from) ?? []), to]);
      const graph = { nameOf: (name) => name, upstreamsOf: (name) => upstreams.get(name) ?? [] };
      const chains = chainsOf(upstreams);
      for (const name of NAMES) {
        const reached = new Set(graph.upstreamsOf(name));
        for (const each of reached) for (const upstream of graph.upstreamsOf(each)) reached.add(upstream);
        const cycle = chains
          .cycleThrough(name)
          ?.message.match(/: (.*)\. /)[1]
          .split(" -> ");
        expect(cycle !== undefined).toBe(reached.has(name));
        if (cycle) {
          expect([cycle[0], cycle.at(-1), new Set(cycle).size]).toEqual([name, name, cycle.length - 1]);
          for (const [n, fed] of cycle.slice(1).entries()) expect(graph.upstreamsOf(fed)).toContain(cycle[n]);
        }
        const holds = chains.holdsIn(chains.chainOf(name), (other) => of[other]);
        expect(holds(name)).toEqual(holdOn(name, graph, (other) => of[other]));
      }
    }),
    { numRuns: 300 },
  );
});

test("a chain of 20,000 asks each upstream once, and nobody in another chain", () => {
  const links = Array.from({ length: 20_000 }, (_, n) => [`e${n + 1}`, [`e${n}`]]);
  const chains = chainsOf(new Map([...links.reverse(), ["other", ["its-upstream"]]]));
  const asked = [];
  const holds = chains.holdsIn(chains.chainOf("e7"), (name) =>
    asked.push(name) && name === "e0" ? "busy" : "settled",
  );
  expect(holds("e20000").message).toBe("Waiting for e0, upstream, to settle");
  expect([asked.length, new Set(asked).size, asked.includes("its-upstream")]).toEqual([20_000, 20_000, false]);
});

const holdsOf = (upstreams, influences, name) => {
  const chains = chainsOf(new Map(Object.entries(upstreams)));
  return chains.holdsIn(chains.chainOf(name), (other) => influences[other] ?? "settled")(name);
};

test.each([
  [
    "waits for a busy ancestor",
    { b: ["a"], c: ["b"] },
    { a: "busy" },
    { reason: "WaitingForUpstream", message: "Waiting for a, upstream, to settle" },
  ],
  [
    "is held by the nearest that failed",
    { b: ["a"], c: ["b"] },
    { a: "busy", b: "failed" },
    { reason: "UpstreamFailed", message: "Held because b, upstream, failed. Fix or rerun it, or ask for a run" },
  ],
  ["does not hold itself back round a cycle", { b: ["c"], c: ["b"] }, { c: "failed" }, undefined],
])("a definition %s", (_name, upstreams, influences, want) => {
  expect(holdsOf(upstreams, influences, "c")).toEqual(want);
});

test("a cycle is named in the order of its work, and a stranger is in no chain", () => {
  const chains = chainsOf(new Map(Object.entries({ a: ["c"], b: ["a"], c: ["b"], d: ["c"] })));
  expect(["a", "d", "stranger"].map(chains.cycleThrough)).toEqual([
    { reason: "Cycle", message: "These wait for each other: a -> b -> c -> a. Remove a trigger, or ignore an input" },
    undefined,
    undefined,
  ]);
  expect(chains.chainOf("stranger")).toBeUndefined();
});

test("one that waits for itself is told so, even on a longer cycle", () => {
  const chains = chainsOf(new Map(Object.entries({ a: ["b"], b: ["a", "b"] })));
  expect(chains.cycleThrough("b").message).toContain(": b -> b.");
});

test("what only feeds a cycle is not on it, in whatever order they are listed", () => {
  const upstreams = Object.entries({ source: [], a: ["source", "b"], b: ["a"], sink: ["b"] });
  for (const listed of [upstreams, upstreams.toReversed()])
    expect(upstreams.map(([name]) => name).filter(chainsOf(new Map(listed)).cycleThrough)).toEqual(["a", "b"]);
});

test("a failed ancestor is named, and not a nearer one that it keeps from settling", () => {
  const chains = chainsOf(new Map(Object.entries({ deploy: ["seed"], seed: ["migrate"] })));
  const holds = chains.holdsIn(chains.chainOf("deploy"), (name) => (name === "migrate" ? "failed" : "busy"));
  expect(holds("deploy")).toEqual({ reason: "UpstreamFailed", message: expect.stringContaining("migrate") });
});
