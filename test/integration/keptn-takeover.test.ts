import { expect } from "vitest";
import { shell, useOperator } from "../support/index.js";
import { keptnJob, keptnTask, shellDefinition, untilTask, untilTaskEnded } from "../support/keptn.js";
import { freePort, scrape, untilValues, valuesOf } from "../support/metrics.js";

const port = await freePort();
const args = ["--http-port", String(port)];
const { test, operator } = useOperator({ dialects: ["keptn"], args });

const times = { startTime: "2024-01-01T00:00:00Z", endTime: "2024-01-01T00:01:00Z" };

async function leftByKeptn(ns, name, status) {
  await ns.create(keptnTask(name, "check"));
  return ns.patch("KeptnTask", `${name}/status`, { status });
}

async function values(ns, metric, labels = {}) {
  return valuesOf(await scrape(port), metric, { keptn_deployment_namespace: ns.name, ...labels });
}

function untilCounted(ns, metric, want, labels = {}) {
  return untilValues(port, metric, { keptn_deployment_namespace: ns.name, ...labels }, want);
}

test("what Keptn left is adopted, and nothing runs or is counted twice", async ({ ns }) => {
  await operator.kill();
  const [fresh, old] = [await ns.hold(), await ns.hold()];
  fresh.open();
  await ns.apply(shellDefinition("check", fresh.script));
  const finished = await Promise.all(
    Array.from({ length: 200 }, (_, i) =>
      leftByKeptn(ns, `done-${i}`, {
        status: i % 2 ? "Succeeded" : "Failed",
        jobName: `gone-${i}`,
        ...(i % 3 && times),
      }),
    ),
  );
  const template = shell(old.script, { env: [{ name: "KEPTN_CONTEXT", value: "{}" }] }, { restartPolicy: "OnFailure" });
  await ns.apply(
    keptnJob(
      "named-12345",
      await leftByKeptn(ns, "named", { status: "Progressing", jobName: "named-12345" }),
      template,
    ),
    keptnJob("unnamed-12345", await leftByKeptn(ns, "unnamed", { status: "Pending" }), template),
  );
  await leftByKeptn(ns, "lost", { status: "Progressing", jobName: "lost-12345" });
  await leftByKeptn(ns, "pending", { status: "Pending" });

  await operator.start();
  expect((await untilTaskEnded(ns, "lost")).status).toMatchObject({ status: "Failed", reason: "JobDeleted" });
  await untilTaskEnded(ns, "pending");
  expect((await untilTask(ns, "unnamed", "Progressing")).status.jobName).toBe("unnamed-12345");
  await untilCounted(ns, "keptn_task_count_total", [1, 1]);
  await ns.until(
    () => values(ns, "keptn_task_active"),
    (all) => expect(all.filter(Boolean)).toEqual([1, 1]),
  );

  await operator.restart();
  await ns.until(() => old.waiting === 2);
  old.open();
  for (const name of ["named", "unnamed"]) expect((await untilTaskEnded(ns, name)).status.status).toBe("Succeeded");
  const labels = { keptn_deployment_task_status: "Succeeded" };
  await untilCounted(ns, "keptn_task_count_total", [1, 1]);
  expect(await values(ns, "keptn_task_duration_seconds_count", labels)).toEqual([1, 1]);
  await untilCounted(ns, "keptn_task_active", Array(204).fill(0));
  expect(valuesOf(await scrape(port), "keptn_lifecycle_active_total")).toEqual([1]);

  expect([fresh.arrivals, old.arrivals, (await ns.list("Job")).length]).toEqual([1, 2, 3]);
  expect(await ns.list("KeptnTask")).toEqual(expect.arrayContaining(finished));
  expect((await ns.list("Event")).filter(({ involvedObject }) => involvedObject.name.startsWith("done-"))).toEqual([]);
});

test("the wait is bounded, finished tasks expire, and their names can stay out of the metrics", async ({ ns }) => {
  await operator.kill();
  const flags = ["--keptn-wait", "1s", "--keptn-retention", "1ms", "--keptn-task-name-label", "off"];
  await operator.start({ args: [...args, ...flags] });
  await ns.apply(keptnTask("first", "absent"), keptnTask("second", "absent"));
  await ns.untilGone("KeptnTask");
  await untilCounted(ns, "keptn_task_count_total", [2], { keptn_deployment_task_status: "Failed" });
  expect(await values(ns, "keptn_task_active")).toEqual([]);
  await ns.until(async () =>
    (await ns.eventsOf("first")).some(({ message }) => message.includes("Still queued after 1s")),
  );
});
