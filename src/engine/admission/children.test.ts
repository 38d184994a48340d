import { expect, test } from "vitest";
import { podPlan, queuedRun } from "../../../test/support/engine.js";
import { GateQueues } from "../../controllers/gate-queues.js";
import { GATES_ANNOTATION } from "../../model/marks.js";
import { singleStep } from "../../model/pipeline.js";
import { decideAdmission } from "./decide.js";
import { gatesOf } from "./policies.js";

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
  const states = new Map();
  return {
    leave: (name) => queues.leave(name),
    keysOf: (name) => queues.placeOf(name).keys,
    stateOf: (name) => states.get(name),
    occupy: (workload) => queues.occupy(workload, 1),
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
      states.set(name, state);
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

test("a child waits for the sibling that has the loan, even at a gate that skips", () => {
  const { admit, stateOf } = namespace();
  for (const name of ["a", "a/x", "a/y"]) admit(name, lock("db", { whenFull: "skip" }));
  expect(stateOf("a/y")).toMatchObject({ phase: "Queued", why: { message: "Waiting for lock db, held by a/x" } });
});

test("a child holds the loans and gates that it passed, and a gate without a limit is not lent", () => {
  const { admit, keysOf } = namespace();
  const open = lock("open", { limit: Number.POSITIVE_INFINITY });
  admit("a", db, open);
  admit("a/x", db, cache, open);
  expect(keysOf("a/x")).toEqual(["lent/a/lock/db", "lock/cache", "lock/open"]);
});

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

test("a child waits for a pod that has outlived its run", () => {
  const { admit, occupy } = namespace();
  occupy({ metadata: { name: "p", uid: "p", namespace: "n", annotations: { [GATES_ANNOTATION]: db.key } } });
  expect([admit("a"), admit("a/x", db)]).toEqual(["starts", "WaitingForLock"]);
});

test("at a policy's limit, a child stays behind a run for as long as that has a turn", () => {
  const { admit, leave } = namespace();
  const [policy] = gatesOf([{ name: "p", limit: 1 }]);
  expect([admit("a"), admit("holder", policy)]).toEqual(["starts", "starts"]);
  expect([admit("next", db, policy), admit("a/x", db)]).toEqual(["PolicyLimit", "starts"]);
  leave("holder");
  expect(admit("a/y", policy)).toBe("PolicyLimit");
  expect([admit("next", db, policy), admit("a/y", policy)]).toEqual(["WaitingForLock", "starts"]);
});

test("of children that wait for each other's parents, only the youngest fails", () => {
  const { admit, leave } = namespace();
  expect([admit("a", db), admit("b", cache), admit("c", queue)]).toEqual(["starts", "starts", "starts"]);
  expect([admit("a/x", cache), admit("b/x", queue), admit("a/x", cache)]).toEqual(Array(3).fill("WaitingForLock"));
  expect(admit("c/x", db)).toBe("Deadlock");
  leave("c");
  expect(admit("b/x", queue)).toBe("starts");
});

/** `a` holds db and `b` cache. Their children `a/x` and then `b/x` have come to wait for a third lock. */
function twoFamilies() {
  const runs = namespace();
  const { admit } = runs;
  expect([admit("a", db), admit("b", cache), admit("other", queue)]).toEqual(Array(3).fill("starts"));
  expect([admit("a/x", queue), admit("b/x", queue)]).toEqual(Array(2).fill("WaitingForLock"));
  return runs;
}

test("the youngest fails even if an older child closes the cycle, and one that waits outside it does not", () => {
  const { admit, stateOf } = twoFamilies();
  admit("c");
  expect([admit("b/x", db), admit("a/x", cache), admit("c/x", db)]).toEqual(Array(3).fill("WaitingForLock"));
  expect(admit("b/x", db)).toBe("Deadlock");
  expect(stateOf("b/x")).toMatchObject({
    phase: "Failed",
    why: { message: expect.stringMatching(/^It waits for lock db, whose holder .* Have the parent take it too/) },
  });
});

test("a younger sibling that will start one day does not hide a deadlock", () => {
  const { admit } = twoFamilies();
  expect([admit("a/x", cache), admit("a/y", queue)]).toEqual(["WaitingForLock", "WaitingForLock"]);
  expect(admit("b/x", db)).toBe("Deadlock");
});

test("there is no deadlock at a loan while a place at the gate itself can come free", () => {
  const { admit, leave } = namespace();
  const wide = lock("db", { limit: 2 });
  for (const name of ["a", "other", "a/x"]) admit(name, wide);
  admit("a/y", cache);
  expect([admit("a/x/z", cache), admit("a/y/z", wide)]).toEqual(["WaitingForLock", "WaitingForLock"]);
  leave("other");
  expect(admit("a/y/z", wide)).toBe("starts");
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
