import { expect, test } from "vitest";
import { podPlan, queuedRun } from "../../../test/support/engine.js";
import { GateQueues } from "../../controllers/gate-queues.js";
import { singleStep } from "../../model/pipeline.js";
import { decideAdmission } from "./decide.js";

const lock = (name, others) => ({
  key: `lock/${name}`,
  label: `lock ${name}`,
  reason: "WaitingForLock",
  limit: 1,
  whenFull: "wait",
  ...others,
});

/** The real queues. Each run is named after its path, so `a/x` is a child of `a`. */
function namespace() {
  const queues = new GateQueues(() => undefined);
  const arrivals = [];
  return {
    leave: (name) => queues.leave(name),
    keysOf: (name) => queues.placeOf(name).keys,
    admit(name, ...gates) {
      if (!arrivals.includes(name)) arrivals.push(name);
      const path = name.split("/");
      const ancestors = path.slice(1).map((_, up) => path.slice(0, -1 - up).join("/"));
      const { place, stages } = decideAdmission({
        now: 9000,
        logicalTime: 7,
        object: { metadata: { uid: name, namespace: "n", resourceVersion: "3" } },
        run: queuedRun({ name, createdAt: arrivals.indexOf(name) }),
        controls: { gates, ancestors: ancestors.length > 0 ? ancestors : undefined },
        reading: { kind: "ok", value: { pipeline: singleStep(podPlan()), nameOf: () => "pod" } },
        policies: [],
        place: queues.placeOf(name),
        queueAt: queues.in("n"),
        nextTurn: queues.cluster.nextTurn("n"),
        replies: {},
        calls: new Map(),
      });
      const { state } = stages.flat().find(({ kind }) => kind === "storeState");
      if (state.finish) queues.leave(name);
      else queues.place(name, place, 0);
      return state.start ? "starts" : state.why.reason;
    },
  };
}

const [db, cache, queue] = ["db", "cache", "queue"].map((name) => lock(name));

test.each([[db], [lock("policy", { clusterWide: true })]])(
  "a place that a parent holds is lent to one child at a time (%#)",
  (gate) => {
    const { admit, leave } = namespace();
    expect(["a", "other", "a/x", "a/y"].map((name) => admit(name, gate))).toEqual([
      "starts",
      "WaitingForLock",
      "starts",
      "WaitingForLock",
    ]);
    leave("a/x");
    expect([admit("other", gate), admit("a/y", gate)]).toEqual(["WaitingForLock", "starts"]);
  },
);

test("it is lent on down, and past a run that does not need it", () => {
  const { admit } = namespace();
  expect([admit("a", db, cache), admit("a/x", db), admit("a/x/y", db, cache)]).toEqual(["starts", "starts", "starts"]);
  expect([admit("a/x/z", db), admit("a/w", cache)]).toEqual(["WaitingForLock", "WaitingForLock"]);
});

test("children also take the places that are free", () => {
  const { admit } = namespace();
  expect(["a", "a/x", "a/y", "a/z"].map((name) => admit(name, lock("db", { limit: 2 })))).toEqual([
    "starts",
    "starts",
    "starts",
    "WaitingForLock",
  ]);
});

test("a child passes a run that waits for its parent, but not one that can start", () => {
  const { admit, leave } = namespace();
  expect([admit("a", db), admit("both", db, cache), admit("a/x", cache)]).toEqual([
    "starts",
    "WaitingForLock",
    "starts",
  ]);
  expect([admit("holder", queue), admit("next", queue)]).toEqual(["starts", "WaitingForLock"]);
  leave("holder");
  expect([admit("a/y", queue), admit("next", queue)]).toEqual(["WaitingForLock", "starts"]);
});

test("of children that wait for each other's parents, only the youngest fails", () => {
  const { admit, leave } = namespace();
  expect([admit("a", db), admit("b", cache), admit("c", queue)]).toEqual(["starts", "starts", "starts"]);
  expect([admit("a/x", cache), admit("b/x", queue), admit("a/x", cache)]).toEqual(Array(3).fill("WaitingForLock"));
  expect(admit("c/x", db)).toBe("Deadlock");
  leave("c");
  expect(admit("b/x", queue)).toBe("starts");
});

test("there is no deadlock while another holder of the gate can end", () => {
  const { admit } = namespace();
  const wide = lock("db", { limit: 2 });
  expect([admit("a", wide), admit("other", wide), admit("b", cache)]).toEqual(["starts", "starts", "starts"]);
  expect([admit("a/x", cache), admit("b/x", wide)]).toEqual(["WaitingForLock", "WaitingForLock"]);
});

test.each([
  ["repeats it, at the places that it took", [db, cache], "starts"],
  ["does not carry it over to a new lock", [db, cache, queue], "Readmitting"],
  ["does not carry it over to another lock", [db, queue], "Readmitting"],
  ["does not carry it over to another limit", [db, lock("cache", { limit: 2 })], "Readmitting"],
])("a child whose start is in doubt %s", (_name, gates, want) => {
  const { admit, keysOf } = namespace();
  admit("a", db);
  admit("a/x", db, cache);
  const taken = keysOf("a/x");
  expect([admit("a/x", ...gates), keysOf("a/x")]).toEqual([want, taken]);
});
