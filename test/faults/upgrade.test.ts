/**
 * In `released/`, each `.json` is a namespace as a release left it, mid-work, and each `.dev.tar.gz` is the folder of
 * its `errand dev`. Their keys protect nothing else. Never edit one or record it again.
 */
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { selfSigned } from "../../src/dev/keys.js";
import { Cluster, type Json } from "../support/cluster.js";
import { outputOf, startErrand } from "../support/process.js";
import { startBareCluster } from "./rig/bare-cluster.js";
import { outcomeOf } from "./rig/kinds.js";
import type { Lane } from "./rig/lane.js";
import { errandFor, fromConfigMap, furiko, jobConfig, keptn, onChange, quarksJob } from "./rig/manifests.js";
import { restore } from "./rig/restore.js";
import { Rig } from "./rig/rig.js";
import { containerFor } from "./rig/tasks.js";

const RELEASED = new URL("released/", import.meta.url);
const released = (ending: string): string[] => readdirSync(RELEASED).filter((file) => file.endsWith(ending));
const options = { single: true, name: "faults-upgrade", dialects: ["quarks", "keptn", "furiko"] };
/** Owners come first, or the garbage collector would remove what they own. */
const KINDS = [
  ...["Errand", "QuarksJob", "KeptnTaskDefinition", "JobConfig"],
  ...["ErrandRun", "KeptnTask", "job.execution.furiko.io"],
  ...["ConfigMap", "Secret", "job.batch", "Pod"],
];

test.concurrent.for(released(".json"))("an upgrade from %s reruns nothing", async (file, { onTestFinished }) => {
  const { keys, objects } = JSON.parse(readFileSync(new URL(file, RELEASED), "utf8"));
  const { controlPlane, stop } = await startBareCluster();
  onTestFinished(stop);
  const rig = await Rig.build({ ...options, cluster: await Cluster.connect(controlPlane.kubeconfig) });
  onTestFinished(() => rig.stop());
  const lane = await rig.lane();
  const system = await rig.operator.system();
  await system.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: system.name } });
  await system.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "errand-keys" }, data: keys });
  await restore(controlPlane, objects);
  const isSeen = ({ kind, metadata }: Json): boolean =>
    kind === "ConfigMap" || rig.checker.lives.has(metadata.uid) || lane.get(kind, metadata.name);
  await lane.until(() => objects.every(isSeen));
  rig.checker.excuseThePast();

  await rig.start();
  await lane.until(() => lane.output("sealed") === "flying()" && lane.output("quarks-sealed") === "quarks-flying()");
  expect(await lane.untilOutcome("keptn-flying", "KeptnTask")).toBe("Succeeded");
  expect(await lane.untilOutcome("furiko-flying", "FurikoJob")).toBe("Succeeded");
  await lane.untilRan("queued()");
  await rig.verify();
  expect(lane.tasks.ran).toEqual(["queued()"]);

  await lane.setInput("B");
  await lane.until(() => lane.output("out-v2") === "reader(B)" && lane.tasks.ran.length >= 4);
  await rig.verify();
  expect(lane.tasks.ran.toSorted()).toEqual(["follower()", "quarks(B)", "queued()", "reader(B)"]);
});

/** It holds a `once` errand, migrate, and one that copies a ConfigMap into a Secret, reader. Each has run once. */
test.for(released(".dev.tar.gz"))("errand dev opens %s, and reruns nothing", async (file, { onTestFinished }) => {
  const dir = await mkdtemp(join(tmpdir(), "errand-test-"));
  onTestFinished(() => rm(dir, { recursive: true, force: true }));
  await outputOf("tar", ["-xzf", fileURLToPath(new URL(file, RELEASED)), "-C", dir]);
  // The record leaves the certificate out, because it would expire.
  const { cert, key } = await selfSigned();
  writeFileSync(join(dir, "credentials/tls.crt"), cert);
  writeFileSync(join(dir, "credentials/tls.key"), key);
  const script = `
    errand logs migrate
    kubectl patch configmap input -p '{"data": {"VALUE": "B"}}' >&2
    kubectl wait secret/out --for=jsonpath='{.data.VALUE}'=${btoa("B")} --timeout=90s >&2
    errand wait reader >&2
    kubectl get errandruns -o jsonpath='{range .items[*]}{.spec.errand} {.status.phase}{"\\n"}{end}'`;
  const { code, stdout, stderr } = await startErrand(["dev", "--dir", dir, "--", "sh", "-ec", script]).exited;
  expect(code, stderr).toBe(0);
  expect(stdout).toBe("migrated\nmigrate Succeeded\nreader Succeeded\nreader Succeeded\n");
});

async function finishSome(lane: Lane): Promise<void> {
  const inputs = [fromConfigMap("input")];
  const farOff = { cron: ["H 3 * * *"], notBefore: "2099-01-01T00:00:00Z" };
  await lane.setInput("A");
  await lane.ns.apply(errandFor({ name: "follower" }, { triggers: { after: [{ errand: "reader" }] } }));
  await lane.until(() => lane.get("Errand", "follower")?.status.memory);
  await lane.ns.apply(
    errandFor({ name: "reader", writes: "out" }, { inputs, versions: 2, triggers: onChange }),
    errandFor({ name: "once" }, { triggers: { once: {}, schedule: farOff } }),
    quarksJob({ name: "quarks" }, "once", { inputs, updateOnConfigChange: true }),
    keptn("KeptnTaskDefinition", "keptn", { container: containerFor({ name: "keptn" }) }),
    keptn("KeptnTask", "keptn", { taskDefinition: "keptn" }),
    jobConfig({ name: "furiko" }, "Enqueue", { schedule: { cron: { expression: "H 3 * * * 2099" } } }),
  );
  await lane.ns.create(furiko("Job", "furiko", { configName: "furiko", ttlSecondsAfterFinished: 2e9 }));
  await lane.until(() => lane.tasks.ran.length === 6);
}

/** Gives the function that lets their tasks end. */
async function startSome(lane: Lane): Promise<() => void> {
  const holds = ["flying", "quarks-flying", "keptn", "furiko"].map((task) => lane.tasks.hold(task));
  const concurrency = { locks: ["db"] };
  const output = { outputMap: { task: { "out.json": { name: "quarks-sealed" } } } };
  await lane.ns.apply(
    errandFor({ name: "flying", writes: "sealed" }, { concurrency }),
    errandFor({ name: "queued" }, { concurrency }),
    quarksJob({ name: "quarks-flying", writes: "task/out.json" }, "now", { output }),
    keptn("KeptnTask", "keptn-flying", { taskDefinition: "keptn" }),
  );
  await lane.ns.create(furiko("Job", "furiko-flying", { configName: "furiko" }));
  await lane.untilReason(await lane.ns.start("flying"), "Running");
  await lane.untilReason(await lane.ns.start("queued"), "WaitingForLock");
  await lane.until(() => holds.every(({ waiting }) => waiting.length === 1));
  return () => {
    for (const hold of holds) hold.open();
  };
}

const release = process.env.ERRAND_RECORD_RELEASE;

test.runIf(release)("records a release", async ({ onTestFinished }) => {
  const rig = await Rig.build(options);
  onTestFinished(() => rig.stop());
  const lane = await rig.lane();
  await rig.start();
  await finishSome(lane);
  await rig.verify();
  const end = await startSome(lane);
  await rig.lull();
  await rig.crash();
  end();
  await lane.until(() => [...lane.all("Pod"), ...lane.all("Job")].every(outcomeOf));

  const objects: Json[] = [];
  for (const kind of KINDS) {
    for (const { metadata } of await lane.ns.list(kind)) {
      if (metadata.name === "kube-root-ca.crt") continue;
      const object = await lane.ns.get(kind, metadata.name);
      objects.push({
        ...object,
        metadata: { ...object.metadata, resourceVersion: undefined },
      });
    }
  }
  const { data: keys } = await (await rig.operator.system()).get("Secret", "errand-keys");
  const lines = objects.map((object) => JSON.stringify(object)).join(",\n");
  const text = `{"keys":${JSON.stringify(keys)},"objects":[\n${lines}\n]}\n`;
  writeFileSync(new URL(`${release}.json`, RELEASED), text, { flag: "wx" });
  expect(objects.filter(({ kind }) => kind === "ErrandRun")).toHaveLength(5);
});
