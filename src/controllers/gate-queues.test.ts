import fc from "fast-check";
import { expect, test } from "vitest";
import { admit, replacement, whyOvertaken } from "../engine/admission/gates.js";
import { GateQueues } from "./gate-queues.js";

const gate = (key, more = {}) => ({ key, label: key, reason: "Full", limit: 1, whenFull: "wait", ...more });
const entry = (place, state, gates) => ({
  id: `r${place}`,
  uid: `r${place}`,
  name: `r${place}`,
  namespace: "n",
  rank: [0, place],
  state,
  gates,
  keys: gates.map(({ key }) => key),
});

function put(lines, place) {
  lines.place(place.id, place, 0);
  return lines.placeOf(place.id);
}

test.each([
  ["starts at a free gate", {}, [], "start"],
  ["names the holder", {}, ["holding"], "Waiting for g, held by r0"],
  ["names the run just ahead", {}, ["holding", "ready", "ready"], "Waiting for g, behind r2"],
  ["passes a blocked run", {}, ["blocked"], "start"],
  ["does not pass one that has not been looked at", {}, ["unexamined"], "Waiting for g, behind r0"],
  ["starts beside others within the limit", { limit: 3 }, ["holding", "ready"], "start"],
  ["can ignore a full gate", { whenFull: "ignore" }, ["holding"], "start"],
  ["can be skipped instead", { whenFull: "skip" }, ["holding"], "Skipped rather than wait for g, held by r0"],
  [
    "is skipped when the queue is full",
    { maxWaiting: 1 },
    ["holding", "blocked"],
    "Skipped because at most 1 may wait for g",
  ],
  ["needs no queue to start", { maxWaiting: 0 }, [], "start"],
])("a run %s", (_name, settings, others, want) => {
  const lines = new GateQueues(() => {});
  const gates = [gate("g", settings)];
  for (const [place, state] of others.entries()) put(lines, entry(place, state, gates));
  const admission = admit(put(lines, entry(9, "ready", gates)), lines.in("n"), true);
  expect(admission.why?.message ?? admission.kind).toBe(want);
});

test("holders are named in order of arrival, whichever took its place first", () => {
  const lines = new GateQueues(() => {});
  const gates = [gate("g", { limit: 2 })];
  for (const place of [1, 0]) put(lines, entry(place, "holding", gates));
  const { why } = admit(put(lines, entry(2, "ready", gates)), lines.in("n"), true);
  expect(why.message).toBe("Waiting for g, held by r0, r1");
});

test("the cap of a gate that is never full counts those who wait at another", () => {
  const lines = new GateQueues(() => {});
  const gates = [gate("open", { limit: Number.POSITIVE_INFINITY, maxWaiting: 1 }), gate("lock")];
  put(lines, entry(0, "holding", gates));
  put(lines, entry(1, "ready", gates));
  expect(admit(put(lines, entry(2, "ready", gates)), lines.in("n"), true).why.reason).toBe("QueueFull");
});

test.each([
  ["ready", ["r0"]],
  ["unexamined", []],
  ["blocked", []],
])("a replacer that is %s ends %j", (state, want) => {
  const lines = new GateQueues(() => {});
  const gates = [gate("g", { limit: 2, whenFull: "replace" })];
  const holders = [0, 1].map((place) => put(lines, entry(place, "holding", gates)));
  put(lines, entry(2, state, gates));
  expect(holders.filter((holder) => replacement(holder, lines.in("n"))).map(({ name }) => name)).toEqual(want);
});

test("a live pod fills its gates after its run is gone, and its end wakes the next", () => {
  const woken = [];
  const lines = new GateQueues((id) => woken.push(id));
  const ownerReferences = [{ controller: true, uid: "gone", name: "gone" }];
  const pod = { metadata: { namespace: "n", ownerReferences, annotations: { "errand.dev/gates": "g,h" } } };
  lines.occupy(pod, 1);
  const next = put(lines, entry(1, "ready", [gate("g")]));
  expect(admit(next, lines.in("n"), true).why.message).toBe("Waiting for g, held by gone");
  lines.occupy(pod, -1);
  expect([woken, admit(next, lines.in("n"), false)]).toEqual([["r1"], { kind: "start" }]);
});

test("with any locks in any order, looking only when woken, limits hold, turns are kept and every run starts", () => {
  const limits = { a: 1, b: 1, c: 2, d: 3 };
  const wishes = fc.array(fc.shuffledSubarray(Object.keys(limits)), { maxLength: 15, size: "max" });
  fc.assert(
    fc.property(wishes, fc.infiniteStream(fc.nat()), (keysOfRuns, picks) => {
      const runs = keysOfRuns.map((keys, place) =>
        entry(
          place,
          "unexamined",
          keys.map((key) => gate(key, { limit: limits[key] })),
        ),
      );
      const [awake, holding, started] = [new Set(), new Set(), new Set()];
      const lines = new GateQueues((id) => awake.add(id));
      const unborn = [...runs];
      const look = (run) => {
        awake.delete(run.id);
        if (started.has(run) || admit(put(lines, { ...run, state: "ready" }), lines.in("n"), false).kind !== "start")
          return;
        const passed = runs.filter((other) => other.rank[1] < run.rank[1] && !started.has(other));
        expect(passed.filter(({ keys }) => keys.some((key) => limits[key] === 1 && run.keys.includes(key)))).toEqual(
          [],
        );
        put(lines, { ...run, state: "holding" });
        for (const set of [started, holding]) set.add(run);
        expect(
          run.keys.filter((key) => [...holding].filter(({ keys }) => keys.includes(key)).length > limits[key]),
        ).toEqual([]);
      };
      for (;;) {
        const moves = [
          ...unborn.slice(0, 1).map((run) => () => awake.add(put(lines, unborn.shift() && run).id)),
          ...runs.filter(({ id }) => awake.has(id)).map((run) => () => look(run)),
          ...[...holding].map((run) => () => holding.delete(run) && lines.leave(run.id)),
        ];
        if (moves.length === 0) break;
        moves[picks.next().value % moves.length]();
      }
      expect(started.size).toBe(runs.length);
    }),
  );
});

test.each([
  ["holds while the run is unchanged", "7", 119_000, "holding"],
  ["lapses once the run has changed", "8", 0, "unexamined"],
  ["lapses once no API server could still be at it", "7", 121_000, "unexamined"],
])("a start that is in doubt %s", (_name, resourceVersion, elapsed, want) => {
  const lines = new GateQueues(() => {});
  const place = put(lines, { ...entry(0, "holding", [gate("g")]), reservedFor: "7" });
  lines.place("r0", place, 100_000);
  lines.expireReservation("r0", resourceVersion, elapsed);
  expect(lines.placeOf("r0").state).toBe(want);
});

test.each([
  ["blocked runs", {}, "blocked"],
  ["holders", { limit: 5000 }, "holding"],
  ["holders that could be replaced", { limit: 5000, whenFull: "replace" }, "holding"],
  ["runs that have not been looked at", { whenFull: "replace" }, "unexamined"],
  ["more runs than may wait", { maxWaiting: 3 }, "ready"],
])("a decision behind 2,000 %s looks at few of them", (_name, settings, state) => {
  let looks = 0;
  const lines = new GateQueues(() => {});
  const gates = [gate("g", settings)];
  const others = Array.from({ length: 2000 }, (_, place) => put(lines, entry(place, state, gates)));
  const last = put(lines, entry(2000, state === "holding" ? state : "ready", gates));
  for (const other of others) {
    for (const [field, value] of Object.entries(other)) {
      Object.defineProperty(other, field, { get: () => ++looks && value });
    }
  }
  admit(last, lines.in("n"), true);
  replacement(last, lines.in("n"));
  lines.leave(last.id);
  expect(looks).toBeLessThan(300);
});

test.each([
  ["waits for a backfill", [["holding", true]], "wait Full"],
  ["is skipped for any other run", [["holding"]], "skip Full"],
  ["says so when it is skipped behind one that waits", [["holding", true], ["ready"]], "skip QueueFull"],
])("at a gate that skips, a run %s", (_name, others, want) => {
  const lines = new GateQueues(() => {});
  const gates = [gate("g", { whenFull: "skip", reasonBehindWaiters: "QueueFull" })];
  for (const [place, [state, isBackfill]] of others.entries())
    put(lines, { ...entry(place, state, gates), isBackfill });
  const { kind, why } = admit(put(lines, entry(9, "ready", gates)), lines.in("n"), true);
  expect(`${kind} ${why.reason}`).toBe(want);
});

test("where only the newest may wait, a blocked run is woken by the next and gives way to it", () => {
  const woken = [];
  const lines = new GateQueues((id) => woken.push(id));
  const gates = [gate("g", { limit: Number.POSITIVE_INFINITY, keepsNewest: true })];
  const [older, newer] = [1, 2].map((place) => put(lines, entry(place, "blocked", gates)));
  expect(woken).toEqual(["r1"]);
  expect(whyOvertaken(older, lines.in("n"))?.message).toBe("Replaced by r2 before it started");
  expect(whyOvertaken(newer, lines.in("n"))).toBeUndefined();
});
