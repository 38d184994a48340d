import { expect } from "vitest";
import type { Lane } from "./rig/lane.js";
import { errandFor, fromConfigMap } from "./rig/manifests.js";
import { race, trap } from "./rig/race.js";

const overlapping = { inputs: [fromConfigMap("input")], concurrency: { policy: "Allow" } };

async function startWith(lane: Lane, input: string): Promise<string> {
  const before = lane.tasks.ran.length;
  await lane.setInput(input);
  const run = await lane.ns.start("a");
  await lane.until(() => lane.tasks.ran.length > before);
  return run;
}

race("an older run that ends last does not overwrite a newer one", async (lane) => {
  const hold = lane.tasks.hold("a");
  await lane.ns.apply(errandFor({ name: "a", writes: "out", signs: true }, overlapping));
  const [older, newer] = [await startWith(lane, "old"), await startWith(lane, "new")];
  hold.release(-1);
  await lane.untilOutcome(newer);
  hold.release();
  expect(await lane.untilOutcome(older)).toBe("Succeeded");
  const { reason, message, outputs } = lane.get("ErrandRun", older).status;
  expect({ reason, message, outputs }).toEqual({
    reason: "Superseded",
    message: "The task succeeded. Not written, because a later run superseded it: Secret out",
  });
  expect(await lane.ns.data("Secret", "out")).toMatchObject({ value: expect.stringContaining("a(new)") });
});

race("a newer run that yields the present value still shuts out an older one", async (lane, rig) => {
  await lane.ns.apply(errandFor({ name: "a", writes: "out" }, overlapping));
  await lane.untilOutcome(await startWith(lane, "same"));
  await rig.lull();
  // Without the errand's own record, the stamp on the target is all there is.
  const record = trap(rig, "drop", { name: "a" });
  const hold = lane.tasks.hold("a");
  const [older, newer] = [await startWith(lane, "other"), await startWith(lane, "same")];
  hold.release(-1);
  await lane.untilOutcome(newer);
  hold.release();
  await lane.untilOutcome(older);
  record.lift();
  expect(await lane.ns.data("Secret", "out")).toMatchObject({ value: expect.stringContaining("a(same)") });
});

race("two saves at once leave the newest version equal to the target", async (lane, rig) => {
  await lane.ns.apply(errandFor({ name: "a", writes: "out" }, { ...overlapping, versions: 5 }));
  await lane.untilOutcome(await startWith(lane, "same"));
  const hold = lane.tasks.hold("a");
  const [, newer] = [await startWith(lane, "other"), await startWith(lane, "same")];
  const version = trap(rig, "holdRequest", { verb: "create", resource: "secrets" }, 1);
  hold.release();
  await lane.until(() => version.caught);
  hold.release();
  await lane.until(() => ["Saving", "Succeeded"].includes(lane.get("ErrandRun", newer).status.reason));
  await rig.lull();
  version.lift();
  await lane.untilFinished(3);
  await rig.lull();
  const names = lane.all("Secret").map(({ metadata }) => metadata.name);
  expect([lane.output("out"), lane.output(String(names.sort().at(-1)))]).toEqual(["a(same)", "a(same)"]);
});

race("ciphertext that is copied from another pod is refused", async (lane) => {
  await lane.ns.apply(errandFor({ name: "a", writes: "out" }));
  await lane.untilOutcome(await lane.ns.start("a"));
  const { message } = await lane.until(() => lane.all("Pod")[0].status.containerStatuses.at(-1).state.terminated);

  const hold = lane.tasks.hold("b");
  await lane.ns.apply(errandFor({ name: "b" }, { outputs: [{ configMap: "out" }] }));
  const run = await lane.ns.start("b");
  await lane.untilReason(run, "Running");
  hold.release(0, { message });
  expect(await lane.untilOutcome(run)).toBe("Failed");
  expect(lane.get("ErrandRun", run).status.reason).toBe("OutputUnreadable");
  expect(await lane.ns.get("ConfigMap", "out")).toBeUndefined();
});

race("a save that the API server keeps refusing is retried, and the work is not", async (lane, rig) => {
  const save = trap(rig, "refuse", { resource: "secrets" });
  await lane.ns.apply(errandFor({ name: "a", writes: "out" }, { retry: { maxAttempts: 3, delay: "0s" } }));
  const run = await lane.ns.start("a");
  await lane.until(() => lane.get("ErrandRun", run)?.status.message?.includes("Cannot store"));
  await lane.ns.cancel(run);
  await lane.ns.delete("Pod");
  await rig.crash();
  save.lift();
  await rig.start();
  expect(await lane.untilOutcome(run)).toBe("Succeeded");
  await lane.until(() => lane.output("out"));
  expect(lane.tasks.ran).toEqual(["a()"]);
});

race("a pod that succeeds and is deleted while the operator is down keeps its result", async (lane, rig) => {
  const hold = lane.tasks.hold("a");
  await lane.ns.apply(errandFor({ name: "a", writes: "out" }, { retry: { maxAttempts: 2, delay: "0s" } }));
  const run = await lane.ns.start("a");
  await lane.untilReason(run, "Running");
  await rig.crash();
  hold.open();
  await lane.until(() => lane.lives("Pod")[0].outcome);
  await lane.ns.delete("Pod");
  await rig.start();
  expect(await lane.untilOutcome(run)).toBe("Succeeded");
  expect(lane.tasks.ran).toEqual(["a()"]);
});

race("a pod that is deleted while the operator is down has not succeeded, though it exits 0", async (lane, rig) => {
  const hold = lane.tasks.hold("a", { obeysStop: false });
  await lane.ns.apply(errandFor({ name: "a", writes: "out" }));
  const run = await lane.ns.start("a");
  await lane.untilReason(run, "Running");
  await rig.crash();
  await lane.ns.delete("Pod");
  await lane.until(() => hold.stopped);
  hold.release(0, { exitCode: 0 });
  await lane.until(() => lane.all("Pod")[0].metadata.deletionGracePeriodSeconds === 0);
  await rig.start();
  expect(await lane.untilOutcome(run)).toBe("Failed");
  expect(lane.get("ErrandRun", run).status.reason).toBe("PodDeleted");
  expect(await lane.ns.get("Secret", "out")).toBeUndefined();
});
