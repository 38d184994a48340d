import { readFile } from "node:fs/promises";
import { describe, expect } from "vitest";
import { shellImage, useOperator } from "../support/index.js";
import { Q, Quarks } from "../support/quarks.js";

const samples = process.env.ERRAND_SAMPLES;
// An image without a tag is always pulled, and this cluster has no registry.
const sample = async (name) =>
  (await readFile(`${samples}/quarks/qjob_${name}.yaml`, "utf8")).replaceAll("image: busybox", `image: ${shellImage}`);

describe.runIf(samples).concurrent("quarks-job's own examples, with the default window", () => {
  const { test } = useOperator({ dialects: ["quarks"] });

  test("auto-errand", async ({ ns }) => {
    const q = await Quarks.in(ns);
    await ns.apply(await sample("auto-errand"));
    const { lastReconcile } = (await q.untilReason("one-time-sleep", "Merging")).status;
    const { status } = await q.untilStrategy("one-time-sleep", "done");
    expect(status).toMatchObject({ completed: false, lastReconcile: null });
    const job = await ns.until(async () => (await q.jobs("one-time-sleep"))[0]);
    expect(Date.parse(job.metadata.creationTimestamp) - Date.parse(lastReconcile)).toBeGreaterThanOrEqual(10_000);
    expect(job.spec.backoffLimit).toBe(2);
    expect((await q.untilRun("one-time-sleep", 1)).status.completed).toBe(true);
    await ns.untilGone("Job");
    expect(await q.pods("one-time-sleep")).toMatchObject([{ status: { phase: "Succeeded" } }]);
  });

  test("auto-errand-deletes-pod", async ({ ns }) => {
    const q = await Quarks.in(ns);
    await ns.apply(await sample("auto-errand-deletes-pod"));
    await q.untilRun("deletes-pod-1", 1);
    await ns.untilGone("Pod");
  });

  test("auto-errand-updating, and its update", async ({ ns }) => {
    const q = await Quarks.in(ns);
    const name = "auto-errand-sleep-again";
    await ns.apply(await sample("auto-errand-updating"));
    await q.untilRun(name, 1, "Running");
    await ns.apply(await sample("auto-errand-updating_updated"));
    expect((await q.untilRun(name, 2)).spec.trigger.strategy).toBe("done");
    expect(await q.pods(name)).toHaveLength(2);
  });

  test("errand, and its update", async ({ ns }) => {
    const q = await Quarks.in(ns);
    await ns.apply(await sample("errand"));
    expect(await q.settledRuns("manual-sleep")).toBe(0);
    await ns.apply(await sample("errand_updated"));
    expect((await q.untilRun("manual-sleep", 1)).spec.trigger.strategy).toBe("manual");
  });

  test("output", async ({ ns }) => {
    const q = await Quarks.in(ns);
    await ns.apply(await sample("output"));
    await q.untilRun("myfoo", 1);
    expect(await ns.data("Secret", "foo-json")).toEqual({ foo: "1", bar: "baz" });
    const { labels, ownerReferences } = (await ns.get("Secret", "foo-json")).metadata;
    expect([labels, ownerReferences]).toEqual([{ key: "value", [`${Q}container-name`]: "jsonout" }, undefined]);
  });
});
