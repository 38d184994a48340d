import { expect } from "vitest";
import { onRealKubelet, shell, useOperator } from "../support/index.js";
import {
  keptnJob,
  keptnTask,
  shellDefinition,
  taskFailure,
  taskLog,
  untilTask,
  untilTaskEnded,
} from "../support/keptn.js";

const { test } = useOperator({ dialects: ["keptn"] });

test.concurrent("a task runs its container, shows the Job's own end time, and is announced", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(shellDefinition("check", `echo "$KEPTN_CONTEXT"; ${hold.script}`, { retries: 0 }));
  await ns.apply(keptnTask("check", "check", { context: { appName: "shop" } }));
  await untilTask(ns, "check", "Progressing");
  hold.open();

  const task = await untilTaskEnded(ns, "check");
  const job = await ns.untilObject("Job", task.status.jobName, ({ status }) => status.completionTime !== undefined);
  expect(task.status).toMatchObject({ status: "Succeeded" });
  expect(task.status.reason).toBeUndefined();
  expect(Math.abs(Date.parse(task.status.endTime) - Date.parse(job.status.completionTime))).toBeLessThanOrEqual(1000);
  expect(JSON.parse(await taskLog(ns, task)).appName).toBe("shop");
  expect((await ns.kubectl("get", "keptntasks")).stdout).toMatch(/check +shop +check-\w+ +Succeeded/);

  const events = await ns.until(
    () => ns.eventsOf("check"),
    (found) => found.length === 3,
  );
  expect(events.map(({ reason }) => reason).sort()).toEqual([
    "CreateTaskSettingIgnored",
    "ReconcileTaskFinished",
    "ReconcileTaskStarted",
  ]);
  expect(events.find(({ reason }) => reason === "ReconcileTaskFinished")).toMatchObject({
    message: `Reconcile Task: the task succeeded / Namespace: ${ns.name}, Name: check`,
    source: { component: "keptntask-controller" },
    metadata: { annotations: { appName: "shop", taskDefinitionName: "check" } },
  });
});

test.concurrent("a failed task has the Job's reason and message, and its event the exit code", async ({ ns }) => {
  await ns.apply(shellDefinition("check", "exit 7"), keptnTask("check", "check", { retries: 1 }));
  const { status } = await untilTask(ns, "check", "Failed");
  expect([status.reason, status.message]).toEqual([
    "BackoffLimitExceeded",
    "Job has reached the specified backoff limit",
  ]);
  expect(await taskFailure(ns, "check")).toContain("code 7");
});

test.concurrent("a task that outlasts its timeout fails", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(shellDefinition("check", hold.script), keptnTask("check", "check", { timeout: "1500ms" }));
  const { status } = await untilTaskEnded(ns, "check");
  expect([status.reason, status.message]).toEqual([
    "DeadlineExceeded",
    "Job was active longer than specified deadline",
  ]);
});

test.concurrent("a task says why its pod cannot start", async ({ ns }) => {
  const definition = shellDefinition("check", "true");
  definition.spec.container.envFrom = [{ secretRef: { name: "absent" } }];
  await ns.apply(definition, keptnTask("check", "check"));
  const { status } = await ns.untilObject("KeptnTask", "check", (task) => /absent/.test(task.status.message));
  expect(status).toMatchObject({ status: "Progressing", reason: "CreateContainerConfigError" });
});

test.concurrent("a task with a long name runs once although its Job expires at once", async ({ ns }) => {
  const hold = await ns.hold();
  hold.open();
  const name = "long".repeat(60);
  await ns.apply(shellDefinition("check", hold.script, { ttlSecondsAfterFinished: 0 }), keptnTask(name, "check"));
  expect((await untilTaskEnded(ns, name)).status.status).toBe("Succeeded");
  await ns.untilGone("Job");
  expect(hold.arrivals).toBe(1);
});

test.concurrent("a Job that is deleted fails its task, and is not made again", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(shellDefinition("check", `trap 'exit 1' TERM; ${hold.script}`), keptnTask("check", "check"));
  await ns.until(() => hold.waiting === 1);
  await ns.delete("Job");
  expect((await untilTask(ns, "check", "Failed")).status.reason).toBe("JobDeleted");
  await ns.untilGone("Job");
  expect(hold.arrivals).toBe(1);
});

test.runIf(onRealKubelet).concurrent("each mount has a volume that can be written", async ({ ns }) => {
  const definition = shellDefinition("check", "head -c 100000 /dev/zero | tee /a/file >/b/file");
  definition.spec.container.volumeMounts = ["a", "b"].map((name) => ({ name, mountPath: `/${name}` }));
  await ns.apply(definition, keptnTask("check", "check", { retries: 0 }));
  expect((await untilTaskEnded(ns, "check")).status.status).toBe("Succeeded");
});

test.runIf(onRealKubelet).concurrent("an injected sidecar that never exits does not hold a task", async ({ ns }) => {
  // Admission would add the sidecar to the pod; a Job that already has it, left by Keptn, looks the same.
  const task = await ns.apply(keptnTask("check", "absent"));
  const template = shell("true", { env: [{ name: "KEPTN_CONTEXT", value: "{}" }] }, { restartPolicy: "OnFailure" });
  template.spec.containers.push(shell("sleep 1000 & wait", { name: "proxy" }).spec.containers[0]);
  await untilTask(ns, "check", "Pending");
  await ns.apply(keptnJob("old", task, template));
  await ns.patch("KeptnTask", "check/status", { status: { status: "Progressing", jobName: "old" } });
  expect((await untilTaskEnded(ns, "check")).status.status).toBe("Succeeded");
  await ns.untilGone("Pod");
});
