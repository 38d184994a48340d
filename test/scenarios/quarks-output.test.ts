import { expect } from "vitest";
import { onRealKubelet, secret, shell, useOperator } from "../support/index.js";
import { Q, Quarks, quarksJob } from "../support/quarks.js";

const { test } = useOperator({ dialects: ["quarks"], args: ["--merge-window", "0s"] });

const write = (file, object) => `printf %s '${JSON.stringify(object)}' > /mnt/quarks/${file}`;
const container = (name, script, fields = {}) => shell(script, { name, ...fields }).spec.containers[0];
const toSecret = (name, more = {}) => ({ output: { outputMap: { task: { "out.json": { name } } }, ...more } });

test.concurrent("output needs no token, host name or entry for every container, and ignores later edits", async ({
  ns,
}) => {
  const [q, hold] = [await Quarks.in(ns), await ns.hold()];
  const script = `${write("plain.json", { a: "1" })}; ${write("fan.json", { db: '{"user":"x"}' })}; ${hold.script}`;
  const containers = [
    container("task", script, { env: [{ name: "REMOTE_ID", value: "Id_1" }] }),
    container("unmapped", "test ! -e /mnt/quarks/plain.json; touch /mnt/quarks/scratch"),
  ];
  const outputMap = {
    task: {
      "plain.json": { name: "plain" },
      "fan.json": { name: "fan", versioned: true, persistencemethod: "fan-out" },
    },
  };
  const pod = { spec: { containers, hostname: "elsewhere", automountServiceAccountToken: false } };
  const options = { output: { outputMap, secretLabels: { release: "V1.2" } }, job: { ttlSecondsAfterFinished: 0 } };
  await ns.apply(
    secret("plain", { old: "key" }, { labels: { old: "label" } }),
    quarksJob("make", "once", pod, options),
  );
  await ns.until(() => hold.waiting === 1);
  await ns.patch("QuarksJob", "make", { spec: { output: { secretLabels: { release: "v2" } } } });
  hold.open();
  await q.untilRun("make", 1);

  expect(await ns.data("Secret", "plain")).toEqual({ a: "1" });
  const labels = { release: "v12", [`${Q}container-name`]: "task", [`${Q}remote-id`]: "Id_1" };
  expect((await ns.get("Secret", "plain")).metadata.labels).toEqual(labels);
  expect(await ns.data("Secret", "fan-db-v1")).toEqual({ user: "x" });

  await q.setStrategy("make", "now");
  await q.untilRun("make", 2);
  expect((await ns.get("Secret", "fan-db-v2")).metadata.labels).toMatchObject({
    release: "v2",
    [`${Q}secret-version`]: "2",
  });
  await ns.until(
    () => q.pods("make"),
    (pods) => pods.length === 2 && pods.every(({ metadata }) => !metadata.finalizers),
  );
});

test.concurrent("a file that is never written fails the run, and the Job stays", async ({ ns }) => {
  const q = await Quarks.in(ns);
  await ns.apply(quarksJob("make", "once", shell("true"), toSecret("out")));
  expect((await q.untilRun("make", 1, "Failed")).status).toMatchObject({ completed: false, reason: "OutputMissing" });
  expect(await q.jobs("make")).toHaveLength(1);
});

test.concurrent("writeOnFailure takes any exit code; a failed Job keeps its time to live", async ({ ns }) => {
  const q = await Quarks.in(ns);
  const options = { ...toSecret("out", { writeOnFailure: true }), job: { ttlSecondsAfterFinished: 0 } };
  await ns.apply(quarksJob("make", "once", shell(`${write("out.json", { a: "1" })}; exit 7`), options));
  await q.untilRun("make", 1, "Failed");
  expect(await ns.data("Secret", "out")).toEqual({ a: "1" });
  await ns.untilGone("Job");
});

test.runIf(onRealKubelet).concurrent("under OnFailure the attempt that succeeds is stored", async ({ ns }) => {
  const q = await Quarks.in(ns);
  const script = `test -e /mnt/quarks/out.json || { ${write("out.json", { try: "1" })}; exit 1; }; ${write("out.json", { try: "2" })}`;
  const options = { ...toSecret("out"), job: { backoffLimit: 3 } };
  await ns.apply(quarksJob("make", "once", shell(script, {}, { restartPolicy: "OnFailure" }), options));
  await q.untilRun("make", 1);
  expect(await ns.data("Secret", "out")).toEqual({ try: "2" });
});

test
  .runIf(onRealKubelet)
  .concurrent("writeOnFailure holds when a Job that gives up deletes its pod", async ({ ns }) => {
    const q = await Quarks.in(ns);
    const pod = shell(`${write("out.json", { a: "1" })}; exit 2`, {}, { restartPolicy: "OnFailure" });
    await ns.apply(quarksJob("make", "once", pod, toSecret("out", { writeOnFailure: true })));
    const { status } = await q.untilRun("make", 1, "Failed");
    expect(await ns.data("Secret", "out"), status.message).toEqual({ a: "1" });
    await ns.untilGone("Pod");
  });

test.concurrent("the collector passes the restricted level; delete: pod leaves no pod", async ({ ns }) => {
  const q = await Quarks.in(ns);
  await ns.patch("Namespace", ns.name, {
    metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
  });
  const securityContext = {
    runAsUser: 1000,
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  };
  const pod = { ...shell(write("out.json", { a: "1" }), { securityContext }), metadata: { labels: { delete: "pod" } } };
  await ns.apply(quarksJob("make", "once", pod, toSecret("out")));
  await q.untilRun("make", 1);
  expect(await ns.data("Secret", "out")).toEqual({ a: "1" });
  await ns.untilGone("Pod");
  await q.untilEvent("make", "DeletingJobsPod");
});
