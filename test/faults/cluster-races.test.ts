import { expect, test } from "vitest";
import { loadConnection } from "../../src/kube/auth/connection.js";
import { Client } from "../../src/kube/client/client.js";
import { Election } from "../../src/kube/election.js";
import { Cluster } from "../support/cluster.js";
import { until } from "../support/until.js";
import { backUp, startBareCluster } from "./rig/bare-cluster.js";
import { errandFor, fromConfigMap, onChange } from "./rig/manifests.js";
import { RUNS, race, trap } from "./rig/race.js";
import { describeCall, Rig } from "./rig/rig.js";

test.concurrent("the operator carries on when the API server and etcd restart", async ({ onTestFinished }) => {
  const { controlPlane, stop } = await startBareCluster();
  onTestFinished(stop);
  const rig = await Rig.build({
    single: true,
    cluster: await Cluster.connect(controlPlane.kubeconfig),
    leaseDuration: "10m",
  });
  onTestFinished(() => rig.stop());
  const lane = await rig.lane();
  await rig.start();
  const hold = lane.tasks.hold("a");
  await lane.setInput("A");
  const task = { name: "a", exclusive: "a", writes: "out" };
  await lane.ns.apply(errandFor(task, { inputs: [fromConfigMap("input")], triggers: onChange }));
  await lane.untilRan("a(A)");

  const restarted = controlPlane.restart();
  hold.open();
  await restarted;
  await until(() => lane.setInput("B").then(() => true));
  await lane.until(() => lane.output("out") === "a(B)");
  await rig.verify();
  expect(lane.tasks.ran).toEqual(["a(A)", "a(B)"]);
});

test.concurrent("a leader reads everything again when etcd is restored under it", async ({
  onTestFinished,
  signal,
}) => {
  const { controlPlane, stop } = await startBareCluster();
  onTestFinished(stop);
  const { kubeconfig } = controlPlane;
  const rig = await Rig.build({ single: true, cluster: await Cluster.connect(kubeconfig), leaseDuration: "10m" });
  onTestFinished(() => rig.stop());
  const lane = await rig.lane();
  const { ns, tasks } = lane;
  await rig.start();
  const client = new Client(await loadConnection({ kubeconfig }));
  onTestFinished(() => client.close());
  let restores = 0;
  const term = { namespace: ns.name, name: "other", identity: "a", durationMs: 3_600_000 };
  const election = new Election(client, { ...term, onRestored: () => restores++ });
  onTestFinished(() => election.release());
  await election.acquire(signal);

  const succeeded = (count) =>
    until(
      () => ns.list("ErrandRun"),
      (runs) => runs.filter(({ status }) => status?.phase === "Succeeded").length === count,
    );
  await lane.setInput("A");
  await ns.apply(errandFor({ name: "a", exclusive: "a" }, { inputs: [fromConfigMap("input")], triggers: onChange }));
  await succeeded(1);
  await rig.lull();
  const restore = await backUp(controlPlane);
  await lane.setInput("B");
  await succeeded(2);
  await election.renew();

  await restore();
  await until(() => lane.setInput("B").then(() => true));
  await succeeded(2);
  await lane.setInput("C");
  await succeeded(3);
  expect(tasks.ran).toEqual(["a(A)", "a(B)", "a(B)", "a(C)"]);
  const log = await rig.operator.log();
  expect([log.match(/etcd was restored from a snapshot;/g), log.match(/"leading"/g)]).toMatchObject([
    { length: 1 },
    { length: 1 },
  ]);

  await election.renew();
  election.assertLeading();
  expect(restores).toBe(1);
});

race(
  "a leader that is frozen past its Lease writes nothing when it thaws",
  async (lane, rig) => {
    await lane.ns.apply(errandFor({ name: "a", exclusive: "a" }));
    await lane.untilOutcome(await lane.ns.start("a"));
    await rig.lull();
    const [frozen] = rig.operator.replicas;
    await frozen.signal("SIGSTOP");
    const standby = await rig.operator.addReplica({ leaseDuration: "60s" });
    await lane.untilOutcome(await lane.ns.start("a"));
    await rig.lull();
    await standby.signal("SIGKILL");
    await standby.exited;

    // Only its own clock can tell it now, and there is work to tempt it.
    const writes: string[] = [];
    const removeRule = rig.proxy.add((call) => {
      if (call.isWrite) writes.push(describeCall(call));
      return call.resource.startsWith("leases") ? { kind: "drop" } : undefined;
    });
    await lane.ns.start("a");
    await frozen.signal("SIGCONT");
    const exitCode = await Promise.race([frozen.exited, until(() => writes.length).catch(() => {})]);
    expect(writes, "P3: writes without the Lease").toEqual([]);
    expect(exitCode).toBe(1);
    removeRule();
    await rig.start({ leaseDuration: "60s" });
    await lane.untilFinished(3);
    expect(lane.tasks.ran).toHaveLength(3);
  },
  { leaseDuration: "30s" },
);

race("a Job that Kubernetes removes as it ends is kept until its result is read", async (lane, rig) => {
  const hold = lane.tasks.hold("a");
  await lane.ns.apply(errandFor({ name: "a" }, { asJob: { ttlSecondsAfterFinished: 0 } }));
  const run = await lane.ns.start("a");
  await lane.untilReason(run, "Running");
  await rig.crash();
  hold.open();
  await lane.until(() => lane.all("Job").every(({ metadata }) => metadata.deletionTimestamp));
  await rig.start();
  expect(await lane.untilOutcome(run)).toBe("Succeeded");
  await lane.until(() => lane.all("Job").length === 0);
});

race("a pod that is forced out before its UID is stored is lost, and not made again", async (lane, rig) => {
  const hold = lane.tasks.hold("a", { obeysStop: false });
  await lane.ns.apply(errandFor({ name: "a" }));
  const news = trap(rig, "refuse", { resource: RUNS, containing: '"phase":"Running"' });
  const run = await lane.ns.start("a");
  await lane.until(() => news.caught);
  const [{ metadata }] = lane.all("Pod");
  await lane.ns.release("Pod");
  await lane.ns.delete("Pod", metadata.name, { gracePeriodSeconds: 0 });
  await lane.until(() => lane.tasks.ran.length > 1 || lane.get("ErrandRun", run)?.status.finishTime);
  news.lift();
  hold.open();
  expect(lane.tasks.ran).toEqual(["a()"]);
  expect(lane.get("ErrandRun", run)?.status.attempts).toMatchObject([{ uid: metadata.uid, result: "Lost" }]);
});

race("a pod whose run vanished while the operator was down is let go", async (lane, rig) => {
  lane.tasks.hold("a");
  await lane.ns.apply(errandFor({ name: "a" }));
  await lane.untilReason(await lane.ns.start("a"), "Running");
  await rig.crash();
  await lane.ns.release("ErrandRun");
  await lane.ns.delete("Errand");
  await lane.until(() => lane.all("Pod")[0].metadata.deletionTimestamp);
  await rig.start();
  await lane.until(() => lane.objects.length === 0);
});

race("a namespace that is deleted with an output unsaved goes away", async (lane, rig) => {
  const hold = lane.tasks.hold("a");
  await lane.ns.apply(errandFor({ name: "a", writes: "out" }, { triggers: { once: {} } }));
  await lane.until(() => lane.all("ErrandRun")[0]?.status.phase === "Running");
  await rig.crash();
  hold.open();
  await lane.until(() => lane.lives("Pod")[0].outcome);
  await lane.ns.delete("Namespace", lane.ns.name);
  await lane.until(() => lane.all("Pod")[0].metadata.deletionTimestamp);
  await rig.start();
  await lane.until(() => lane.objects.length === 0);
  expect(lane.tasks.ran).toEqual(["a()"]);
});

race(
  "a namespace that leaves the selection keeps none of our finalizers",
  async (lane) => {
    lane.tasks.hold("a");
    await lane.ns.apply(errandFor({ name: "a" }));
    await lane.untilReason(await lane.ns.start("a"), "Running");
    await lane.ns.patch("Namespace", lane.ns.name, { metadata: { labels: { "test.errand.dev/install": null } } });
    await lane.until(() => lane.objects.every(({ metadata }) => !metadata.finalizers));
    await lane.ns.delete("Errand");
    await lane.until(() => lane.objects.length === 0);
  },
  { single: false },
);
