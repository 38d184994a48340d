import { expect } from "vitest";
import { errand, type Namespace, shell, useOperator } from "../support/index.js";

const { test, operator } = useOperator();

const gated = { schedulingGates: [{ name: "kueue.x-k8s.io/admission" }] };
const nowhere = { nodeSelector: { "test.errand.dev/never": "true" } };

function untilReason(ns: Namespace, run: string, reason: string) {
  return ns.untilObject("ErrandRun", run, ({ status }) => status.reason === reason);
}

/** Waits until the operator has timed out a younger run, which shows that the same limit has passed for older ones. */
async function outlastLimit(ns: Namespace, pending: string) {
  await ns.apply(errand("witness", { timeouts: { pending }, template: shell("true", {}, nowhere) }));
  expect((await ns.run("witness")).status.reason).toBe("PendingTimeout");
}

test("a gated pod is not pending, and has its whole limit after a release that the operator missed", async ({ ns }) => {
  await ns.apply(
    errand("task", { timeouts: { pending: "2s" }, template: shell("true", {}, { ...gated, ...nowhere }) }),
  );
  const run = await ns.start("task");
  await untilReason(ns, run, "SchedulingGated");
  await outlastLimit(ns, "2s");
  const { status } = await ns.get("ErrandRun", run);
  expect(status).toMatchObject({ phase: "Pending", message: expect.stringContaining("waits for admission") });

  await operator.stop();
  const releasedAt = Date.now();
  await ns.patch("Pod", status.attempts[0].name, { spec: { schedulingGates: null } });
  await operator.start();
  const finished = (await ns.untilFinished(run)).status;
  expect(finished.reason).toBe("PendingTimeout");
  expect(Date.parse(finished.finishTime)).toBeGreaterThanOrEqual(releasedAt + 2000);
});

test.concurrent.for([
  ["whose pod is gated", { template: shell("true", {}, gated) }, "SchedulingGated"],
  ["that is suspended", { suspend: true, template: shell("true") }, "JobSuspended"],
])("a Job %s is not pending", async ([, spec, reason], { ns }) => {
  await ns.apply(errand("task", { timeouts: { pending: "4s" }, jobTemplate: { spec } }));
  const run = await ns.start("task");
  await untilReason(ns, run, reason);
  await outlastLimit(ns, "4s");
  expect((await ns.get("ErrandRun", run)).status).toMatchObject({ phase: "Pending", reason });
});

test.concurrent("a Job that is suspended in mid-run waits, and succeeds once resumed", async ({ ns }) => {
  const hold = await ns.hold();
  const template = shell(`trap 'exit 0' TERM\n${hold.script}`);
  await ns.apply(errand("task", { jobTemplate: { spec: { template } } }));
  const run = await ns.start("task");
  await ns.until(() => hold.waiting);
  const [{ name: job }] = (await ns.untilPhase(run, "Running")).status.attempts;
  await ns.patch("job.batch", job, { spec: { suspend: true } });
  await untilReason(ns, run, "JobSuspended");
  await ns.untilGone("Pod");

  hold.open();
  await ns.patch("job.batch", job, { spec: { suspend: false } });
  expect((await ns.untilFinished(run)).status).toMatchObject({ phase: "Succeeded", attempts: [{ number: 1 }] });
  expect(hold.arrivals).toBe(2);
});

test.concurrent("a Job that counts a deleted pod as its success is lost", async ({ ns }) => {
  const hold = await ns.hold();
  const template = shell(`trap 'exit 0' TERM\n${hold.script}`);
  await ns.apply(errand("task", { jobTemplate: { spec: { podReplacementPolicy: "Failed", template } } }));
  const run = await ns.start("task");
  await ns.until(() => hold.waiting);
  await ns.untilPhase(run, "Running");
  await ns.delete("Pod");
  expect((await ns.untilFinished(run)).status).toMatchObject({ phase: "Failed", attempts: [{ result: "Lost" }] });
});
