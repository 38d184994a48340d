// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Furiko's variables
import { expect } from "vitest";
import { CONFIG, JOB, job, jobConfig, KEY, secondsFromNow, task, untilEvents, untilJob } from "../support/furiko.js";
import { shell, useOperator } from "../support/index.js";
import { freePort, untilValues } from "../support/metrics.js";

const port = await freePort();
const { test } = useOperator({ dialects: ["furiko"], args: ["--http-port", String(port)] });

const unscheduled = { schedulingGates: [{ name: "test.errand.dev/never" }] };

async function refusalOf(ns, name: string): Promise<string> {
  const annotation = `${KEY}/admission-error`;
  const { metadata, status } = await ns.untilObject(
    JOB,
    name,
    (found) => annotation in (found.metadata.annotations ?? {}),
  );
  const finished = { result: "AdmissionError", reason: "AdmissionError", message: metadata.annotations[annotation] };
  expect(status).toMatchObject({ phase: "AdmissionError", state: "Finished", condition: { finished } });
  return finished.message;
}

test.concurrent("at the limit Enqueue waits in order, Forbid is refused and Allow starts", async ({ ns }) => {
  const hold = await ns.hold();
  await ns.apply(jobConfig("one", "Enqueue", task(hold.script)));
  const ask = (name, startPolicy) => ns.create(job(name, { configName: "one", startPolicy }));
  await ask("a-later", { startAfter: secondsFromNow(3600) });
  for (const name of ["b", "c", "d"]) await ask(name);
  await ns.until(() => hold.waiting === 1);
  await ask("e-forbid", { concurrencyPolicy: "Forbid" });
  await ask("f-allow", { concurrencyPolicy: "Allow" });

  expect(await refusalOf(ns, "e-forbid")).toContain("JobConfig one");
  await untilEvents(ns, "e-forbid", "AdmissionRefused");
  const names = (list) => list?.map(({ name }) => name);
  await ns.untilObject(CONFIG, "one", ({ status }) => {
    expect([names(status.activeJobs), names(status.queuedJobs)]).toEqual([
      ["b", "f-allow"],
      ["a-later", "c", "d"],
    ]);
  });
  expect((await untilJob(ns, "a-later", "Queued")).status.condition.queueing.reason).toBe("NotYetDue");
  expect((await untilJob(ns, "c", "Queued")).status.condition.queueing.reason).toBe("Queued");

  await ns.until(() => hold.waiting === 2);
  hold.release();
  await untilJob(ns, "c", "Running");
  expect((await ns.get(JOB, "d")).status.phase).toBe("Queued");
  await ns.patch(CONFIG, "one", { spec: { concurrency: { maxConcurrency: 2 } } });
  await untilJob(ns, "d", "Running");
});

test.concurrent("a queued Job runs the template that it was admitted with", async ({ ns }) => {
  const startPolicy = { concurrencyPolicy: "Allow", startAfter: secondsFromNow(3600) };
  await ns.create(job("kept", { template: task("echo admitted"), startPolicy }));
  await untilJob(ns, "kept", "Queued");
  await ns.patch(JOB, "kept", {
    spec: { template: task("echo edited"), startPolicy: { startAfter: secondsFromNow(1) } },
  });
  await untilJob(ns, "kept", "Succeeded");
  expect(await ns.logs("kept-gezdqo-0")).toBe("admitted\n");

  for (const [spec, message] of [
    [{ substitutions: { a: "b" } }, "spec.substitutions cannot be changed"],
    [{ type: "Scheduled" }, "spec.type cannot be changed"],
    [{ configName: "other" }, "spec.configName cannot be changed"],
    [{ template: { maxAttempts: 2 } }, "spec.template.maxAttempts cannot be changed"],
    [{ template: { parallelism: { withCount: 2 } } }, "withCount cannot be changed"],
    [{ startPolicy: { startAfter: null } }, "startAfter cannot be changed once the Job has started"],
  ]) {
    await expect(ns.patch(JOB, "kept", { spec })).rejects.toThrow(message);
  }
});

test.concurrent("what the webhooks refused ends as AdmissionError, and can be deleted", async ({ ns }) => {
  const option = { options: [{ type: "String", name: "id", required: true }] };
  const config = await ns.apply(jobConfig("strict", "Allow", task("true"), { option }));
  const mislabelled = jobConfig("mislabelled", "Allow", task("true"));
  mislabelled.spec.template.metadata = { labels: { team: "not a label" } };
  await ns.apply(mislabelled);
  const { apiVersion, kind, metadata } = config;
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];

  const cases = [
    [job("unknown", { configName: "nope" }), "there is no JobConfig nope"],
    [job("missing", { configName: "strict", type: "" }), "option id is required"],
    [job("number", { configName: "strict", optionValues: "id: 123" }), "option id must be a string"],
    [job("owned", { template: task("true") }, { ownerReferences }), "option id is required"],
    [job("label", { configName: "mislabelled" }), "metadata.labels"],
    [job("empty", { template: { taskTemplate: { pod: { spec: {} } } } }), "spec.containers is missing"],
    [job("pod", { template: task("true", { maxAttempts: 3 }, { name: "Bad_Name" }) }), "spec.containers[0].name"],
    [job("marked", { template: task("true") }, { annotations: { [`${KEY}/admission-error`]: "no" } }), "no"],
  ];
  for (const [manifest] of cases) await ns.create(manifest);
  for (const [{ metadata }, message] of cases) expect(await refusalOf(ns, metadata.name)).toContain(message);
  expect(await ns.list("Pod")).toEqual([]);
  expect((await ns.get(JOB, "missing")).spec.type).toBe("Adhoc");
  const listed = await ns.list(JOB, `${KEY}/job-config-uid=${metadata.uid}`);
  expect(listed.map((found) => found.metadata.name)).toEqual(["missing", "number"]);
  await ns.delete(JOB);
  await ns.untilGone(JOB);
});

test.concurrent("indexes whose hashes collide each get a pod", async ({ ns }) => {
  await ns.create(job("wide", { template: task("true", { parallelism: { withCount: 70 } }, {}, unscheduled) }));
  const { status } = await untilJob(ns, "wide", "Pending");
  expect(status.parallelStatus.indexes).toHaveLength(70);
  const pods = await ns.until(
    () => ns.list("Pod"),
    (all) => all.length === 70,
  );
  const indexOf = (name) =>
    pods.find((pod) => pod.metadata.name === name).metadata.annotations[`${KEY}/task-parallel-index`];
  expect(["wide-ge3dqm-0", "wide-ge3dqm69-0"].map(indexOf)).toEqual(['{"indexNumber":58}', '{"indexNumber":69}']);
  const labels = { namespace: ns.name, job_type: "Adhoc" };
  await untilValues(port, "furiko_first_task_creation_latency_count", labels, [1]);
});

test.concurrent("a kill has no effect before its time or after the end, and ends a queued Job", async ({ ns }) => {
  const retried = task('[ "${task.retry_index}" = 1 ]', { maxAttempts: 2 });
  await ns.create(job("early", { template: retried, killTimestamp: secondsFromNow(3600) }));
  await ns.create(job("timed", { template: task("true", {}, {}, unscheduled), killTimestamp: secondsFromNow(8) }));
  const startPolicy = { concurrencyPolicy: "Allow", startAfter: secondsFromNow(3600) };
  const killTimestamp = secondsFromNow(8);
  await ns.create(job("queued", { template: task("true"), startPolicy, killTimestamp }));

  const { status } = await untilJob(ns, "early", "Succeeded");
  await ns.patch(JOB, "early", { spec: { killTimestamp: secondsFromNow(-1) } });
  await untilJob(ns, "timed", "Killed");
  expect((await untilJob(ns, "queued", "Killed")).status.condition.finished.finishTime).toBe(killTimestamp);
  await expect(ns.patch(JOB, "queued", { spec: { killTimestamp: null } })).rejects.toThrow("once the Job is killed");
  const overridden = ns.patch(JOB, "queued", { spec: { killTimestamp: secondsFromNow(60) } });
  await expect(overridden).rejects.toThrow("is invalid: spec.killTimestamp: ");
  expect((await ns.get(JOB, "early")).status).toEqual(status);
});

test.concurrent("a pod that vanishes uses up an attempt, and its namesake is not taken for it", async ({ ns }) => {
  await ns.create(job("lost", { template: task("true", { maxAttempts: 2 }, {}, unscheduled) }));
  await untilJob(ns, "lost", "Pending");
  await ns.delete("Pod", "lost-gezdqo-0");
  const [before] = (await untilJob(ns, "lost", "Retrying")).status.tasks;
  expect(before).toMatchObject({ status: { state: "DeletedFinalStateUnknown" }, finishTimestamp: expect.any(String) });

  await ns.untilGone("Pod", before.name);
  await ns.create({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: before.name },
    ...shell("true", {}, { restartPolicy: "Never" }),
  });
  await ns.untilObject("Pod", before.name, (pod) => pod.status.phase === "Succeeded");
  await ns.delete("Pod", "lost-gezdqo-1");
  expect((await untilJob(ns, "lost", "Failed")).status.tasks[0]).toEqual(before);
});

test.concurrent("a stranger's pod with a task's name fails the Job, and is left alone", async ({ ns }) => {
  await ns.create({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "clash-gezdqo-0" },
    ...shell("true", {}, unscheduled),
  });
  await ns.create(job("clash", { template: task("true", { parallelism: { withCount: 2 } }, {}, unscheduled) }));
  expect(await refusalOf(ns, "clash")).toContain("belongs to something else");
  await ns.untilGone("Pod", "clash-gi3dgn-0");
  await ns.delete(JOB);
  await ns.untilGone(JOB);
  expect((await ns.get("Pod", "clash-gezdqo-0")).metadata.deletionTimestamp).toBeUndefined();
});

test.concurrent("a quota's refusal shows in the status, and the pending timeout bounds it", async ({ ns }) => {
  const hard = { pods: "0" };
  await ns.create({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "none" }, spec: { hard } });
  await ns.patch("ResourceQuota", "none/status", { status: { hard, used: hard } });
  await ns.create(job("poor", { template: task("true") }));
  await ns.untilObject(JOB, "poor", ({ status }) => {
    const waiting = { reason: "PendingCreation", message: expect.stringContaining("exceeded quota") };
    expect(status).toMatchObject({ phase: "Starting", condition: { waiting } });
  });
  await ns.patch(JOB, "poor", { spec: { template: { taskPendingTimeoutSeconds: 1 } } });
  expect((await untilJob(ns, "poor", "Failed")).status.condition.finished.message).toContain("exceeded quota");
});

test.concurrent("the rules that the CRDs check", async ({ ns }) => {
  const withTask = (fields, pod) => job("x", { template: task("true", fields, {}, pod) });
  const withSpec = (spec) => jobConfig("x", "Allow", task("true"), spec);
  const withOptions = (...options) => withSpec({ option: { options } });
  for (const [manifest, message] of [
    [withTask({ parallelism: { withKeys: ["a", "a"] } }), "Duplicate value"],
    [withTask({ parallelism: { withMatrix: { os: [] } } }), "at least 1 items"],
    [withTask({ parallelism: { withMatrix: { OS: ["a"] } } }), "keys may hold only"],
    [withTask({ parallelism: { withCount: 1001 } }), "less than or equal to 1000"],
    [withTask({ parallelism: { withCount: 1, withKeys: ["a"] } }), "exactly one of withCount"],
    [withTask({ maxAttempts: 51 }), "less than or equal to 50"],
    [withTask({}, { restartPolicy: "Always" }), "restartPolicy"],
    [job("x", {}), "set configName or template"],
    [job("x", { template: task("true"), startPolicy: {} }), "concurrencyPolicy is required"],
    [job("x".repeat(61), { configName: "x" }), "at most 60"],
    [jobConfig("x".repeat(50), "Allow", task("true")), "at most 49"],
    [withSpec({ concurrency: { policy: "Allow", maxConcurrency: 2 } }), "cannot be used with"],
    [withSpec({ schedule: {} }), "spec.schedule.cron"],
    [withSpec({ schedule: { cron: { expression: "@daily", expressions: ["@daily"] } } }), "exactly one of expression"],
    [withOptions({ type: "String", name: "a" }, { type: "Date", name: "a" }), "a name twice"],
    [withOptions({ type: "String", name: "a b" }), "may hold only"],
    [withOptions({ type: "String", name: "a", date: {} }), "only the block"],
    [withOptions({ type: "Bool", name: "a", required: true }), "cannot be required"],
    [withOptions({ type: "Select", name: "a" }), "needs its block"],
    [withOptions({ type: "Select", name: "a", select: { default: "b", values: ["a"] } }), "one of values"],
  ]) {
    await expect(ns.create(manifest)).rejects.toThrow(message);
  }
});
