import { expect } from "vitest";
import type { Lane } from "./rig/lane.js";
import { errandFor, fromConfigMap, fromSecret } from "./rig/manifests.js";
import { RUNS, race, trap } from "./rig/race.js";

const concurrency = { locks: ["db"] };
const locking = (name, task = {}, spec = {}) => errandFor({ name, exclusive: "db", ...task }, { concurrency, ...spec });

/** Removes a run at once, as someone does who is tired of its finalizer. */
async function forceOut(lane: Lane, run: string): Promise<void> {
  await lane.ns.delete("ErrandRun", run, { propagationPolicy: "Orphan" });
  await lane.until(() => !lane.get("ErrandRun", run)?.metadata.finalizers?.includes("orphan"));
  await lane.ns.release("ErrandRun");
}

for (const fault of ["holdReply", "loseReply", "landLate"] as const) {
  race(`an admission whose fate is unknown keeps its lock (${fault})`, async (lane, rig) => {
    const hold = lane.tasks.hold("b");
    await lane.ns.apply(locking("a"), locking("b"));
    const admission = trap(rig, fault, { resource: RUNS, containing: '"startTime"' }, fault === "landLate" ? 99 : 1);
    const first = await lane.ns.start("a");
    await lane.until(() => admission.caught);
    const second = await lane.ns.start("b");
    await lane.until(() => lane.get("ErrandRun", second)?.status.reason);
    admission.lift();
    await lane.untilOutcome(first);
    hold.open();
    await lane.untilFinished(2);
    expect(lane.tasks.ran).toEqual(["a()", "b()"]);
  });
}

race("a run that was seen before its Errand keeps its turn", async (lane, rig) => {
  const notFound = trap(rig, "holdReply", { resource: RUNS, containing: "ErrandNotFound" }, 1);
  const first = await lane.ns.start("a");
  await lane.until(() => notFound.caught);
  await lane.ns.apply(errandFor({ name: "a", exclusive: "a" }));
  await lane.until(() => lane.get("Errand", "a")?.status);
  const second = await lane.ns.start("a");
  await lane.until(() => lane.get("ErrandRun", second)?.status?.reason);
  const { message } = lane.get("ErrandRun", second).status;
  notFound.lift();
  expect(message).toContain(`behind ${first}`);
  await lane.untilFinished(2);
});

race("a run that waits for an upstream's output lets that upstream have the lock", async (lane) => {
  await lane.ns.apply(locking("a", { writes: "out" }), locking("b", {}, { inputs: [fromSecret("out")] }));
  const second = await lane.ns.start("b");
  await lane.until(() => lane.get("ErrandRun", second)?.status.message?.includes("Secret out"));
  await lane.ns.start("a");
  await lane.untilFinished(2);
  expect(lane.tasks.ran).toEqual(["a()", "b(a())"]);
});

race("a deleted run keeps its lock until its pod has ended, across a crash", async (lane, rig) => {
  const hold = lane.tasks.hold("a", { obeysStop: false });
  await lane.ns.apply(locking("a"), locking("b"));
  const first = await lane.ns.start("a");
  await lane.untilReason(first, "Running");
  await lane.ns.delete("ErrandRun", first, { propagationPolicy: "Foreground" });
  await lane.until(() => lane.all("Pod")[0].metadata.deletionTimestamp);
  await rig.crash();
  const second = await lane.ns.start("b");
  await rig.start();
  await lane.untilReason(second, "WaitingForLock");
  hold.open();
  expect(await lane.untilOutcome(second)).toBe("Succeeded");
});

race("a pod that the watch has not shown yet keeps the lock of a run that was forced out", async (lane, rig) => {
  const hold = lane.tasks.hold("a", { obeysStop: false });
  await lane.ns.apply(locking("a"), locking("b"));
  const catchUp = rig.proxy.delayWatches("pods");
  const first = await lane.ns.start("a");
  await lane.until(() => lane.all("Pod")[0]?.status.phase === "Running");
  const stop = trap(rig, "drop", { resource: "pods", verb: "delete" });
  await forceOut(lane, first);
  const second = await lane.ns.start("b");
  await lane.untilReason(second, "WaitingForLock");
  await rig.lull();
  stop.lift();
  catchUp();
  hold.open();
  expect(await lane.untilOutcome(second)).toBe("Succeeded");
});

race("a run that is deleted while its pod is being created keeps its lock", async (lane, rig) => {
  lane.tasks.hold("a");
  const hold = lane.tasks.hold("b");
  await lane.ns.apply(locking("a"), locking("b"));
  const creation = trap(rig, "holdRequest", { verb: "create", resource: "pods" }, 1);
  const first = await lane.ns.start("a");
  await lane.until(() => creation.caught && lane.get("ErrandRun", first)?.metadata.finalizers);
  await lane.ns.delete("ErrandRun", first);
  const second = await lane.ns.start("b");
  await lane.until(() => lane.get("ErrandRun", second)?.status.reason);
  creation.lift();
  await lane.until(() => lane.lives("Pod").length === 2);
  hold.open();
  await lane.untilOutcome(second);
  expect(lane.lives("ErrandRun").map(({ outcome }) => outcome)).toEqual(["Canceled", "Succeeded"]);
});

race("a run that is deleted before it has its finalizer keeps its lock until its pod has ended", async (lane, rig) => {
  const hold = lane.tasks.hold("a", { obeysStop: false });
  await lane.ns.apply(locking("a"), locking("b"));
  const adoption = trap(rig, "holdRequest", { verb: "patch", resource: RUNS, subresource: undefined }, 1);
  const first = await lane.ns.start("a");
  await lane.until(() => adoption.caught && lane.all("Pod")[0]?.status.phase === "Running");
  await lane.ns.delete("ErrandRun", first);
  adoption.lift();
  const second = await lane.ns.start("b");
  await lane.untilReason(second, "WaitingForLock");
  await lane.until(() => lane.all("Pod")[0].metadata.deletionTimestamp);
  hold.open();
  expect(await lane.untilOutcome(second)).toBe("Succeeded");
  expect(lane.tasks.ran).toEqual(["a()", "b()"]);
});

race("a pod whose creation lands after its run was canceled is stopped", async (lane, rig) => {
  lane.tasks.hold("a");
  await lane.ns.apply(locking("a"));
  const creation = trap(rig, "landLate", { verb: "create", resource: "pods" });
  const run = await lane.ns.start("a");
  await lane.until(() => creation.caught);
  await lane.ns.cancel(run);
  expect(await lane.untilOutcome(run)).toBe("Canceled");
  creation.lift();
  await lane.until(() => lane.lives("Pod")[0]?.ended);
});

race("a run that vanishes while its inputs are being read leaves no lock behind", async (lane, rig) => {
  await lane.setInput("A");
  await lane.ns.apply(locking("a", {}, { inputs: [fromConfigMap("input")] }), locking("b"));
  const read = trap(rig, "holdReply", { verb: "get", resource: "configmaps", name: "input" });
  const first = await lane.ns.start("a");
  await lane.until(() => read.caught);
  await lane.ns.delete("ErrandRun", first);
  await rig.lull();
  read.lift();
  expect(await lane.untilOutcome(await lane.ns.start("b"))).toBe("Succeeded");
  expect(lane.tasks.ran).toEqual(["b()"]);
});

race("a run that is forced out while its pod is being created keeps its lock", async (lane, rig) => {
  lane.tasks.hold("a");
  const hold = lane.tasks.hold("b");
  await lane.ns.apply(locking("a"), locking("b"));
  const creation = trap(rig, "holdRequest", { verb: "create", resource: "pods" }, 1);
  const first = await lane.ns.start("a");
  await lane.until(() => creation.caught && lane.get("ErrandRun", first)?.metadata.finalizers);
  await forceOut(lane, first);
  const second = await lane.ns.start("b");
  await rig.lull();
  creation.lift();
  await lane.until(() => lane.lives("Pod").length === 2);
  hold.open();
  expect(await lane.untilOutcome(second)).toBe("Succeeded");
});

race(
  "an edit that adds a lock while a run's input is being read starts nothing without the lock",
  async (lane, rig) => {
    const hold = lane.tasks.hold("b");
    const inputs = [fromConfigMap("input")];
    await lane.setInput("A");
    await lane.ns.apply(errandFor({ name: "a" }, { inputs }), locking("b"));
    await lane.untilReason(await lane.ns.start("b"), "Running");
    const read = trap(rig, "holdReply", { verb: "get", resource: "configmaps", name: "input" });
    const run = await lane.ns.start("a");
    await lane.until(() => read.caught);
    await lane.ns.apply(locking("a", {}, { inputs }));
    await lane.until(() => lane.get("Errand", "a").status.observedGeneration === 2);
    read.lift();
    await lane.untilReason(run, "WaitingForLock");
    hold.open();
    expect(await lane.untilOutcome(run)).toBe("Succeeded");
  },
);

race("an edit that adds a lock while a run's start is in doubt starts nothing without the lock", async (lane, rig) => {
  const hold = lane.tasks.hold("b");
  await lane.ns.apply(errandFor({ name: "a" }), locking("b"));
  await lane.untilReason(await lane.ns.start("b"), "Running");
  const admission = trap(rig, "drop", { resource: RUNS, containing: '"errand/a"' });
  const run = await lane.ns.start("a");
  await lane.until(() => admission.caught);
  await lane.ns.apply(locking("a"));
  await lane.untilReason(run, "WaitingForLock");
  admission.lift();
  hold.open();
  expect(await lane.untilOutcome(run)).toBe("Succeeded");
});
