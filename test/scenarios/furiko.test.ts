// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Furiko's variables
import { expect } from "vitest";
import {
  CONFIG,
  JOB,
  job,
  jobConfig,
  KEY,
  put,
  secondsFromNow,
  task,
  untilEvents,
  untilJob,
} from "../support/furiko.js";
import { onRealKubelet, useOperator } from "../support/index.js";

const { test } = useOperator({ dialects: ["furiko"] });

test.concurrent("furiko run: a Job with empty strings is expanded, runs, and reports in full", async ({ ns }) => {
  const hold = await ns.hold();
  const script = `echo "\${option.who} \${jobconfig.name} \${job.type} \${task.retry_index}\${option.none}"\n${hold.script}`;
  const config = await ns.apply(
    jobConfig("greet", "Forbid", task(script), { option: { options: [{ type: "String", name: "who" }] } }),
  );
  const request = { configName: "greet", type: "", startPolicy: { concurrencyPolicy: "" } };
  await ns.create(job("one", { ...request, optionValues: "who: ana\nwhom: bo" }));

  const running = await untilJob(ns, "one", "Running");
  expect(running.metadata).toMatchObject({
    labels: { [`${KEY}/job-config-uid`]: config.metadata.uid },
    annotations: { [`${KEY}/option-spec-hash`]: expect.stringMatching(/^[0-9a-f]+$/) },
    finalizers: [`${KEY}/delete-dependents-finalizer`],
    ownerReferences: [{ kind: "JobConfig", name: "greet", controller: true, blockOwnerDeletion: true }],
  });
  expect(running.spec.configName).toBeUndefined();
  expect(running.spec).toMatchObject({
    type: "Adhoc",
    startPolicy: { concurrencyPolicy: "Forbid" },
    optionValues: '{"who":"ana","whom":"bo"}',
    ttlSecondsAfterFinished: 3600,
    template: { maxAttempts: 1, taskPendingTimeoutSeconds: 900 },
  });
  expect(running.status).toMatchObject({ state: "Running", createdTasks: 1, runningTasks: 1 });
  await ns.untilObject(CONFIG, "greet", ({ status }) =>
    expect(status).toMatchObject({ state: "Executing", active: 1, activeJobs: [{ name: "one", phase: "Running" }] }),
  );

  hold.open();
  const { status } = await untilJob(ns, "one", "Succeeded");
  const [only] = status.tasks;
  expect(only).toMatchObject({
    name: "one-gezdqo-0",
    parallelIndex: { indexNumber: 0 },
    status: { state: "Terminated", result: "Succeeded" },
    deletedStatus: { state: "Terminated", result: "Succeeded" },
    containerStates: [{ exitCode: 0, reason: "Completed" }],
    nodeName: expect.any(String),
  });
  expect(status.condition.finished).toMatchObject({ result: "Success", finishTime: only.finishTimestamp });
  expect(await ns.logs(only.name)).toBe("ana greet Adhoc 0\n");
  await ns.untilObject(CONFIG, "greet", (found) =>
    expect(found.status).toMatchObject({ state: "Ready", active: 0, queued: 0, lastExecuted: status.startTime }),
  );
  await untilEvents(ns, "one", "Started", "Created", "Running", "Finished", "UnknownOption");
  await untilEvents(ns, "greet", "Finished");
});

test.concurrent("each index is retried after the delay, and finished pods stay", async ({ ns }) => {
  const fields = { parallelism: { withKeys: ["a", "b"] }, maxAttempts: 2, retryDelaySeconds: 2 };
  await ns.create(job("retry", { template: task('[ "${task.index_key}${task.retry_index}" != a0 ]', fields) }));
  const { status } = await untilJob(ns, "retry", "Succeeded");
  const [first, second] = status.tasks.filter(({ parallelIndex }) => parallelIndex.indexKey === "a");
  expect([first.name, second.name]).toEqual(["retry-gmytcn-0", "retry-gmytcn-1"]);
  expect(first.status).toMatchObject({ result: "Failed", reason: "Error", message: "Container exited with status 1" });
  expect(Date.parse(second.creationTimestamp) - Date.parse(first.finishTimestamp)).toBeGreaterThanOrEqual(2000);
  expect(status.parallelStatus).toMatchObject({
    complete: true,
    successful: true,
    indexes: [{ createdTasks: 2 }, { createdTasks: 1 }],
  });
  expect(await ns.list("Pod")).toHaveLength(3);
});

test.concurrent("AnySuccessful stops the other indexes", async ({ ns }) => {
  const hold = await ns.hold();
  const fields = { parallelism: { withCount: 2, completionStrategy: "AnySuccessful" } };
  await ns.create(job("any", { template: task(`[ \${task.index_num} = 0 ] && exit\n${hold.script}`, fields) }));
  const { status } = await untilJob(ns, "any", "Succeeded");
  expect(status.tasks.map(({ status }) => status.result).sort()).toEqual(["Killed", "Succeeded"]);
  await ns.untilGone("Pod", "any-gi3dgn-0");
});

test.concurrent("furiko kill: a whole-object PUT that rewrites the template is accepted", async ({ ns }) => {
  const hold = await ns.hold();
  const template = task(
    `trap 'exit 9' TERM\n${hold.script}`,
    { maxAttempts: 3 },
    { resources: { limits: { cpu: "0.5" } } },
  );
  const startPolicy = { concurrencyPolicy: "Allow", startAfter: "2022-03-06T00:27:00.5+08:00" };
  await ns.create(job("doomed", { template, startPolicy, substitutions: {}, optionValues: "" }));
  await ns.until(() => hold.waiting === 1);
  await put(ns, JOB, "doomed", ({ spec }) => {
    spec.killTimestamp = secondsFromNow(0);
    spec.startPolicy.startAfter = "2022-03-05T16:27:00Z";
    spec.substitutions = spec.optionValues = undefined;
    spec.template.taskTemplate.pod.metadata = { creationTimestamp: null };
    spec.template.taskTemplate.pod.spec.containers[0].resources.limits.cpu = "500m";
  });
  const { status } = await untilJob(ns, "doomed", "Killed");
  const killed = { state: "Terminated", result: "Killed", reason: "Error", message: "Container exited with status 9" };
  expect(status).toMatchObject({
    state: "Finished",
    tasks: [{ status: killed, deletedStatus: killed, containerStates: [{ exitCode: 9, reason: "Error" }] }],
  });
  expect(status.condition.finished.result).toBe("Killed");
  await ns.untilGone("Pod");
  expect(hold.arrivals).toBe(1);
});

test.concurrent("a deleted Job holds its slot until its pod has ended", async ({ ns }) => {
  const [working, stopping] = [await ns.hold(), await ns.hold()];
  const script = `stop() {\n${stopping.script}\nexit 0\n}\ntrap stop TERM\n${working.script}`;
  await ns.apply(jobConfig("one", "Enqueue", task(script, {}, {}, { terminationGracePeriodSeconds: 300 })));
  await ns.create(job("a", { configName: "one" }));
  await ns.until(() => working.waiting === 1);
  await ns.delete(JOB, "a");
  await ns.until(() => stopping.waiting === 1);

  await ns.create(job("b", { configName: "one" }));
  expect((await untilJob(ns, "b", "Queued")).status.condition.queueing.message).toContain("held by a");
  await ns.untilObject(JOB, "a", ({ status }) =>
    expect(status).toMatchObject({
      phase: "Killing",
      state: "Waiting",
      tasks: [{ status: { state: "Killing" }, deletedStatus: { result: "Killed", reason: "JobDeleted" } }],
    }),
  );
  stopping.open();
  await ns.untilGone(JOB, "a");
  expect(await ns.get("Pod", "a-gezdqo-0")).toBeUndefined();
  await untilJob(ns, "b", "Running");
  await untilEvents(ns, "one", "Deleted");
});

test.concurrent("the pending timeout counts init containers, and uses up attempts", async ({ ns }) => {
  const hold = await ns.hold();
  const [init] = task(hold.script, {}, { name: "init" }).taskTemplate.pod.spec.containers;
  const fields = { taskPendingTimeoutSeconds: 1, maxAttempts: 2 };
  const template = task("true", fields, {}, { initContainers: [init], terminationGracePeriodSeconds: 1 });
  await ns.create(job("slow", { template }));
  const { status } = await untilJob(ns, "slow", "Failed");
  const timedOut = { deletedStatus: { state: "Terminated", result: "Killed", reason: "PendingTimeout" } };
  expect(status.tasks).toMatchObject([timedOut, timedOut]);
});

test.concurrent("the TTL deletes a finished Job and its pods", async ({ ns }) => {
  await ns.create(job("brief", { template: task("exit 3") }));
  expect((await untilJob(ns, "brief", "Failed")).status.tasks[0].containerStates).toMatchObject([{ exitCode: 3 }]);
  await ns.patch(JOB, "brief", { spec: { ttlSecondsAfterFinished: 1 } });
  await ns.untilGone(JOB);
  expect(await ns.list("Pod")).toEqual([]);
});

test.concurrent("a native sidecar reaches the pod", async ({ ns }) => {
  const [sidecar] = task("sleep 600 & wait", {}, { name: "side", restartPolicy: "Always" }).taskTemplate.pod.spec
    .containers;
  const template = task("true", {}, {}, { initContainers: [sidecar], terminationGracePeriodSeconds: 2 });
  await ns.create(job("side", { template }));
  await untilJob(ns, "side", "Succeeded");
  expect((await ns.get("Pod", "side-gezdqo-0")).spec.initContainers[0].restartPolicy).toBe("Always");
});

test.runIf(onRealKubelet).concurrent("a crash-looping task has no result and is not pending", async ({ ns }) => {
  await ns.create(job("loop", { template: task("exit 1", {}, {}, { restartPolicy: "OnFailure" }) }));
  await ns.untilObject("Pod", "loop-gezdqo-0", (pod) => pod?.status.containerStatuses?.[0].restartCount > 0);
  await ns.patch(JOB, "loop", { spec: { template: { taskPendingTimeoutSeconds: 1 } } });
  const { status } = await ns.untilObject(
    JOB,
    "loop",
    (found) => found.status.tasks[0].status.reason === "CrashLoopBackOff",
  );
  expect(status.phase).toBe("Running");
  expect(status.tasks[0].status.result).toBeUndefined();
  expect(status.tasks[0].deletedStatus).toBeUndefined();
});
