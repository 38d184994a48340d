import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { admit, compareQueued, jobsReplacedBy, overflow, replacement, whyOvertaken } from "./gates.js";

const gate = (others) => ({ key: "g", label: "the gate", reason: "Full", limit: 1, whenFull: "wait", ...others });
const run = (name, rank, others) => ({ name, rank: [rank, 0], gates: [gate()], state: "ready", ...others });
const queueOf = ({
  holders = [],
  waiters = [],
  contenders = waiters,
  replacers = [],
  orphans = [],
  jobs = [],
} = {}) => ({
  holders: new Set(holders),
  waiters,
  contenders,
  replacers,
  orphanedWorkloads: new Map(orphans.map((name) => [name, name])),
  inheritedJobs: new Map(jobs.map((job) => [job, job])),
});
const me = (...gates) => run("me", 5, { gates: gates.map(gate) });
const waits = (obstacle) => ({ kind: "wait", why: because("Full", `Waiting for the gate, ${obstacle}`) });
const skips = (reason, message) => ({ kind: "skip", why: because(reason, message) });
const start = { kind: "start" };
const held = { holders: [run("a", 1)] };
const skipping = { whenFull: "skip", reasonBehindWaiters: "Behind" };

test.each([
  ["starts below the limit", { limit: 2 }, held, start],
  ["passes a gate that only counts", { whenFull: "ignore" }, held, start],
  [
    "passes later runs and backfills",
    {},
    { waiters: [me(), run("n", 5), run("b", 6), run("c", 1, { isBackfill: true })] },
    start,
  ],
  ["waits behind its neighbour", {}, { waiters: [run("z", 4), run("b", 5), me()] }, waits("behind b")],
  ["or one that arrived first in its second", {}, { waiters: [{ ...run("z", 5), rank: [5, -1] }] }, waits("behind z")],
  ["names holders in order", {}, { holders: [run("a", 2), run("b", 1)], orphans: ["c"] }, waits("held by b, a, c")],
  ["and at most three", {}, { orphans: ["d", "c", "b", "a"] }, waits("held by a, b, c and others")],
  ["is skipped for a holder", skipping, held, skips("Full", "Skipped rather than wait for the gate, held by a")],
  [
    "or a pod that outlived its run",
    skipping,
    { orphans: ["a"] },
    skips("Full", "Skipped rather than wait for the gate, held by a"),
  ],
  [
    "or a run that is about to start",
    { ...skipping, limit: 2 },
    { ...held, waiters: [run("b", 2)] },
    skips("Behind", "Skipped rather than wait for the gate, behind b"),
  ],
  ["but not for a backfill", skipping, { holders: [run("a", 1, { isBackfill: true })] }, waits("held by a")],
  [
    "gives way to a run that would replace it",
    { whenFull: "replace" },
    { ...held, replacers: [me(), run("b", 6)] },
    skips("Replaced", "Replaced by b before it started"),
  ],
  [
    "unless there is room for both",
    { whenFull: "replace", limit: 2 },
    { orphans: ["a", "b"], replacers: [run("b", 6)] },
    waits("held by a, b"),
  ],
  [
    "or it keeps its place",
    { whenFull: "replace", keepsPlace: true },
    { ...held, replacers: [run("b", 6)] },
    waits("held by a"),
  ],
  ["or the gate admits nobody", { whenFull: "replace", limit: 0 }, { ...held, replacers: [me()] }, waits("held by a")],
  ["or it replaces nobody itself", {}, { ...held, replacers: [run("b", 6)] }, waits("held by a")],
  [
    "is skipped by a full queue",
    { maxWaiting: 1 },
    { ...held, waiters: [run("b", 2)] },
    skips("QueueFull", "Skipped because at most 1 may wait for the gate"),
  ],
  ["in which those about to start do not count", { maxWaiting: 1 }, { waiters: [run("b", 2)] }, waits("behind b")],
])("a new run %s", (_name, own, queue, want) => {
  expect(admit(me(own), () => queueOf(queue), true)).toEqual(want);
});

test.each([
  ["creation", run("b", 1), run("a", 2)],
  ["name, if nothing else differs", run("a", 1), run("b", 1)],
  ["whether they are backfills, which come last", run("b", 2), run("a", 1, { isBackfill: true })],
])("runs are ordered by %s", (_name, first, second) => {
  expect([compareQueued(first, second), compareQueued(second, first)].map(Math.sign)).toEqual([-1, 1]);
});

test("a run that waits at another of its gates counts towards a full queue", () => {
  const waiters = [run("b", 2, { gates: [gate(), gate({ key: "other" })] })];
  const queueAt = (key) => queueOf({ waiters, ...(key === "other" && held) });
  expect(overflow(me({ maxWaiting: 1 }), queueAt)?.reason).toBe("QueueFull");
});

test("a run that already waits keeps its place in a full queue, where blocked runs count too", () => {
  const queueAt = () => queueOf({ ...held, waiters: [run("b", 2)] });
  expect(admit(me({ maxWaiting: 1 }), queueAt, false)).toEqual(waits("behind b"));
  const blocked = queueOf({ waiters: [run("a", 1, { state: "blocked" }), run("b", 2)], contenders: [] });
  expect([1, 2].map((maxWaiting) => overflow(me({ maxWaiting }), () => blocked)?.reason)).toEqual([
    "QueueFull",
    undefined,
  ]);
});

test("a cluster-wide gate comes last, goes by turns and names no other tenant's run", () => {
  const policy = { key: "p", label: "the policy", clusterWide: true };
  const queueAt = (own) => (key) => queueOf(key === "p" ? { waiters: [run("other", 9)] } : own);
  const inTurn = { kind: "wait", why: because("Full", "Waiting for the policy"), inTurn: true };
  expect(admit(me(policy, {}), queueAt(held), true)).toEqual(waits("held by a"));
  expect([undefined, 10, 8].map((turn) => admit({ ...me(policy, {}), turn }, queueAt(), true))).toEqual([
    inTurn,
    inTurn,
    start,
  ]);
});

test.each([
  [{ keepsNewest: true }, [run("a", 1), me(), run("b", 6)], because("Replaced", "Replaced by b before it started")],
  [{ keepsNewest: true }, [run("a", 1), me()], undefined],
  [{}, [run("b", 6)], undefined],
])("whether a blocked run is overtaken at %j (%#)", (own, waiters, want) => {
  expect(whyOvertaken(me(own), () => queueOf({ waiters }))).toEqual(want);
});

test.each([
  ["a later run", 1, { replacers: [run("b", 6), run("c", 7)] }, "c"],
  ["no earlier one", 1, { holders: [run("h", 6)], replacers: [run("b", 4)] }, undefined],
  ["one that finds it the oldest", 2, { holders: [me(), run("h", 6)], replacers: [run("b", 7)] }, "b"],
  ["none that finds an older", 2, { holders: [run("h", 4), me()], replacers: [run("b", 7)] }, undefined],
])("a holder is replaced by %s", (_name, limit, queue, name) => {
  const judge = (whenFull) => replacement(me({ whenFull, limit }), () => queueOf(queue));
  expect([judge("replace"), judge("wait")]).toEqual([
    name && { outcome: "Canceled", why: because("Replaced", `Replaced by ${name}`) },
    undefined,
  ]);
});

test.each([
  [{ whenFull: "replace" }, ["job"]],
  [{ whenFull: "replace", limit: 2 }, []],
  [{}, []],
])("the inherited Jobs that a run stops at %j", (own, want) => {
  expect(jobsReplacedBy(me(own), () => queueOf({ orphans: ["job"], jobs: ["job"] }))).toEqual(want);
});
