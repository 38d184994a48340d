import { afterAll, beforeAll, expect, test } from "vitest";
import { CONFIG, JOB, job, jobConfig, KEY, secondsFromNow, task, untilEvents, untilJob } from "../support/furiko.js";
import type { Hold } from "../support/hold.js";
import { type Namespace, Operator, shell } from "../support/index.js";

const operator = new Operator({ dialects: ["furiko"] });
const idle = task("true", {}, {}, { schedulingGates: [{ name: "test.errand.dev/never" }] });
const unix = (time) => Date.parse(time) / 1000;
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [{ apiVersion, kind, name, uid, controller: true }];
const lastScheduled = secondsFromNow(-100);
let ns: Namespace;
let hold: Hold;

/** A Job as Furiko stores it. */
async function stored(name, config, template, status, spec = {}) {
  const metadata = {
    labels: { [`${KEY}/job-config-uid`]: config.metadata.uid },
    ownerReferences: ownedBy(config),
    finalizers: [`${KEY}/delete-dependents-finalizer`],
  };
  await ns.create(job(name, { template, startPolicy: { concurrencyPolicy: "Enqueue" }, ...spec }, metadata));
  return ns.patch(JOB, `${name}/status`, { status });
}

function podOf(owner, hash, indexNumber, retry) {
  const metadata = {
    name: `${owner.metadata.name}-${hash}-${retry}`,
    labels: { [`${KEY}/job-uid`]: owner.metadata.uid, [`${KEY}/task-retry-index`]: String(retry) },
    annotations: { [`${KEY}/task-parallel-index`]: JSON.stringify({ indexNumber }) },
    ownerReferences: ownedBy(owner),
  };
  return { apiVersion: "v1", kind: "Pod", metadata, ...shell(hold.script, {}, { restartPolicy: "Never" }) };
}

beforeAll(async () => {
  ns = await operator.namespace();
  hold = await ns.hold();
  const config = await ns.apply(jobConfig("old", "Enqueue", task("echo new")));
  const startTime = secondsFromNow(-60);
  const listed = (name, retryIndex, status, more) => ({
    name,
    creationTimestamp: startTime,
    retryIndex,
    status,
    ...more,
  });
  const tasks = [
    listed("busy-gezdqo-0", 0, { state: "Terminated", result: "Failed" }, { finishTimestamp: startTime }),
    listed("busy-gezdqo-1", 1, { state: "Running" }, { runningTimestamp: startTime }),
  ];
  const template = task(hold.script, { parallelism: { withCount: 2 }, maxAttempts: 2 });
  const busy = await stored("busy", config, template, { phase: "Running", startTime, tasks });
  await ns.create(podOf(busy, "gezdqo", 0, 1));
  await ns.create(podOf(busy, "gi3dgn", 1, 0));
  await stored("waiting", config, task("echo old"), { phase: "Queued", condition: { queueing: {} } });

  const finished = {
    phase: "Succeeded",
    startTime,
    condition: { finished: { finishTime: startTime, result: "Success" } },
  };
  await stored("done", config, task("true"), finished);
  for (const name of ["expired", "worn"])
    await stored(name, config, task("true"), finished, { ttlSecondsAfterFinished: 30 });

  const other = await ns.apply(jobConfig("other", "Allow", task("true")));
  const vanished = [listed("vanished-gezdqo-0", 0, { state: "Running" })];
  await stored("vanished", other, task("true"), { phase: "Running", startTime, tasks: vanished });

  const schedule = { cron: { expression: "* * * * * * *" }, constraints: { notAfter: secondsFromNow(-50) } };
  for (const policy of ["Allow", "Forbid"]) {
    await ns.apply(jobConfig(policy.toLowerCase(), policy, idle, { schedule }));
    await ns.patch(CONFIG, `${policy.toLowerCase()}/status`, { status: { state: "ReadyEnabled", lastScheduled } });
  }
  await ns.until(() => hold.waiting === 2);
  await operator.start();
});
afterAll(() => operator.remove());

async function slotsOf(config: string): Promise<number[]> {
  const names = (await ns.list(JOB))
    .map(({ metadata }) => metadata.name)
    .filter((name) => name.startsWith(`${config}-`));
  return names.map((name) => Number(name.split("-")[1]) - unix(lastScheduled));
}

test("running pods are adopted, listed or not, and a stored Job is not expanded again", async () => {
  const { status } = await ns.untilObject(JOB, "busy", (found) => found.status.runningTasks === 2);
  expect(status.tasks.map(({ name }) => name)).toEqual(["busy-gezdqo-0", "busy-gezdqo-1", "busy-gi3dgn-0"]);
  await ns.untilObject(JOB, "waiting", (found) => found.status.condition.queueing.message?.includes("busy") ?? false);

  hold.open();
  expect((await untilJob(ns, "busy", "Succeeded")).status.startTime).toBe(status.startTime);
  expect(hold.arrivals).toBe(2);
  await untilJob(ns, "waiting", "Succeeded");
  expect(await ns.logs("waiting-gezdqo-0")).toBe("old\n");
});

test("a finished Job gains its state and stays finished, until its TTL", async () => {
  const { status } = await ns.untilObject(JOB, "done", (found) => found.status.state === "Finished");
  expect(Object.keys(status).sort()).toEqual(["condition", "phase", "startTime", "state"]);
  await ns.untilGone(JOB, "expired");
  await ns.untilGone(JOB, "worn");
});

test("a listed pod that is gone has used up its attempt", async () => {
  const { status } = await untilJob(ns, "vanished", "Failed");
  expect(status.tasks).toMatchObject([{ status: { state: "DeletedFinalStateUnknown" } }]);
  expect(await ns.get("Pod", "vanished-gezdqo-0")).toBeUndefined();
});

test("the oldest missed instants run, and under Forbid only as many as there are slots", async () => {
  await untilEvents(ns, "forbid", "CreatedJob", "SkippedJobSchedule");
  await ns.untilObject(CONFIG, "allow", ({ status }) => status.active === 5);
  expect(await slotsOf("allow")).toEqual([1, 2, 3, 4, 5]);
  expect(await slotsOf("forbid")).toEqual([1]);
});

test("across a restart no instant runs twice, a first one is not lost, and an edit runs no past one", async () => {
  const never = { cron: { expression: "0 0 30 2 *" } };
  await ns.apply(jobConfig("edited", "Allow", idle, { schedule: never }));
  await ns.untilObject(CONFIG, "edited", ({ status }) => status?.state === "ReadyEnabled");
  await ns.delete(JOB);
  await ns.untilGone(JOB);
  await operator.kill();

  const cron = { expression: "* * * * * * *" };
  const { metadata } = await ns.apply(jobConfig("first", "Forbid", idle, { schedule: { cron } }));
  const constraints = { notAfter: secondsFromNow(1) };
  await ns.apply(jobConfig("edited", "Allow", idle, { schedule: { cron, constraints } }));
  await ns.until(() => Date.now() > Date.parse(constraints.notAfter));
  await operator.start();
  await ns.untilObject(CONFIG, "first", ({ status }) => status?.active === 1);
  await operator.barrier();
  const names = (await ns.list(JOB)).map((found) => found.metadata.name);
  expect(names).toEqual([`first-${unix(metadata.creationTimestamp) + 1}`]);
});
