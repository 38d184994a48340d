import { readFile } from "node:fs/promises";
import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { startErrand, useOperator } from "../support/index.js";

const { test, operator } = useOperator();

test("a Deployment with Keptn's annotations, converted, waits for its pre-deployment task and then runs its post-deployment tasks", async ({
  ns,
}) => {
  const hold = await ns.hold();
  const example = await readFile(new URL("../../examples/keptn/deployment.yaml", import.meta.url), "utf8");
  const input = example.replace('"echo Migrated"', () => JSON.stringify(hold.script));
  const { code, stdout } = await startErrand(["convert", "-"], { input }).exited;
  expect(code).toBe(0);
  const [, gate] = /schedulingGates: \[\{name: (.*)\}\]/.exec(stdout);
  const deployment = parseAllDocuments(example)[0].toJS();
  deployment.spec.template.spec.schedulingGates = [{ name: gate }];
  await ns.apply(stdout);
  await ns.apply(deployment);

  const pods = () => ns.list("Pod", "app=api");
  await ns.until(async () => hold.waiting === 1 && (await pods()).length === 1);
  await operator.barrier();
  expect((await pods())[0].spec.schedulingGates).toEqual([{ name: "api-pre-deployment.errand.dev/v2" }]);
  expect(await ns.runsOf("api-post-deployment")).toEqual([]);

  hold.open();
  const [{ status }] = await ns.untilRuns("api-post-deployment", 1);
  expect([status.phase, (await pods())[0].status.phase, hold.arrivals]).toEqual(["Succeeded", "Running", 1]);
  expect(await Promise.all(status.steps.map(({ attempts }) => ns.logs(attempts[0].name)))).toEqual([
    "Tested\n",
    expect.stringMatching(/^Deployed .*"workloadVersion":"v2","taskType":"post"/),
  ]);
});
