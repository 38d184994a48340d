import { expect, test } from "vitest";
import { activeRun, because } from "../../../test/support/engine.js";
import { nativeCluster } from "../../../test/support/native.js";

const gatesFor = async (concurrency, trigger, spec) =>
  (await nativeCluster({ concurrency }).request(spec, { trigger }).controls()).gates;
const own = {
  key: "errand/job",
  label: "errand job (concurrency limit 1)",
  reason: "ConcurrencyLimit",
  limit: 1,
  whenFull: "wait",
  maxWaiting: 20,
  keepsPlace: false,
};
const unbounded = { maxWaiting: undefined };

test.each([
  ["Queue", {}, {}],
  ["Skip", {}, { whenFull: "skip" }],
  ["Replace", {}, { whenFull: "replace", ...unbounded }],
  ["Allow", {}, { label: "errand job", limit: Number.POSITIVE_INFINITY }],
  ["Skip", { sequence: 1 }, { keepsPlace: true, ...unbounded }],
  ["Replace", { sequence: 1 }, { whenFull: "replace", keepsPlace: true, ...unbounded }],
  ["Replace", { backfill: true }, unbounded],
  ["Queue", { backfill: true }, unbounded],
])("the gate under %s, for %j", async (policy, trigger, want) => {
  expect(await gatesFor({ policy }, trigger)).toEqual([{ ...own, ...want }]);
});

test("a sender's run is never skipped", async () => {
  expect(await gatesFor({ policy: "Skip" }, {}, { requestedBy: "errand:sender:ci" })).toEqual([
    { ...own, ...unbounded },
  ]);
});

test.each(["Skip", "Replace", "Queue"])("a child waits its turn under %s, however many do", async (policy) => {
  const parent = { name: "top", uid: "uid-top", step: "call" };
  expect(await gatesFor({ policy }, {}, { parent })).toEqual([{ ...own, ...unbounded }]);
});

test.each([
  ["Queue", {}, { maxWaiting: 1, keepsNewest: false }],
  ["Queue", { catchUp: true }, { keepsNewest: false }],
  ["Replace", {}, { keepsNewest: true }],
])("one slot waits at a time under %s, for %j", async (policy, trigger, want) => {
  const schedule = {
    key: "schedule/job",
    label: "the schedule of errand job",
    reason: "ConcurrencyLimit",
    limit: Number.POSITIVE_INFINITY,
    whenFull: "wait",
  };
  expect(await gatesFor({ policy }, { slot: 1, ...trigger })).toEqual([
    expect.objectContaining({ reasonBehindWaiters: "QueueFull" }),
    { ...schedule, ...want },
  ]);
});

test("each lock and a request key are gates too", async () => {
  expect((await gatesFor({ locks: ["db"] }, {}, { key: "k" })).slice(1)).toEqual([
    { key: "lock/db", label: "lock db", reason: "WaitingForLock", limit: 1, whenFull: "wait" },
    expect.objectContaining({ key: expect.stringMatching(/^key\/job\//) }),
  ]);
});

test.each([
  ["its request", undefined, "lock/db-us"],
  ["what it started with", activeRun(1, { state: { parameters: { TENANT: "eu" } } }).state, "lock/db-eu"],
])("a lock is named by %s", async (_name, state, want) => {
  const errand = {
    parameters: [{ name: "TENANT", type: "choice", values: ["eu", "us"] }],
    concurrency: { locks: ["db-$(TENANT)"] },
  };
  const { gates } = await nativeCluster(errand)
    .request({ parameters: { TENANT: "us" } }, { state })
    .controls();
  expect(gates.at(-1).key).toBe(want);
});

test("a run whose parameters give a lock no name takes none, and is refused", async () => {
  const errand = {
    parameters: [{ name: "TENANT", default: "eu", pattern: "[a-zA-Z]+" }],
    concurrency: { locks: ["db-$(TENANT)"] },
  };
  const { controls, freeze } = nativeCluster(errand).request({ parameters: { TENANT: "EU" } });
  expect((await controls()).gates).toEqual([own]);
  expect(await freeze()).toEqual({
    kind: "invalid",
    why: because(
      "InvalidVariable",
      expect.stringContaining("db-$(TENANT) gives no name for a lock, which has lower-case letters"),
    ),
  });
});
